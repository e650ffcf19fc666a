//! `fatbin edit`.

use serde_json::Value;

use crate::support::{Shell, ar, fixture, record_row, tar, zip};

/// `a.ptx`, whose one kernel is `ka`, with one piece of text changed.
fn ptx_with(old: &str, new: &str) -> String {
    let text = String::from_utf8(fixture("a.ptx")).unwrap();
    assert!(text.contains(old));
    text.replace(old, new)
}

fn tuned_ptx() -> String {
    ptx_with("%r1, 11", "%r1, 4242")
}

fn ptx_calling(function: &str) -> String {
    let declared = format!(".address_size 64\n.extern .func {function}();");
    ptx_with("ret;", &format!("call {function}; ret;")).replace(".address_size 64", &declared)
}

/// The bytes of the one image that `filter` selects.
fn image(shell: &Shell, path: &str, filter: &str) -> Vec<u8> {
    shell.remove("images");
    shell.expect(0, &format!("extract {path} {filter} -o images"));
    let files: Vec<_> = shell.path("images").read_dir().unwrap().collect();
    assert_eq!(files.len(), 1);
    std::fs::read(files[0].as_ref().unwrap().path()).unwrap()
}

/// Copies the one image that `filter` selects to a file of its own.
fn extract(shell: &Shell, path: &str, filter: &str, name: &str) {
    shell.write(name, image(shell, path, filter));
}

/// The objections to an edit, which must be refused with nothing written.
#[track_caller]
fn objections(shell: &Shell, arguments: &str) -> String {
    let line = format!("edit {arguments} -o refused");
    let found = shell.column(1, &line, "objections", "what/name");
    assert!(!shell.path("refused").exists());
    found
}

#[track_caller]
fn warnings(shell: &Shell, arguments: &str) -> String {
    let line = format!("edit {arguments} --dry-run");
    shell.column(0, &line, "warnings", "message")
}

#[track_caller]
fn fails(shell: &Shell, arguments: &str, phrases: &[&str]) {
    shell.says(2, &format!("edit {arguments} -o failed"), phrases);
    assert!(!shell.path("failed").exists());
}

fn without_file(mut images: Value) -> Value {
    for image in images.as_array_mut().unwrap() {
        image["file"].take();
    }
    images
}

#[test]
fn the_screen_shows_what_became_of_each_image() {
    let shell = Shell::new();
    shell.write("tuned.ptx", tuned_ptx());
    shell.snapshot(
        "edit",
        "edit gap.so --replace tuned.ptx --add a.sm_100f.cubin --remove sm_80 -o out.so",
    );
}

#[test]
fn every_kind_of_host_takes_an_image_and_reports_what_list_gives() {
    let shell = Shell::new();
    shell.write("p.whl", zip(&[("p/gap.so", &fixture("gap.so"))]));
    shell.write("tree/lib/gap.so", fixture("gap.so"));
    shell.write("tree/b.o", fixture("b.o"));
    for (path, expected) in [
        ("plain.fatbin", "sm_80 compute_90 sm_90 sm_90a"),
        ("group.fatbin", "compute_90 sm_80 sm_90 sm_90a"),
        ("a.o", "sm_80 compute_90 sm_90 sm_90a"),
        ("bsd.a", "sm_80 compute_90 sm_90 sm_90a sm_80"),
        ("gap.so", "sm_80 compute_90 sm_90 sm_90a sm_80"),
        ("p.whl", "sm_80 compute_90 sm_90 sm_90a sm_80"),
        ("tree", "sm_80 sm_80 compute_90 sm_90 sm_90a sm_80"),
    ] {
        let line = format!("edit {path} --add a.sm_90a.cubin");
        let mut tried = shell.json(0, &format!("{line} --dry-run"));
        let output = format!("new-{path}");
        let mut report = shell.json(0, &format!("{line} -o {output}"));
        assert_eq!(shell.archs(&output), expected, "{path}");
        let listed = shell.json(0, &format!("list {output}"));
        assert_eq!(report["images"], listed["images"], "{path}");
        assert_eq!(tried["after"], report["after"]);
        assert_eq!(
            without_file(tried["images"].take()),
            without_file(report["images"].take())
        );
        let added = image(&shell, &output, "--arch sm_90a");
        assert_eq!(added, fixture("a.sm_90a.cubin"));
    }
}

