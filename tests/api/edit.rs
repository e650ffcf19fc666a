//! Edit plans that add and replace images.

use std::path::{Path, PathBuf};

use fatbinkit::edit::{self, Destination, EditPlan};
use fatbinkit::{
    Compression, Error, ErrorKind, HostFile, Image, ReadOptions, Session, Source, input,
};
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new("tests/fixtures").join(name)
}

fn image(name: &str) -> Image {
    let file = HostFile::read(
        Source::open(fixture(name)).unwrap(),
        &ReadOptions::default(),
    );
    file.containers()[0].images()[0].clone()
}

struct Edited {
    path: PathBuf,
    _directory: TempDir,
}

/// Applies `change` to the first container of each file.
fn edit_first(path: &Path, change: impl Fn(&mut EditPlan)) -> Result<Edited, Error> {
    let directory = tempfile::tempdir().unwrap();
    let destination = Destination::File(directory.path().to_owned());
    let report = edit::edit(&Session::new(), path, &destination, |container| {
        let mut plan = EditPlan::default();
        if container.number() == 0 {
            change(&mut plan);
        }
        plan
    })?;
    Ok(Edited {
        path: report.output.unwrap(),
        _directory: directory,
    })
}

fn labels(path: &Path) -> String {
    let mut labels = Vec::new();
    let reading = input::walk(&Session::new(), &[path], |binary| {
        labels.extend(binary.images().map(|image| image.label().to_string()));
        std::ops::ControlFlow::Continue(())
    });
    assert_eq!(reading.problems(), []);
    labels.join(" ")
}

fn add_sm_100f(plan: &mut EditPlan) {
    plan.add(image("a.sm_100f.cubin"), Compression::None);
}

