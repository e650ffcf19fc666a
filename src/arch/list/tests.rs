use super::ArchList;

fn read(text: &str) -> String {
    let requirements = text.parse::<ArchList>().unwrap().requirements();
    let labels: Vec<_> = requirements.iter().map(ToString::to_string).collect();
    labels.join(" ")
}

fn refusal(text: &str) -> String {
    text.parse::<ArchList>().unwrap_err().to_string()
}

#[test]
fn plain_numbers_labels_and_products() {
    assert_eq!(read("80,90A"), "sm_80 sm_90a");
    assert_eq!(
        read("SM_80 compute_90 cc86 H100 rtx4090"),
        "sm_80 compute_90 sm_86 sm_90 sm_89"
    );
}

#[test]
fn pytorch_lists() {
    assert_eq!(
        read("\"7.5;8.0 9.0a 12.0+PTX\""),
        "sm_75 sm_80 sm_90a sm_120 compute_120"
    );
    assert_eq!(read("['sm_75', 'sm_80']"), "sm_75 sm_80");
    assert_eq!(
        read("Ampere;Hopper"),
        "sm_80 sm_86 compute_86 sm_90 compute_90"
    );
    assert_eq!(
        read("TORCH_CUDA_ARCH_LIST=\"8.0 + PTX\""),
        "sm_80 compute_80"
    );
}

#[test]
fn a_bare_number_in_a_cmake_list_asks_for_ptx_too() {
    assert_eq!(
        read("80;86-real;90-virtual"),
        "sm_80 compute_80 sm_86 compute_90"
    );
    assert_eq!(read("90_real,120_virtual"), "sm_90 compute_120");
}

#[test]
fn nvcc_flags_ask_for_what_nvcc_emits() {
    let gencode = "-gencode arch=compute_80,code=[sm_80,compute_80] \
                   -gencode=arch=compute_80,code=sm_86";
    assert_eq!(read(gencode), "sm_80 compute_80 sm_86");
    assert_eq!(read("-arch=sm_90a"), "sm_90a compute_90 compute_90a");
    assert_eq!(read("-arch=compute_80 -code=sm_86"), "sm_86");
}

#[test]
fn a_gencode_may_give_its_code_first() {
    let flags = "-gencode code=[sm_100,compute_100f],arch=compute_100f \
                 -gencode code=sm_80,arch=compute_80";
    assert_eq!(read(flags), "sm_100f compute_100f sm_80");
}

#[test]
fn a_family_reaches_no_further_than_its_flag() {
    assert_eq!(
        read("-gencode arch=compute_100f,code=sm_100 sm_120"),
        "sm_100f sm_120"
    );
    assert_eq!(
        read("compute_100f:sm_100,sm_103;sm_120"),
        "sm_100f sm_103f sm_120"
    );
}

#[test]
fn flags_that_nvcc_refuses_are_read_where_their_targets_are_clear() {
    for flags in [
        "-gencode arch=sm_80,code=sm_80",
        "-gencode arch=compute_80,code=80",
        "-arch=sm_80 -code=sm_80",
        "-arch=80 -code=sm_80",
    ] {
        assert_eq!(read(flags), "sm_80", "{flags}");
    }
}

#[test]
fn an_amd_target_may_be_named_as_rocminfo_prints_it() {
    assert_eq!(
        read("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+ p100"),
        "gfx90a:sramecc+:xnack+ sm_60"
    );
}

#[test]
fn a_series_takes_its_model_from_the_next_argument() {
    assert_eq!(read("RTX\n4090\nJetson\nOrin"), "sm_89 sm_87");
    assert_eq!(read("TITAN RTX, A100"), "sm_75 sm_80");
}

#[test]
fn bazel_lists() {
    let flag = "--@rules_cuda//cuda:archs=compute_61:compute_61,sm_61;compute_80:sm_86";
    assert_eq!(read(flag), "compute_61 sm_61 sm_86");
}

#[test]
fn after_tensorflows_name_compute_asks_for_machine_code_too() {
    for name in [
        "TF_CUDA_COMPUTE_CAPABILITIES",
        "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES",
        "--cuda_compute_capabilities",
    ] {
        assert_eq!(
            read(&format!("{name}=sm_80,compute_90")),
            "sm_80 sm_90 compute_90"
        );
    }
}