#[test]
fn a_replacement_keeps_its_place_its_codec_and_every_other_image() {
    let shell = Shell::new();
    shell.write("tuned.ptx", tuned_ptx());
    let rows = |path| shell.column(0, &format!("list {path}"), "images", "arch/compression");
    for path in ["lz4.fatbin", "zstd.fatbin", "plain.fatbin", "gap.so"] {
        shell.expect(0, &format!("edit {path} --replace tuned.ptx -o out"));
        assert_eq!(rows("out"), rows(path));
        assert_eq!(image(&shell, "out", "--kind ptx"), tuned_ptx().as_bytes());
        let other = "--container 0 --arch sm_80";
        assert_eq!(image(&shell, "out", other), image(&shell, path, other));
        shell.remove("out");
    }
}

#[test]
fn new_images_get_the_identifier_and_options_of_the_container() {
    let shell = Shell::new();
    shell.write("tuned.ptx", tuned_ptx());
    shell.expect(
        0,
        "pack a.ptx --ident src/k.cu --ptxas-options=-maxrregcount=24 -o k.fatbin",
    );
    shell.expect(
        0,
        "edit k.fatbin --replace tuned.ptx --add cuda12.ptx --add a.sm_90.cubin --in-place",
    );
    let headers = shell.expect(0, "cuobjdump -ptx -elf k.fatbin");
    assert_eq!(headers.matches("identifier = src/k.cu").count(), 3);
    assert_eq!(headers.matches("Options = -maxrregcount=24").count(), 2);
}

#[test]
fn a_replacement_inherits_a_suffix_that_its_content_does_not_show() {
    let shell = Shell::new();
    let before = shell.archs("suffixes.fatbin");
    let line = "edit suffixes.fatbin --replace a.sm_100f.cubin --replace a.sm_90a.cubin --in-place";
    shell.expect(0, line);
    assert_eq!(shell.archs("suffixes.fatbin"), before);
}

#[test]
fn the_images_of_a_fatbin_can_be_given_together() {
    let shell = Shell::new();
    shell.expect(0, "edit cuda12.fatbin --add only_a.fatbin -o out");
    assert_eq!(
        shell.archs("out"),
        format!("sm_52 sm_80 {}", shell.archs("only_a.fatbin"))
    );
    fails(&shell, "a.o --add gap.so", &["several containers"]);
}

#[test]
fn a_hip_bundle_takes_and_loses_code_objects() {
    let shell = Shell::new();
    shell.expect(0, "edit hip.so --add gfx942.hsaco --remove gfx90a -o out");
    assert_eq!(shell.archs("out"), "gfx1100 gfx942 gfx1100");
    shell.expect(0, "edit out --replace gfx942.hsaco --in-place");
}

#[test]
fn the_container_with_the_same_kernels_is_taken_and_named() {
    let shell = Shell::new();
    shell.write("b.ptx", ptx_with("ka", "kb"));
    shell.says(
        0,
        "edit gap.so --add b.ptx -o out.so",
        &["only container 1 (b.cu) of gap.so has the same kernels"],
    );
    assert_eq!(shell.archs("out.so --container 1"), "sm_80 compute_90");
}

#[test]
fn a_container_without_kernels_is_no_candidate() {
    let shell = Shell::new();
    let library = ar(&[
        ("a.o", &fixture("a.o")),
        ("e.fatbin", &empty_fatbin(&shell)),
    ]);
    shell.write("libk.a", library);
    shell.says(
        0,
        "edit libk.a --remove sm_80 --dry-run",
        &["libk.a!a.o has kernels or variables"],
    );
}

fn empty_fatbin(shell: &Shell) -> Vec<u8> {
    shell.write("e.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n");
    shell.expect(0, "pack e.ptx -o e.fatbin");
    shell.read("e.fatbin")
}

