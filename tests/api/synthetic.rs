//! Containers with any labels, laid out here by hand so that the product's writer plays no part.

/// Labels are `sm_90a`, `compute_90@8.8` or `lto_90`. Each payload is distinct, and cubins are
/// relocatable.
pub fn container<'a>(labels: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let entries: Vec<u8> = labels
        .into_iter()
        .enumerate()
        .flat_map(|(index, label)| entry(label, index as u8))
        .collect();
    [
        &[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0][..],
        &(entries.len() as u64).to_le_bytes(),
        &entries,
    ]
    .concat()
}

fn entry(label: &str, serial: u8) -> Vec<u8> {
    let (label, isa) = label.split_once('@').unwrap_or((label, "1.7"));
    let (prefix, target) = label.split_once('_').unwrap();
    let number: u32 = target.trim_end_matches(['a', 'f']).parse().unwrap();
    let (kind, mut payload) = match prefix {
        "sm" => (2u16, cubin(number, target.ends_with('a'), serial)),
        "compute" => (
            1,
            format!(".version {isa}\n.target sm_{target}\n.entry k{serial}() {{}}\n\0")
                .into_bytes(),
        ),
        _ => (8, vec![0xed, 0x43, 0x4e, 0x7f, serial]),
    };
    payload.resize(payload.len().next_multiple_of(8), 0);
    let flags: u64 = 0x11
        | if target.ends_with('a') { 0x10_0000 } else { 0 }
        | if target.ends_with('f') { 0x20_0000 } else { 0 };
    let (major, minor) = isa.split_once('.').unwrap();
    let mut header = vec![0; 64];
    let mut put =
        |offset: usize, field: &[u8]| header[offset..offset + field.len()].copy_from_slice(field);
    put(0, &kind.to_le_bytes());
    put(2, &[1, 1, 64]);
    put(8, &(payload.len() as u64).to_le_bytes());
    put(24, &[minor.parse().unwrap(), 0, major.parse().unwrap()]);
    put(28, &number.to_le_bytes());
    put(40, &flags.to_le_bytes());
    [header, payload].concat()
}

/// An ELF header from CUDA 11.8, and nothing more.
fn cubin(number: u32, is_specific: bool, serial: u8) -> Vec<u8> {
    let mut elf = vec![0; 64];
    elf[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x33\x07");
    elf[16..25].copy_from_slice(&[1, 0, 190, 0, 118, 0, 0, 0, serial]);
    elf[48..52].copy_from_slice(&(number | if is_specific { 0x800 } else { 0 }).to_le_bytes());
    elf
}
