//! `info --container`: every field of one container.

use fatbinkit::internal::{BuildInfo, legacy, with_commas};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::input::Located;

use crate::output::{Tone, text};

use super::{DetailRow, Report, print_fields};

#[derive(Serialize, JsonSchema)]
pub(super) struct ContainerRow {
    file: String,
    container: usize,
    format: &'static str,
    role: &'static str,
    section: Option<String>,
    offset: u64,
    size: u64,
    source: Option<String>,
    device_linked: bool,
    /// What `select --search` looks it up by.
    key: Option<String>,
    /// This and the rest are for legacy descriptors.
    version: Option<u32>,
    gpu_info_version: Option<u32>,
    ident: Option<String>,
    usage_mode: Option<String>,
    flags: Option<u32>,
}

impl ContainerRow {
    pub fn new(cx: &Context, at: Located<'_>) -> Self {
        let (container, descriptor) = (at.container, at.container.descriptor());
        Self {
            file: at.file.name.clone(),
            container: at.number,
            format: container.format().name(),
            role: container.role().name(),
            section: container.section().map(str::to_owned),
            offset: container.offset(),
            size: container.size(),
            source: at.source(),
            device_linked: container.is_device_linked(),
            key: cx.ok_or_report(&at.file.name, container.key()),
            version: descriptor.map(|descriptor| descriptor.version),
            gpu_info_version: descriptor.map(|descriptor| descriptor.gpu_info_version),
            ident: descriptor.and_then(|descriptor| descriptor.ident.clone()),
            usage_mode: descriptor.and_then(|descriptor| descriptor.usage_mode.clone()),
            flags: descriptor.map(|descriptor| descriptor.flags),
        }
    }

    /// The key, and what a legacy descriptor records.
    pub fn identity(&self) -> Vec<(&'static str, String)> {
        let flags = self.flags.map(|flags| {
            let names = [
                (legacy::NO_SEARCH, " (no search)"),
                (legacy::NO_CACHE, " (no cache)"),
                (4, " (debug)"),
            ];
            format!(
                "{flags:#x}{}",
                names
                    .iter()
                    .filter(|(bit, _)| flags & bit != 0)
                    .map(|(_, name)| *name)
                    .collect::<String>()
            )
        });
        let version = self
            .version
            .zip(self.gpu_info_version)
            .map(|(version, gpu_info)| format!("version {version}, GPU info {gpu_info:#x}"));
        let usage_mode = self
            .usage_mode
            .as_ref()
            .map(|options| format!("\"{options}\""));
        let fields = [
            ("Descriptor", version),
            ("Key", self.key.clone()),
            ("Ident", self.ident.clone()),
            ("Usage mode", usage_mode),
            ("Flags", flags),
        ];
        fields
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

pub(super) fn describe_container(cx: &Context, at: Located<'_>, report: &mut Report) {
    let row = ContainerRow::new(cx, at);
    cx.out.styled(
        Tone::Heading,
        &format!("{}: container {}", row.file, row.container),
    );
    let fields = [
        ("Format", row.format.into()),
        (
            "Role",
            format!(
                "{}{}",
                row.role,
                if row.device_linked {
                    ", device-linked"
                } else {
                    ""
                }
            ),
        ),
        ("Section", text::or_dash(row.section.as_ref())),
        ("Offset", format!("{:#x}", row.offset)),
        ("Size", format!("{} bytes", with_commas(row.size))),
        ("Source", text::or_dash(row.source.as_ref())),
    ];
    print_fields(cx, fields.into_iter().chain(row.identity()));
    report.containers.push(row);
    for (at, image) in at.images() {
        let facts = image
            .is_decodable()
            .then(|| cx.ok_or_report(&at.file.name, image.build_info()))
            .flatten();
        let mut row = DetailRow::new(at, image, facts.unwrap_or(&BuildInfo::default()));
        let header = image
            .entry()
            .map(|entry| entry.fields())
            .unwrap_or_default();
        row.header = header
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        cx.out.blank();
        let place = format!(
            "{} at {:#x}{}",
            text::size(image.stored_size()),
            image.offset(),
            if image.is_grouped() {
                ", in a --concat group"
            } else {
                ""
            }
        );
        cx.out.styled(
            Tone::Heading,
            &format!(
                "Image {}: {} {}, {place}",
                at.index,
                text::or_dash(image.arch()),
                image.kind().name()
            ),
        );
        let facts = [
            ("toolkit", row.toolkit.clone()),
            ("compiled from", row.virtual_arch.clone()),
            ("debug info", row.debug.map(Into::into)),
            ("stage", row.stage.map(Into::into)),
        ];
        print_fields(
            cx,
            header.into_iter().chain(
                facts
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value?))),
            ),
        );
        report.images.push(row);
    }
    cx.out.blank();
}