#[test]
fn several_candidates_are_listed_and_a_selector_decides() {
    let shell = Shell::new();
    let library = fixture("gap.so");
    shell.write("p.whl", zip(&[("p/x.so", &library), ("p/y.so", &library)]));
    shell.snapshot("edit_undecided", "edit p.whl --add a.sm_90a.cubin -o out");
    fails(&shell, "gap.so --remove sm_80", &["b.cu", "--container N"]);
    fails(
        &shell,
        "gap.so --remove 80 --source c.cu",
        &["a.cu", "none"],
    );
    fails(&shell, "gap.so --remove 80 --container 2", &["none"]);

    for selector in [
        "--file y.so",
        "--file p/y.so --container 0",
        "--file 'y*' --source 'a.*'",
    ] {
        let line = format!("edit p.whl --add a.sm_90a.cubin {selector} --dry-run");
        let report = shell.json(0, &line);
        assert_eq!(report["file"], "p.whl!p/y.so");
        assert_eq!(report["container"], 0);
    }
}

#[test]
fn one_of_two_members_of_one_name_is_changed() {
    let shell = Shell::new();
    shell.write(
        "libk.a",
        ar(&[("k.o", &fixture("b.o")), ("k.o", &fixture("a.o"))]),
    );
    shell.expect(0, "edit libk.a --add a.sm_90a.cubin --in-place");
    assert_eq!(shell.archs("libk.a"), "sm_80 sm_80 compute_90 sm_90 sm_90a");
}

#[test]
fn other_kernels_parameters_and_variables_are_refused_and_named() {
    let shell = Shell::new();
    let parameter = ".param .u64 ka_param_0";
    for (text, expected) in [
        (ptx_with("ka", "kz"), "missing-kernel/ka new-kernel/kz"),
        (
            ptx_with(parameter, ".param .u32 ka_param_0"),
            "parameters/ka",
        ),
        (
            ptx_with(parameter, ".param .u64 ka_param_0, .param .u8 more"),
            "parameters/ka",
        ),
        (tuned_ptx() + ".global .u32 extra;", "new-variable/extra"),
        (ptx_calling("elsewhere"), "undefined/elsewhere"),
        (ptx_calling("__nv_foo"), "undefined/__nv_foo"),
        (ptx_with(".version 9.5", ".version 7.7"), "ptx-version/null"),
    ] {
        shell.write("k.ptx", text);
        assert_eq!(objections(&shell, "a.o --replace k.ptx"), expected);
    }

    extract(&shell, "v2.fatbin", "", "v2.cubin");
    shell.snapshot("edit_refused", "edit v1.fatbin --replace v2.cubin -o out");
}

#[test]
fn a_variable_must_keep_its_size_and_its_memory() {
    let shell = Shell::new();
    let with = |declaration: &str| tuned_ptx() + declaration;
    shell.write("old.ptx", with(".global .u32 v[4];"));
    shell.expect(0, "pack old.ptx -o k.fatbin");
    for (declaration, expected) in [
        (".global .u32 v[5];", "variable/v"),
        (".const .u32 v[4];", "variable/v"),
        ("", "missing-variable/v"),
    ] {
        shell.write("k.ptx", with(declaration));
        assert_eq!(objections(&shell, "k.fatbin --replace k.ptx"), expected);
    }
}

#[test]
fn a_name_with_another_hash_is_one_objection() {
    let shell = Shell::new();
    let named = |hash| ptx_with("ka", &format!("_ZN30_GLOBAL__N__{hash}_4_w_cu_ck2kaEPi"));
    shell.write("old.ptx", named("061d03f2"));
    shell.write("new.ptx", named("77777777"));
    shell.expect(0, "pack old.ptx -o k.fatbin");
    let found = objections(&shell, "k.fatbin --replace new.ptx");
    assert_eq!(
        found,
        "other-hash/_ZN30_GLOBAL__N__061d03f2_4_w_cu_ck2kaEPi"
    );
}

