//! `info --container` for people: every field of one container.

use fatbinkit::raw::Descriptor;
use fatbinkit::summary::{ContainerDetail, ImageDetail, Report};
use fatbinkit::text::with_commas;

use crate::console::Console;
use crate::render::Tone;
use crate::render::units::{or_dash, size};

const FLAG_NAMES: [(u32, &str); 3] = [
    (Descriptor::NO_SEARCH, "no search"),
    (Descriptor::NO_CACHE, "no cache"),
    (Descriptor::DEBUG, "debug"),
];

pub(super) fn print_all(console: &Console, report: &Report) {
    for detail in &report.containers {
        print_container(console, detail);
        let is_inside =
            |image: &&ImageDetail| image.image.container.location == detail.container.location;
        for image in report.images.iter().filter(is_inside) {
            console.out.blank();
            print_image(console, image);
        }
        console.out.blank();
    }
}

fn print_container(console: &Console, detail: &ContainerDetail) {
    let container = &detail.container;
    console.out.styled(
        Tone::Heading,
        &format!("{}: container {}", container.location, container.number),
    );
    let linked = if container.is_device_linked {
        ", device-linked"
    } else {
        ""
    };
    let mut fields = vec![
        ("Format", container.format.name().to_owned()),
        ("Role", format!("{}{linked}", container.role.name())),
        ("Section", or_dash(container.section.as_ref())),
        ("Offset", format!("{:#x}", container.offset)),
        ("Size", format!("{} bytes", with_commas(container.size))),
        ("Source", or_dash(container.source_name.as_ref())),
    ];
    fields.extend(identity(detail));
    console.out.fields(fields);
}

/// The key, and what a legacy descriptor records.
pub(super) fn identity(detail: &ContainerDetail) -> Vec<(&'static str, String)> {
    let key = detail.key.clone().map(|key| ("Key", key));
    let Some(descriptor) = &detail.descriptor else {
        return Vec::from_iter(key);
    };
    let version = format!(
        "version {}, GPU info {:#x}",
        descriptor.version, descriptor.gpu_info_version
    );
    let mut fields = vec![("Descriptor", version)];
    fields.extend(key);
    if let Some(ident) = &descriptor.ident {
        fields.push(("Ident", ident.clone()));
    }
    if let Some(options) = &descriptor.usage_mode {
        fields.push(("Usage mode", format!("\"{options}\"")));
    }
    let mut flags = format!("{:#x}", descriptor.flags);
    for (flag, name) in FLAG_NAMES {
        if descriptor.has_flag(flag) {
            flags += &format!(" ({name})");
        }
    }
    fields.push(("Flags", flags));
    fields
}

fn print_image(console: &Console, detail: &ImageDetail) {
    let ImageDetail {
        image,
        build_info,
        header,
        ..
    } = detail;
    let what = format!(
        "{} {}",
        or_dash(image.label.arch()),
        image.label.kind.name()
    );
    let group = if image.is_grouped {
        ", in a --concat group"
    } else {
        ""
    };
    let place = format!("{} at {:#x}{group}", size(image.stored_size), image.offset);
    console.out.styled(
        Tone::Heading,
        &format!("Image {}: {what}, {place}", image.index),
    );

    let mut fields = header
        .as_ref()
        .map(|header| header.fields())
        .unwrap_or_default();
    if let Some(toolkit) = build_info.toolkit {
        fields.push(("toolkit", toolkit.to_string()));
    }
    if let Some(number) = build_info.virtual_sm {
        fields.push(("compiled from", format!("compute_{number}")));
    }
    if let Some(debug) = build_info.debug {
        fields.push(("debug info", debug.name().into()));
    }
    if let Some(stage) = build_info.stage {
        fields.push(("stage", stage.name().into()));
    }
    console.out.fields(fields);
}
