use super::*;

const SITE: &str = "lib/python3.12/site-packages";
/// The SHA-256 of `abc`, as pip and as conda write it.
const PIP_HASH: &str = "sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0";
const CONDA_HASH: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn write(root: &Path, name: &str, content: &str) -> PathBuf {
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path
}

fn owner_of(file: &Path) -> Option<String> {
    let package = Manifests::default().owner(file)?.package;
    Some(format!("{} {}", package.name, package.version))
}

#[test]
fn a_record_gives_the_name_the_version_and_the_hash() {
    let root = tempfile::tempdir().unwrap();
    let row = format!("\"k/a,b.so\",{PIP_HASH},3\r\n");
    write(root.path(), "My_Kernels-1.0.post1.dist-info/RECORD", &row);
    let file = write(root.path(), "k/a,b.so", "abc");
    assert_eq!(owner_of(&file).unwrap(), "my-kernels 1.0.post1");
    assert_eq!(owner_of(&write(root.path(), "k/other.so", "")), None);

    let listing = Manifests::default().owner(&file).unwrap();
    assert_eq!(listing.is_intact(&file), Some(true));
    std::fs::write(&file, "abd").unwrap();
    assert_eq!(listing.is_intact(&file), Some(false));
}

#[test]
fn a_program_outside_site_packages_has_its_owner() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "pyvenv.cfg", "");
    let record = format!("{SITE}/k-1.dist-info/RECORD");
    write(root.path(), &record, "../../../bin/k,,\n");
    assert_eq!(owner_of(&write(root.path(), "bin/k", "")).unwrap(), "k 1");
}

#[test]
fn conda_owns_what_both_list_until_pip_replaces_it() {
    let root = tempfile::tempdir().unwrap();
    let name = format!("{SITE}/k.so");
    let manifest = format!(
        r#"{{"name": "py-k", "version": "1", "files": ["{name}"], "paths_data": {{"paths":
        [{{"_path": "{name}", "sha256": "{CONDA_HASH}", "size_in_bytes": 3}}]}}}}"#
    );
    write(root.path(), "conda-meta/py-k-1-0.json", &manifest);
    let record = format!("{SITE}/k-1.dist-info/RECORD");
    write(root.path(), &record, "k.so,,3\n");
    let file = write(root.path(), &name, "abc");
    assert_eq!(Manifests::default().listings(&file).len(), 2);
    assert_eq!(owner_of(&file).unwrap(), "py-k 1");
    let listing = Manifests::default().owner(&file).unwrap();
    assert_eq!(listing.is_intact(&file), Some(true));

    write(root.path(), &record, "k.so,,4\n");
    write(root.path(), &name, "abcd");
    assert_eq!(owner_of(&file).unwrap(), "k 1");
}

#[cfg(unix)]
#[test]
fn links_to_a_cache_and_to_the_environment_are_seen_through() {
    use std::os::unix::fs::symlink;

    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    write(root, "lib/k-1.dist-info/RECORD", "k.so,,\n");
    symlink(write(root, "cache/blob", ""), root.join("lib/k.so")).unwrap();
    symlink("lib", root.join("lib64")).unwrap();
    assert_eq!(owner_of(&root.join("lib64/k.so")).unwrap(), "k 1");
}

#[test]
fn a_damaged_manifest_is_a_problem_that_names_it() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "conda-meta/k-1-0.json", "{");
    let mut manifests = Manifests::default();
    assert!(manifests.owner(&write(root.path(), "k.so", "")).is_none());
    let problem = manifests.take_problems()[0].to_string();
    assert!(problem.contains("k-1-0.json: not a valid"), "{problem}");
}