#[test]
fn what_nvcc_built_from_one_source_raises_no_objection() {
    let shell = Shell::new();
    // Only its code for 9.0 has the kernel `clustered`.
    extract(&shell, "v1.fatbin", "--arch sm_80", "80.cubin");
    shell.expect(
        0,
        "edit v1.fatbin --replace 80.cubin --add resources.ptx -o out",
    );
    extract(&shell, "v1.fatbin", "--arch sm_90", "90.cubin");
    shell.expect(0, "pack resources.ptx -o ptx.fatbin");
    shell.expect(0, "edit ptx.fatbin --add 90.cubin --in-place");
}

#[test]
fn force_writes_and_still_names_the_differences() {
    let shell = Shell::new();
    shell.says(
        0,
        "edit b.o --add a.sm_90.cubin --force -o out.o",
        &["warning: a.sm_90.cubin: kernel kb is missing"],
    );
    assert_eq!(shell.archs("out.o"), "sm_80 sm_90");
}

#[test]
fn linked_and_relocatable_code_do_not_mix() {
    let shell = Shell::new();
    extract(
        &shell,
        "rdc_unlinked.so",
        "--role relocatable --container 0",
        "part.cubin",
    );
    assert_eq!(
        objections(&shell, "a.o --replace part.cubin"),
        "relocatable/null"
    );
    let part = "rdc_unlinked.so --container 0";
    let found = objections(&shell, &format!("{part} --replace a.sm_90.cubin"));
    assert_eq!(found, "linked/null");
    shell.expect(0, &format!("edit {part} --replace part.cubin --dry-run"));
}

#[test]
fn an_input_of_a_finished_device_link_is_refused() {
    let shell = Shell::new();
    extract(
        &shell,
        "rdc_old.so",
        "--role relocatable --container 0",
        "part.cubin",
    );
    let found = objections(&shell, "rdc_old.so --replace part.cubin");
    assert_eq!(found, "link-is-done/null");
}

#[test]
fn what_a_container_cannot_hold_is_an_error_even_with_force() {
    let shell = Shell::new();
    shell.write("32.ptx", ptx_with("address_size 64", "address_size 32"));
    shell.write("notes.txt", "no code");
    shell.write("k.tar", tar(&[("a.o", &fixture("a.o"))]));
    for (arguments, phrase) in [
        ("a.o --add a.sm_90.cubin", "already has sm_90"),
        ("b.o --add a.ptx --add a.ptx", "from both"),
        (
            "a.o --replace a.ptx --replace a.ptx",
            "both a.ptx and a.ptx",
        ),
        ("a.o --replace a.ptx --remove 90", "removed and replaced"),
        ("a.o --replace a.sm_90a.cubin", "has no sm_90a image"),
        ("a.o --replace a.sm_90a.cubin", "add a.sm_90a.cubin instead"),
        ("a.o --remove sm_80,sm_86", "has no sm_86 image"),
        ("a.o --add gfx942.hsaco", "for NVIDIA's GPUs"),
        ("hip.bundle --add a.ptx", "for AMD's GPUs"),
        ("a.o --replace 32.ptx", "32-bit"),
        ("a.o --add sm_86=a.sm_80.cubin", "contradicts"),
        ("a.o --add notes.txt", "notes.txt"),
        ("a.sm_80.cubin --add a.ptx", "bare"),
        ("legacy_elf64.o --container 0 --add a.ptx", "legacy"),
        ("k.tar --remove sm_80", "tar"),
        ("a.o", "--add"),
    ] {
        fails(&shell, &format!("{arguments} --force"), &[phrase]);
    }
    shell.says(2, "edit a.o --replace a.ptx -o a.ptx", &["is an input"]);
    shell.says(1, "edit notes.txt --add a.ptx -o out", &["no device code"]);
    assert_eq!(
        shell.json(1, "edit notes.txt --add a.ptx -o out")["ok"],
        false
    );
}

