//! Runs every parser over untrusted bytes. The fuzz targets and the property tests share it.

use std::ops::ControlFlow;

use fatbinkit::arch::ArchList;
use fatbinkit::edit::{self, Destination, EditPlan};
use fatbinkit::{Driver, ReadOptions, Role, Session};
use fatbinkit::{check, compile, diff, disasm, kernels, prune, size, summary};
use tempfile::NamedTempFile;

#[path = "../src/bin/fatbin/compat/cuobjdump/elf/mod.rs"]
mod cuobjdump_elf;
#[path = "../src/bin/fatbin/compat/fatbinary/ptx.rs"]
mod fatbinary_ptx;
#[path = "../src/toolchain/ptxas_options.rs"]
mod ptxas_options;

const SIZE_LIMIT: u64 = 16 << 20;

fn on_disk(bytes: &[u8]) -> (Session, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let read_options = ReadOptions::default().deep(true).max_image_size(SIZE_LIMIT);
    let session = Session::new()
        .jobs(1)
        .read_options(read_options)
        .max_unpacked_size(SIZE_LIMIT);
    (session, file)
}

/// Hosts, archives, containers, codecs, modules, selection and pruning.
pub fn file(bytes: &[u8]) {
    if let Ok(cubin) = fatbinkit::raw::Cubin::parse(bytes) {
        let _ = cuobjdump_elf::dump(&cubin, bytes.len());
    }

    let (session, file) = on_disk(bytes);
    let mut options = check::Options::new("9.0+PTX 10.0f gfx1100".parse().unwrap());
    options.driver = "580".parse().ok();
    options.verify = true;
    options.no_spills = true;
    check::check(&session, &[&file], &options).unwrap();
    summary::describe_container(&session, &[&file], 0);

    let output = NamedTempFile::new().unwrap();
    let destination = Destination::File(output.path().to_owned());
    for gpu in ["8.0", "gfx1100"] {
        let mut options = prune::Options::new(gpu.parse().unwrap(), destination.clone());
        options.keep_ptx = true;
        let _ = prune::prune(&session, &file, &options);
    }
    // Unlike pruning, this writes even where no GPU is served.
    let _ = edit::edit(&session, &file, &destination, |container| {
        let mut plan = EditPlan::default();
        if container.role() != Role::Embedded && container.images().next().is_some() {
            plan.remove(0);
        }
        plan
    });
}

/// Instruction classes, sizes by section, a kernel's PTX, the comparison of code, and cures.
pub fn code(bytes: &[u8]) {
    let (session, file) = on_disk(bytes);
    let mut options = kernels::Options::default();
    options.device_functions = true;
    kernels::kernels(&session, &[&file], &options, |_| ControlFlow::Continue(()));

    let mut options = size::Options::default();
    options.by = size::Grouping::Section;
    size::measure(&session, &[&file], &options);

    let mut options = disasm::Options::default();
    options.language = disasm::Language::Ptx;
    disasm::disasm(&session, &[&file], &options, |_| ControlFlow::Continue(()));

    // Equal images are not looked into, so the other side differs in its last byte.
    let mut changed = bytes.to_vec();
    if let Some(last) = changed.last_mut() {
        *last ^= 1;
    }
    let (_, other) = on_disk(&changed);
    let mut options = diff::Options::default();
    options.keep_code = true;
    diff::diff_with(&session, &file, &other, &options);

    let options = compile::Options::new(vec!["12.0".parse().unwrap()], Destination::Nowhere);
    let _ = compile::compile(&session, &[&file], &options);
}

/// Architecture lists, driver versions, recorded options, and PTX as fatbinary rewrites it.
pub fn text(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(list) = text.parse::<ArchList>() {
        let requirements = list.requirements();
        let printed: Vec<_> = requirements.iter().map(ToString::to_string).collect();
        let read_back: ArchList = printed.join(" ").parse().unwrap();
        assert_eq!(read_back.requirements(), requirements);
    }
    let _ = text.parse::<Driver>();

    fatbinary_ptx::first_version(bytes);
    assert!(fatbinary_ptx::strip(bytes).len() <= bytes.len());

    for option in ptxas_options::RecordedOptions::parse(&text).passed {
        assert!(option.starts_with("--") && !option.contains('/'));
    }
}
