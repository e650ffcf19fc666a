//! What a glob or an empty list in the config file accepts.

use crate::support::{Shell, fixture};

#[test]
fn a_star_in_a_waiver_stays_within_one_name() {
    let shell = Shell::new();
    shell.write("testbed/dist/libprod.so", fixture("gap.so"));
    for (glob, status) in [("test*.so", 1), ("test*/**", 0), ("dist/*.so", 0)] {
        let waiver = format!("[[waiver]]\nfile = '{glob}'\nreason = 'test helpers'");
        shell.write("f.toml", waiver);
        shell.expect(status, "check testbed --arch 9.0 --config f.toml");
    }
}

#[test]
fn an_empty_list_of_gpus_is_an_error() {
    let shell = Shell::new();
    for config in [
        "arch = []\nno-debug = true",
        "arch = ''\nno-debug = true",
        "arch = 9.0\n[[waiver]]\nfile = '*'\narch = []\nreason = 'none'",
    ] {
        shell.write("f.toml", config);
        shell.says(2, "check gap.so --config f.toml", &["empty"]);
    }
}