#[test]
fn the_last_image_goes_only_by_force() {
    let shell = Shell::new();
    assert_eq!(objections(&shell, "b.o --remove 80"), "no-image-left/null");
    shell.expect(0, "edit b.o --remove 80 --force --in-place");
    let found = warnings(&shell, "b.o --add a.sm_80.cubin");
    assert!(found.contains("not compared"), "{found}");
}

#[test]
fn what_gpus_lose_is_a_warning() {
    let shell = Shell::new();
    for (arguments, phrase) in [
        ("a.o --remove sm_80", "no longer has code for sm_80"),
        (
            "a.o --remove sm_90",
            "now compiles the container's PTX for sm_90",
        ),
        ("a.o --replace a.ptx", "not the new compute_90"),
        (
            "only_a.fatbin --add a.sm_90.cubin",
            "takes the sm_90a image",
        ),
        (
            "cuda12.fatbin --replace a.sm_80.cubin",
            "to 580.65.06 for sm_80",
        ),
    ] {
        let found = warnings(&shell, arguments);
        assert!(found.contains(phrase), "{arguments}: {found}");
    }
    for harmless in [
        "a.o --replace a.sm_90.cubin",
        "a.o --replace a.sm_90.cubin --replace a.ptx",
        "rdc_jit.so --container 0 --remove sm_80",
    ] {
        assert_eq!(warnings(&shell, harmless), "", "{harmless}");
    }
    shell.expect(0, "pack a.sm_90.cubin -o k.fatbin");
    assert!(warnings(&shell, "k.fatbin --add a.ptx").contains("not the new compute_90"));
}

#[test]
fn a_codec_raises_the_driver_only_when_asked_for() {
    let shell = Shell::new();
    shell.expect(0, "pack cuda12.ptx --compress zstd -o k.fatbin");
    let line = "edit k.fatbin --add cuda12.cubin --in-place";
    assert_eq!(shell.column(0, line, "images", "compression"), "zstd lz4");
    let found = warnings(&shell, "k.fatbin --replace cuda12.cubin --compress zstd");
    assert!(found.contains("from 525.60.13 to 550.54.14"), "{found}");
}

#[test]
fn editing_again_leaves_no_dead_copy() {
    let shell = Shell::new();
    // Whole pages and a part of one come and go.
    for comment in [100, 9000, 9008] {
        let text = ptx_with("sm_90", "sm_89") + &format!("// {}\n", "x".repeat(comment));
        shell.write("k.ptx", text);
        for host in ["gap.so", "a.o", "rdc_jit.so"] {
            shell.write("k", fixture(host));
            let length_after = |change: &str| {
                let line = format!("edit k --container 0 {change} --compress none --force");
                shell.expect(0, &format!("{line} --in-place"));
                shell.read("k").len()
            };
            let cycle = || ["--add k.ptx", "--replace k.ptx", "--remove 89"].map(length_after);
            let first = cycle();
            for _ in 0..2 {
                assert_eq!(cycle(), first, "{host}, {comment}");
            }
        }
    }
}

#[test]
fn a_host_that_cannot_grow_takes_what_fits_and_is_otherwise_untouched() {
    let shell = Shell::new();
    for path in ["windows.dll", "windows.obj", "windows.lib", "macos.o"] {
        let add = format!("edit {path} --container 0 --add a.sm_90a.cubin --in-place");
        shell.says(2, &add, &["more bytes than it has room for", "--remove"]);
        assert_eq!(shell.read(path), fixture(path));

        shell.expect(
            0,
            &format!("edit {path} --container 0 --remove 90 --in-place"),
        );
        shell.expect(0, &add);
        assert_eq!(
            shell.archs(&format!("{path} --container 0")),
            "sm_80 sm_90a"
        );
        assert_eq!(shell.read(path).len(), fixture(path).len());
    }

    shell.write("tree/k.dll", fixture("windows.dll"));
    fails(&shell, "tree --container 0 --add a.sm_90a.cubin", &["room"]);
}

