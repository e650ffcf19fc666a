//! GPUs by the names that their makers, clouds and shops give them.

use fatbinkit::arch::ArchList;

/// Each name must ask for its own machine code, and for nothing else.
fn assert_all_are_read<'a>(products: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let mut misread = Vec::new();
    for (name, target) in products {
        let requirements = name.parse::<ArchList>().map(|list| list.requirements());
        if !matches!(requirements.as_deref(), Ok([only]) if only.to_string() == target) {
            misread.push(format!("{name}: {requirements:?}"));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn the_makers_own_lists_are_read() {
    let table = include_str!("../data/product-names.tsv");
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    assert_all_are_read(rows.map(|row| row.split_once('\t').unwrap()));
}

#[test]
fn the_names_of_clouds_shops_and_older_drivers_are_read() {
    assert_all_are_read([
        ("nvidia-l4", "sm_89"),
        ("nvidia-tesla-t4-vws", "sm_75"),
        ("nvidia-h100-mega-80gb", "sm_90"),
        ("NVIDIA_TESLA_V100", "sm_70"),
        ("A100-80GB", "sm_80"),
        ("NVIDIA A10-24Q", "sm_86"),
        ("GRID A100D-40C", "sm_80"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "sm_80"),
        ("NVIDIA H100 Tensor Core GPU, ", "sm_90"),
        ("PNY GeForce RTX™ 4070 Ti SUPER 16 GB GDDR6X", "sm_89"),
        ("rtx4070tisuper", "sm_89"),
        ("rtxa6000", "sm_86"),
        ("Tesla V100-SXM2-32GB-LS", "sm_70"),
        ("Tesla P100-PCIE-16GB", "sm_60"),
        ("TITAN X (Pascal)", "sm_61"),
        ("GeForce GTX TITAN X", "sm_52"),
        ("Tesla K40m", "sm_35"),
        ("Orin (nvgpu)", "sm_87"),
        ("NVIDIA Jetson Orin Nano Super Developer Kit", "sm_87"),
        ("Jetson AGX Xavier", "sm_72"),
        ("Jetson Nano 2GB", "sm_53"),
        ("NVIDIA Tegra X1", "sm_53"),
        ("NVIDIA Thor", "sm_110"),
        ("AMD Instinct MI300X VF", "gfx942"),
        ("AMD Instinct MI250X / MI250", "gfx90a"),
        ("AMD Radeon(TM) 8060S Graphics", "gfx1151"),
        ("Radeon RX 6800M", "gfx1031"),
        ("rx7900xtx", "gfx1100"),
        ("8x H100 SXM", "sm_90"),
        ("8xH100", "sm_90"),
        ("H100PCIe", "sm_90"),
        ("RTX 4070S Ti", "sm_89"),
        ("RTX PRO 6000 WS", "sm_120"),
        ("RTX 6000 Ada Lovelace", "sm_89"),
        ("RTX 3060 LHR", "sm_86"),
        ("GRID T4-2B", "sm_75"),
        ("GeForce GTX TITAN X (Pascal)", "sm_61"),
        ("GeForce GTX TITAN Black", "sm_35"),
        ("GTX 960M Laptop GPU", "sm_50"),
        (
            "Jetson Orin Nano Engineering Reference Developer Kit Super",
            "sm_87",
        ),
        ("Jetson Thor T5000", "sm_110"),
        ("MI300A APU", "gfx942"),
    ]);
}
