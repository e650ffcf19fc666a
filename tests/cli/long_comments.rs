//! PTX is recognised after comments of any usual length, wherever it is stored.

use crate::support::{Shell, fixture};

/// An offload bundle with one entry.
fn bundle(content: &[u8]) -> Vec<u8> {
    let id = b"hip-nvptx64-nvidia-cuda--";
    let header_size = 24 + 4 * 8 + id.len();
    let fields =
        [1, header_size, content.len(), id.len()].map(|field| (field as u64).to_le_bytes());
    [
        &b"__CLANG_OFFLOAD_BUNDLE__"[..],
        &fields.concat(),
        id,
        content,
    ]
    .concat()
}

fn compressed(bundle: &[u8]) -> Vec<u8> {
    let size = (bundle.len() as u32).to_le_bytes();
    let stream = zstd::bulk::compress(bundle, 1).unwrap();
    [&b"CCOB\x01\0\x01\0"[..], &size, &[0; 8], &stream].concat()
}

#[test]
fn a_licence_before_the_version_does_not_hide_ptx() {
    let shell = Shell::new();
    for lines in [0, 100, 1000] {
        let ptx = [
            "// a line of a licence\n".repeat(lines).into_bytes(),
            fixture("a.ptx"),
        ]
        .concat();
        for content in [compressed(&bundle(&ptx)), bundle(&ptx), ptx] {
            shell.write("k", content);
            assert_eq!(
                shell.column(0, "list k", "images", "kind"),
                "ptx",
                "{lines}"
            );
        }
    }
}