#[test]
fn the_record_of_a_wheel_and_of_an_installed_package_stays_right() {
    let shell = Shell::new();
    let library = fixture("gap.so");
    let record = record_row("p/gap.so", &library) + "\np-1.dist-info/RECORD,,\n";
    let members = [
        ("p/gap.so", &library[..]),
        ("p-1.dist-info/RECORD", record.as_bytes()),
    ];
    shell.write("p.whl", zip(&members));
    for (name, content) in members {
        shell.write(format!("site/{name}"), content);
    }

    for line in ["p.whl --in-place", "site -o copy", "site --in-place"] {
        shell.expect(0, &format!("edit {line} --add a.sm_90a.cubin"));
    }
    let edited = shell.read("site/p/gap.so");
    assert_ne!(edited, library);
    let mut wheel = zip::ZipArchive::new(std::io::Cursor::new(shell.read("p.whl"))).unwrap();
    let in_wheel = std::io::read_to_string(wheel.by_name("p-1.dist-info/RECORD").unwrap());
    let [installed, copied] = ["site", "copy"]
        .map(|root| String::from_utf8(shell.read(&format!("{root}/p-1.dist-info/RECORD"))));
    for record in [in_wheel.unwrap(), installed.unwrap(), copied.unwrap()] {
        assert!(
            record.contains(&record_row("p/gap.so", &edited)),
            "{record}"
        );
    }
}

#[test]
fn pack_points_to_edit_only_for_an_image_with_the_containers_kernels() {
    let shell = Shell::new();
    for (image, hint) in [
        ("a.sm_90a.cubin", "fatbin edit a.o --add a.sm_90a.cubin"),
        ("a.sm_90.cubin", "fatbin edit a.o --replace a.sm_90.cubin"),
    ] {
        shell.says(0, &format!("pack a.o {image} -o k.fatbin"), &[hint]);
    }
    let printed = shell.expect(0, "pack a.o a.sm_90.cubin -o k.fatbin");
    let hint = printed.split('`').nth(1).unwrap();
    shell.expect(0, hint.strip_prefix("fatbin ").unwrap());
    let printed = shell.expect(0, "pack b.o a.sm_90.cubin -o k.fatbin");
    assert!(!printed.contains("fatbin edit"));
}

#[test]
fn ptx_may_declare_what_it_never_calls_and_call_what_the_container_did() {
    let shell = Shell::new();
    shell.write(
        "k.ptx",
        tuned_ptx() + ".extern .func unused(); .extern .func unused();",
    );
    shell.says(
        0,
        "edit a.o --replace k.ptx --dry-run",
        &["was not compiled"],
    );
    shell.write(
        "k.ptx",
        ptx_calling("vprintf").replace(".version 9.5", ".version 7.8"),
    );
    shell.expect(0, "edit a.o --replace k.ptx --dry-run");

    shell.write("k.ptx", ptx_calling("cudaGraphSetConditional"));
    shell.expect(0, "pack k.ptx -o k.fatbin");
    shell.expect(0, "edit k.fatbin --replace k.ptx --dry-run");
}

#[test]
fn separately_compiled_code_keeps_its_exports_and_is_warned_of_new_imports() {
    let shell = Shell::new();
    let with = |linkage: &str| tuned_ptx() + linkage + " .func h() { ret; } .weak .func w() {}";
    shell.write("old.ptx", with(".visible"));
    shell.expect(
        0,
        "edit rdc_unlinked.so --container 0 --add old.ptx -o k.so",
    );
    let replace = "k.so --container 0 --replace k.ptx";
    for text in [tuned_ptx(), with("")] {
        shell.write("k.ptx", text);
        assert_eq!(objections(&shell, replace), "missing-function/h");
    }
    shell.write("k.ptx", ptx_calling("_Z1qf") + ".weak .func h() { ret; }");
    assert!(warnings(&shell, replace).contains("defines q(float)"));
}

