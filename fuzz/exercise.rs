//! Runs every parser over untrusted bytes. The fuzz targets and the property tests share it.

use fatbinkit::internal::rewrite::keep::Plan;
use fatbinkit::internal::{LinkUnit, coverage, list, ptx_text, rewrite};
use fatbinkit::{Archive, Driver, HostFile, ReadOptions, Source};

#[path = "../src/bin/fatbin/resolve/ptxas_options.rs"]
mod ptxas_options;

/// Hosts, archives, containers, codecs, modules, selection and pruning.
pub fn file(bytes: &[u8]) {
    let source = Source::from_bytes(bytes.to_vec());
    let Some(archive) = Archive::read(&source, None) else {
        return host(source);
    };
    let members: Vec<_> = archive
        .members()
        .filter_map(|(_, content)| content.ok())
        .collect();
    members.iter().take(8).cloned().for_each(host);
    if archive.damage().is_none() {
        let _ = rewrite::rebuild_archive(
            &source,
            &archive,
            vec![Some(rewrite::splice::Splice::default())],
        );
    }
}

fn host(source: Source) {
    let file = HostFile::read(
        source,
        &ReadOptions::default().deep(true).max_image_size(16 << 20),
    );
    for image in file
        .containers()
        .iter()
        .flat_map(|container| container.images())
        .take(64)
    {
        let _ = (
            image.module(),
            image.verify(&mut Vec::new()),
            image.entry().map(|entry| entry.fields()),
        );
    }
    let requirements = list::parse("9.0+PTX 10.0f gfx1100").unwrap();
    let (program, driver) = (
        LinkUnit::new(file.containers().iter().take(64).collect()),
        "580".parse().unwrap(),
    );
    for requirement in &requirements {
        coverage::judge(
            &program,
            requirement,
            coverage::Rules {
                driver: Some(&driver),
                ..Default::default()
            },
        );
    }
    if let (true, Ok(Some(pruned))) = (
        file.problems().is_empty(),
        rewrite::prune(&file, &Plan::new(requirements, true, None)),
    ) && pruned.content.len() < 1 << 26
    {
        let _ = pruned.content.write_to(&mut std::io::sink());
    }
}

/// Architecture lists, driver versions, recorded options, and PTX as fatbinary rewrites it.
pub fn text(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(requirements) = list::parse(&text) {
        let printed: Vec<_> = requirements.iter().map(ToString::to_string).collect();
        assert_eq!(
            list::parse(&printed.join(" ")).as_ref(),
            Ok(&requirements),
            "a printed list reads back the same"
        );
    }
    let _ = (text.parse::<Driver>(), ptx_text::first_version(bytes));
    assert!(ptx_text::strip(bytes).len() <= bytes.len());
    assert!(
        ptxas_options::known_options(&text)
            .0
            .iter()
            .all(|option| option.starts_with("--") && !option.contains('/'))
    );
}