#[test]
fn the_name_of_a_list_takes_no_target_with_it() {
    for text in [
        "TORCH_CUDA_ARCH_LIST:7.0;8.0",
        "TORCH_CUDA_ARCH_LIST: '7.0 8.0'",
        "export ARCH_LIST_CU126=7.0;8.0",
        "-DCMAKE_CUDA_ARCHITECTURES:STRING=70;80",
        "set(CMAKE_CUDA_ARCHITECTURES 70 80)",
        "cuda_arch=70,80",
        "config.cudaCapabilities = [ \"7.0\" \"8.0\" ];",
        "cuda_compute_capabilities = ['7.0', '8.0']",
        "--cuda-compute-capabilities=7.0,8.0",
        "$env:TORCH_CUDA_ARCH_LIST = \"7.0;8.0\"",
        "CMAKE_CUDA_ARCHITECTURES:UNINITIALIZED=70;80",
        "TORCH_CUDA_ARCH_LIST += 7.0 8.0",
        "TORCH_CUDA_ARCH_LIST_12.6=7.0;8.0",
        "TORCH_CUDA_ARCH_LIST_CU126: 7.0 8.0",
        "set(CMAKE_CUDA_ARCHITECTURES_DEFAULT 70 80)",
        "compute_cap,7.0,8.0",
        "compute_cap\r\n7.0\r\n8.0\r\n",
        "# old Macs end lines like this\r7.0\r8.0",
    ] {
        assert_eq!(read(text), "sm_70 sm_80", "{text}");
    }
}

#[test]
fn nothing_that_could_name_a_target_is_dropped() {
    for text in [
        "$TORCH_CUDA_ARCH_LIST;8.0",
        "%CUDAARCHS% 80",
        "TORCH_CUDA_ARCH_LIST;8.0",
        "8.0 TORCH_CUDA_ARCH_LIST",
        "TORCH_CUDA_ARCH_LIST7.0;8.0",
        "7.0TORCH_CUDA_ARCH_LIST=8.0",
        "-gencode arch=compute_70,code= -gencode arch=compute_80,code=sm_80",
        "lto_90+PTX",
        "mi300x+PTX",
        "a100-h100",
        "a100-90",
        "T4 - H100",
    ] {
        assert!(text.parse::<ArchList>().is_err(), "{text}");
    }
    assert_eq!(read("-arch=sm_70 -code=sm_80"), "sm_70 sm_80");
    assert_eq!(read("-gencode arch=sm_70,code=sm_80"), "sm_70 sm_80");
    assert_eq!(read("8.6(9.0)"), "sm_86 sm_90");
    assert_eq!(read("Ampere+Tegra+PTX"), "sm_87 compute_87");
    assert_eq!(read("H100 80 90a"), "sm_90 sm_80 sm_90a");
    assert_eq!(read("RTX 30 80"), "sm_86 sm_80");
    assert_eq!(read("gfx90a:xnack+ p100"), "gfx90a:xnack+ sm_60");
}

#[test]
fn pytorchs_newer_spellings() {
    assert_eq!(read("Rubin"), "sm_107 compute_107");
    assert_eq!(read("8.6(8.0) 9.0"), "sm_86 sm_90");
    assert_eq!(read("8.6(8.0)+PTX"), "sm_86 compute_86 compute_80");
}

#[test]
fn a_range_has_jetson_parts_only_if_it_ends_at_one() {
    for text in [
        "8.0-9.0",
        "80..90",
        "sm_80-sm_90",
        "8.0 to 9.0",
        "8.0 - 9.0",
        "sm80 – sm90",
    ] {
        assert_eq!(read(text), "sm_80 sm_86 sm_89 sm_90", "{text}");
    }
    assert_eq!(read("6.1 to 7.2+PTX"), "sm_61 sm_62 sm_70 sm_72 compute_72");
    assert_eq!(read("up to 1.2"), "sm_10 sm_11 sm_12");
    assert!(refusal("9.0-8.0").contains("backwards"));
}

#[test]
fn the_longest_product_name_wins() {
    assert_eq!(read("Jetson Orin Nano"), "sm_87");
    assert_eq!(read("Orin, Nano"), "sm_87 sm_53");
    assert_eq!(read("RTX 6000 Ada RTX PRO 6000 Blackwell"), "sm_89 sm_120");
    assert_eq!(
        read("NVIDIA A100 80 GB NVIDIA H100 + PTX"),
        "sm_80 sm_90 compute_90"
    );
}

#[test]
fn every_label_that_is_printed_can_be_typed() {
    let labels = "sm_60a compute_80f lto_90a tile_100 amdgcnspirv gfx12-5-generic";
    assert_eq!(read(labels), labels);
}

#[test]
fn names_whose_meaning_changes_are_refused() {
    assert!(refusal("all-major").contains("each toolkit"));
    assert!(refusal("RAPIDS").contains("each toolkit"));
}

#[test]
fn targets_that_do_not_exist_are_refused() {
    assert!(refusal("8.6a").contains("no sm_86a"));
    assert!(refusal("9").contains("not an architecture"));
    assert!(refusal(";").contains("empty"));
}