#[test]
fn between_targets_only_an_overaligned_parameter_may_shift() {
    let shell = Shell::new();
    let with = |alignment: u32| {
        let more = format!(".param .u64 ka_param_0, .param .align {alignment} .b8 s[64]");
        ptx_with(".param .u64 ka_param_0", &more)
    };
    shell.write("old.ptx", with(8));
    shell.expect(0, "pack old.ptx -o k.fatbin");
    shell.write("k.ptx", with(16).replace("sm_90", "sm_80"));
    assert_eq!(objections(&shell, "k.fatbin --add k.ptx"), "parameters/ka");
}

#[test]
fn an_image_that_is_newer_than_its_gpus_last_driver_is_refused() {
    let shell = Shell::new();
    shell.write("k.ptx", ptx_with("sm_90", "sm_52"));
    let found = objections(&shell, "a.o --add k.ptx");
    assert!(found.starts_with("would-not-load/null"), "{found}");
}

#[test]
fn members_that_are_alike_in_all_but_place_are_chosen_by_that() {
    let shell = Shell::new();
    let object = fixture("a.o");
    shell.write("libk.a", ar(&[("k.o", &object), ("k.o", &object)]));
    fails(&shell, "libk.a --remove sm_80", &["MEMBER", "--member N"]);
    shell.expect(0, "edit libk.a --member 1 --remove sm_80 --in-place");
    assert_eq!(
        shell.archs("libk.a"),
        "sm_80 compute_90 sm_90 compute_90 sm_90"
    );
}

#[test]
fn a_damaged_file_matters_only_if_it_may_be_meant() {
    let shell = Shell::new();
    let library = fixture("gap.so");
    let truncated = &library[..library.len() / 2];
    shell.write("tree/k.so", &library);
    shell.write("tree/bad.so", truncated);
    let add = "tree --add a.sm_90a.cubin";
    fails(&shell, add, &["bad.so", "--exclude"]);
    fails(&shell, &format!("{add} --file '*.so'"), &["bad.so"]);
    shell.expect(0, &format!("edit {add} --file k.so -o copy"));
    assert_eq!(shell.read("copy/bad.so"), truncated);
    shell.expect(0, &format!("edit {add} --file k.so --in-place"));
    assert_eq!(shell.read("tree/k.so"), shell.read("copy/k.so"));
    assert!(shell.archs("tree/k.so").contains("sm_90a"));
}

#[test]
fn an_output_that_ends_in_a_slash_is_a_directory() {
    let shell = Shell::new();
    for (line, directory) in [
        ("edit a.o --remove sm_80", "new/edited"),
        ("prune a.o --arch 9.0", "pruned"),
        ("compile a.o --arch 9.0", "compiled"),
    ] {
        shell.expect(0, &format!("{line} -o {directory}/"));
        assert!(shell.archs(&format!("{directory}/a.o")).contains("sm_90"));
    }
}

#[test]
fn a_refused_edit_removes_the_directories_that_it_made_and_no_other() {
    let shell = Shell::new();
    std::fs::create_dir(shell.path("empty")).unwrap();
    shell.expect(2, "edit a.o --remove sm_52 -o empty/new/edited/");
    assert!(!shell.path("empty/new").exists());
    shell.expect(2, "edit a.o --remove sm_52 -o new/../empty/");
    assert!(!shell.path("new").exists());
    assert!(shell.path("empty").exists());
}

#[test]
fn freed_bytes_and_zstd_are_named_only_where_they_matter() {
    let shell = Shell::new();
    extract(
        &shell,
        "windows.dll",
        "--container 0 --arch sm_80",
        "same.cubin",
    );
    for (arguments, unwanted) in [
        (
            "windows.dll --container 0 --replace same.cubin",
            "same length",
        ),
        ("gap.so --container 0 --remove compute_90", "same length"),
    ] {
        let printed = shell.expect(0, &format!("edit {arguments} --dry-run"));
        assert!(!printed.contains(unwanted), "{printed}");
    }

    let add = "edit windows.dll --container 0 --add a.sm_100f.cubin --dry-run";
    assert!(!shell.expect(2, add).contains("zstd"));
    let add = format!("{add} --remove sm_80,sm_90 --compress none");
    shell.says(2, &add, &["--compress zstd makes it fit"]);
}
