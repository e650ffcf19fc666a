//! What `nvcc --enable-tile` and `nvcc --optix-ir` write.

use crate::support::{Shell, fixture};

fn outcomes(shell: &Shell, status: i32, flags: &str) -> String {
    shell.column(
        status,
        &format!("select {flags}"),
        "selections",
        "outcome/arch",
    )
}

#[test]
fn a_stock_build_is_sound() {
    let shell = Shell::new();
    shell.expect(0, "check tile.o --arch 9.0 --verify");
    shell.expect(0, "check tile_100.fatbin --arch 10.0 --exact --verify");
    shell.expect(0, "pack tile.o tile_100.fatbin -o k");
}

#[test]
fn tile_ir_stands_for_the_ptx_that_nvcc_was_asked_for() {
    let shell = Shell::new();
    shell.expect(0, "check tile.o --arch 9.0+PTX");
    shell.expect(0, "check tile.o --arch 9.0+PTX --exact");
    shell.expect(0, "check tile_ir.fatbin --arch compute_100");
    shell.expect(1, "check tile_ir.fatbin --arch compute_80");
    shell.expect(1, "check tile_ir.fatbin --arch compute_90 --driver 580");
    shell.expect(1, "check tile_100.fatbin --arch 10.0+PTX");
}

#[test]
fn a_tile_cubin_runs_only_where_its_code_does_whatever_its_label() {
    let shell = Shell::new();
    let check = "check tile_100.fatbin --arch 10.3";
    shell.says(1, check, &["sm_100a runs on 10.0 only"]);
}

#[test]
fn tile_ir_may_run_on_later_drivers() {
    let shell = Shell::new();
    for (flags, outcome) in [
        ("--arch 9.0", "uncertain/tile_90"),
        ("--arch 12.0 --driver 13.5", "uncertain/tile_90"),
        ("--arch 9.0 --driver 580", "none/null"),
        ("--arch 8.0", "none/null"),
    ] {
        assert_eq!(
            outcomes(&shell, 1, &format!("tile_ir.fatbin {flags}")),
            outcome
        );
    }
    shell.expect(1, "check tile_ir.fatbin --arch 9.0 --allow-jit");
    assert_eq!(
        outcomes(&shell, 0, "tile.o --arch 9.0 --container 1"),
        "native/sm_90"
    );
}

#[test]
fn tile_ir_does_not_lower_the_oldest_driver() {
    let shell = Shell::new();
    shell.says(0, "info tile.o", &["Oldest driver  580"]);
    shell.says(0, "info tile_ir.fatbin", &["Oldest driver  590"]);
}

#[test]
fn tile_code_that_is_only_a_dummy_leaves_no_gap() {
    let shell = Shell::new();
    assert!(
        shell
            .archs("tile_unused.o --container 1")
            .contains("tile_80")
    );
    shell.expect(0, "check tile_unused.o --arch 7.5");
}

#[test]
fn no_target_is_advised_for_a_gpu_that_cannot_run_tile_code() {
    let shell = Shell::new();
    shell.says(1, "check tile.o --arch 7.5", &["without --enable-tile"]);
    shell.says(1, "check tile.o --arch 8.0", &["code=sm_80"]);
}

#[test]
fn the_version_is_the_bytecodes_own() {
    let shell = Shell::new();
    for file in ["tile_ir.fatbin", "tile.tilebc"] {
        assert_eq!(
            shell.column(0, &format!("list {file}"), "images", "version"),
            "13.5"
        );
    }
}

#[test]
fn tile_ir_comes_out_as_it_went_in() {
    let shell = Shell::new();
    let bytecode = fixture("tile.tilebc");
    assert_ne!(bytecode.len() % 8, 0);
    shell.says(2, "pack tile.tilebc -o k", &["tile_100=FILE"]);
    shell.says(2, "pack tile_90=a.ptx -o k", &["contradicts"]);
    shell.expect(0, "pack tile_100=tile.tilebc --compress none -o k");
    shell.expect(0, "extract k -o images");
    assert_eq!(shell.read("images/k.0.tile_100.tileir"), bytecode);
}

#[test]
fn optix_ir_is_named_and_left_to_optix() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "list b.optixir", "images", "kind"),
        "optix-ir"
    );
    shell.says(0, "info b.optixir", &["OptiX compiles it, not the driver"]);
    assert_eq!(
        outcomes(&shell, 1, "b.optixir --arch 9.0"),
        "uncertain/sm_80"
    );
}

#[test]
fn optix_ir_gets_no_oldest_driver_and_no_advice_to_build_a_cubin() {
    let shell = Shell::new();
    assert!(!shell.expect(0, "info b.optixir").contains("450."));
    assert!(
        !shell
            .expect(1, "check b.optixir --arch 9.0")
            .contains("-gencode")
    );
}
