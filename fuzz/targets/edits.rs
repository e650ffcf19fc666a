//! The editor, on any host. Seeded with objects, libraries, archives, a wheel and bare containers.
#![no_main]

use std::ops::ControlFlow;
use std::path::Path;

use fatbinkit::amend::{self, Outcome};
use fatbinkit::edit::Destination;
use fatbinkit::pack::Input;
use fatbinkit::{ReadOptions, Session, input, prune};

const SIZE_LIMIT: u64 = 16 << 20;
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| edit_in_turn(bytes));

/// Each edit takes what the last one left, so that holes are refilled and moved sections move again.
fn edit_in_turn(bytes: &[u8]) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("host");
    std::fs::write(&path, bytes).unwrap();
    let session = Session::new()
        .jobs(1)
        .read_options(ReadOptions::default().max_image_size(SIZE_LIMIT))
        .max_unpacked_size(SIZE_LIMIT);
    let image = |name| vec![Input::new(Path::new(FIXTURES).join(name))];

    amend(&session, &path, 0, |it| it.add = image("a.sm_100f.cubin"));
    amend(&session, &path, 1, |it| it.add = image("a.sm_90a.cubin"));
    amend(&session, &path, 0, |it| it.add = image("gfx942.hsaco"));
    amend(&session, &path, 0, |it| it.replace = image("cuda12.cubin"));
    prune(&session, &path, "8.0 gfx1100");
    amend(&session, &path, 0, |it| it.add = image("a.ptx"));
}

/// What is written must read as it was reported, and a failure must leave the file as it was.
fn amend(session: &Session, path: &Path, container: usize, ask: impl Fn(&mut amend::Options)) {
    let mut options = amend::Options::new(Destination::InPlace);
    options.container = Some(container);
    options.force = true;
    ask(&mut options);

    let before = std::fs::read(path).unwrap();
    match amend::amend(session, path, &options) {
        Ok(Outcome::Done(_, written)) => {
            assert_eq!(written.result.new_size, path.metadata().unwrap().len());
            assert_eq!(count_images(session, path), written.images.len());
        }
        _ => assert!(std::fs::read(path).unwrap() == before),
    }
}

fn prune(session: &Session, path: &Path, gpus: &str) {
    let mut options = prune::Options::new(gpus.parse().unwrap(), Destination::InPlace);
    options.embedded = true;

    let before = std::fs::read(path).unwrap();
    let pruned = prune::prune(session, path, &options);
    if std::fs::read(path).unwrap() != before {
        assert!(pruned.is_ok());
        count_images(session, path);
    }
}

/// Only a sound file is edited, and it must still be sound.
fn count_images(session: &Session, path: &Path) -> usize {
    let mut count = 0;
    let reading = input::walk(session, &[path], |binary| {
        count += binary.images().count();
        ControlFlow::Continue(())
    });
    assert_eq!(reading.problems(), []);
    count
}