#[test]
fn a_fatbin_an_object_and_a_library_grow_to_take_an_image() {
    for (name, expected) in [
        ("cuda12.fatbin", "sm_52 sm_80 sm_100"),
        ("b.o", "sm_80 sm_100"),
        ("bsd.a", "sm_80 compute_90 sm_90 sm_100 sm_80 sm_100"),
    ] {
        let edited = edit_first(&fixture(name), add_sm_100f).unwrap();
        assert_eq!(
            labels(&edited.path).replace("100f", "100"),
            expected,
            "{name}"
        );
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn the_system_linker_accepts_an_object_that_grew() {
    let edited = edit_first(&fixture("b.o"), add_sm_100f).unwrap();
    let library = edited.path.with_extension("so");
    let mut command = std::process::Command::new("cc");
    command
        .arg("-shared")
        .arg(&edited.path)
        .arg(fixture("a.o"))
        .arg("-o")
        .arg(&library);
    assert!(command.status().unwrap().success());
    assert_eq!(
        labels(&library),
        format!("{} {}", labels(&edited.path), labels(&fixture("a.o")))
    );
}

#[test]
fn a_replacement_takes_the_place_of_the_old_image() {
    let replace = |plan: &mut EditPlan| plan.replace(0, image("a.sm_90a.cubin"), Compression::Lz4);
    let edited = edit_first(&fixture("cuda12.fatbin"), replace).unwrap();
    let file = HostFile::read(Source::open(&edited.path).unwrap(), &ReadOptions::default());
    let first = &file.containers()[0].images()[0];
    assert_eq!(first.compression(), Compression::Lz4);
    assert_eq!(
        first.decode().unwrap(),
        std::fs::read(fixture("a.sm_90a.cubin")).unwrap()
    );
    assert_eq!(labels(&edited.path), "sm_90a sm_80");
}

#[test]
fn a_linked_file_in_a_wheel_takes_an_image_where_others_made_room() {
    let wheel = Path::new("samples/demo-1.0-py3-none-any.whl");
    let edited = edit_first(wheel, |plan| {
        plan.remove(0);
        plan.replace(2, image("a.sm_90a.cubin"), Compression::Zstd);
    });
    assert_eq!(labels(&edited.unwrap().path), "compute_90 sm_90a sm_80");
}

fn size(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

#[test]
fn a_linked_file_grows_to_take_an_image() {
    for name in ["gap.so", "rdc_old.so", "aarch64_rela.so", "aarch64_relr.so"] {
        let edited = edit_first(&fixture(name), add_sm_100f).unwrap();
        let labels_now = labels(&edited.path).replace("100f", "100");
        assert_eq!(
            labels_now.replacen(" sm_100", "", 1),
            labels(&fixture(name))
        );
        assert!(labels_now.contains(" sm_100 "), "{name}: {labels_now}");
    }
}

#[test]
fn a_second_edit_adds_no_more_than_its_image() {
    let once = edit_first(&fixture("gap.so"), add_sm_100f).unwrap();
    let add = |plan: &mut EditPlan| plan.add(image("a.sm_90a.cubin"), Compression::None);
    let twice = edit_first(&once.path, add).unwrap();
    let entry_header_size = 64;
    let added = size(&fixture("a.sm_90a.cubin")).next_multiple_of(8) + entry_header_size;
    assert_eq!(size(&twice.path), size(&once.path) + added);
}

#[test]
fn a_file_that_cannot_grow_is_refused_with_what_it_lacks() {
    let error = edit_first(&fixture("windows.dll"), add_sm_100f)
        .err()
        .unwrap();
    let ErrorKind::NoRoom {
        container, lacking, ..
    } = error.kind()
    else {
        panic!("{error}");
    };
    assert_eq!(container, 0);
    assert!(lacking > size(&fixture("a.sm_100f.cubin")));
    assert_eq!(error.location().unwrap().path(), fixture("windows.dll"));
    assert!(error.message().contains("only ELF files can grow"));
}

#[test]
fn a_file_that_cannot_grow_takes_an_image_in_room_that_was_freed() {
    for name in ["windows.dll", "windows.obj", "macos.o"] {
        let file = HostFile::read(
            Source::open(fixture(name)).unwrap(),
            &ReadOptions::default(),
        );
        let last = file.containers()[0].images().len() - 1;
        let removed = &file.containers()[0].images()[last];
        let smaller = edit_first(&fixture(name), |plan| plan.remove(last)).unwrap();
        let add = |plan: &mut EditPlan| plan.add(removed.clone(), removed.compression());
        let restored = edit_first(&smaller.path, add).unwrap();
        assert_eq!(labels(&restored.path), labels(&fixture(name)), "{name}");
        assert_eq!(size(&restored.path), size(&fixture(name)));
    }
}

#[test]
fn a_bundle_takes_a_code_object() {
    let before = labels(&fixture("hip.bundle"));
    let add = |plan: &mut EditPlan| plan.add(image("gfx11_generic.hsaco"), Compression::None);
    let edited = edit_first(&fixture("hip.bundle"), add).unwrap();
    assert_eq!(labels(&edited.path), format!("{before} gfx11-generic"));
}

#[test]
fn a_second_image_with_one_label_is_refused() {
    let add = |plan: &mut EditPlan| plan.add(image("a.sm_80.cubin"), Compression::None);
    let error = edit_first(&fixture("b.o"), add).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
}

#[test]
fn a_plan_for_an_image_that_is_not_there_is_refused() {
    let error = edit_first(&fixture("b.o"), |plan| plan.remove(1))
        .err()
        .unwrap();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
}

/// A file of no known format, with two fatbins in it.
fn data_with_embedded_containers(directory: &Path) -> PathBuf {
    let container = std::fs::read(fixture("plain.fatbin")).unwrap();
    let path = directory.join("data");
    let content = [b"leading.", &container[..], &container[..], b"trailing"].concat();
    std::fs::write(&path, content).unwrap();
    path
}

#[test]
fn an_embedded_container_shrinks_where_it_lies() {
    let directory = tempfile::tempdir().unwrap();
    let path = data_with_embedded_containers(directory.path());
    let edited = edit_first(&path, |plan| plan.remove(0)).unwrap();
    assert_eq!(
        labels(&edited.path),
        "compute_90 sm_90 sm_80 compute_90 sm_90"
    );
    let before = std::fs::read(&path).unwrap();
    let after = std::fs::read(&edited.path).unwrap();
    let second_half = before.len() / 2;
    assert_eq!(before[second_half..], after[second_half..]);
}

#[test]
fn an_embedded_container_can_be_left_without_images() {
    let directory = tempfile::tempdir().unwrap();
    let path = data_with_embedded_containers(directory.path());
    let edited = edit_first(&path, |plan| (0..3).for_each(|index| plan.remove(index)));
    assert_eq!(labels(&edited.unwrap().path), "sm_80 compute_90 sm_90");
}

#[test]
fn an_embedded_container_does_not_take_zeros_that_may_be_its_owners() {
    let directory = tempfile::tempdir().unwrap();
    let container = std::fs::read(fixture("plain.fatbin")).unwrap();
    let path = directory.path().join("data");
    std::fs::write(&path, [b"leading.", &container[..], &[0; 50_000]].concat()).unwrap();
    let error = edit_first(&path, add_sm_100f).err().unwrap();
    assert!(matches!(error.kind(), ErrorKind::NoRoom { .. }), "{error}");
}
