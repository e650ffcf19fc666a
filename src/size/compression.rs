//! What recompressing with zstd would save, from a sample of each binary's images.

use crate::arch::MinDriver;
use crate::codec::{self, Compression, DEFAULT_ZSTD_LEVEL};
use crate::coverage::is_loose;
use crate::error::Result;
use crate::input::{Binary, ImageRef};
use crate::module::Kind;
use crate::select::min_driver;
use crate::session::Session;

const SAMPLES_PER_BINARY: u64 = 32;
/// How much of a sampled image is compressed. zstd looks no further back than this.
const SAMPLE_SIZE: usize = 2 << 20;

/// What a build would be with its registered cubins and PTX stored as zstd.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompressionEstimate {
    /// Stored bytes. A wheel is compressed already, so its download shrinks by less.
    pub saves: u64,
    /// The oldest driver that the sampled containers need now. zstd needs [`MinDriver::ZSTD`].
    pub min_driver_before: Option<MinDriver>,
}

struct Sample<'a> {
    image: ImageRef<'a>,
    /// The stored bytes that it stands for.
    weight: u64,
    /// Where in the image it is taken, from 0 to 1.
    position: f64,
}

impl CompressionEstimate {
    pub(super) fn add(&mut self, session: &Session, binary: &Binary) {
        let candidates: Vec<_> = binary.images().filter(is_candidate).collect();
        session.for_each(
            samples(&candidates).into_iter(),
            |sample| sample.image.size(),
            Sample::measure,
            |_, measured| {
                // Sizes need only headers, so an image that cannot be decoded just saves nothing.
                if let Ok(measured) = measured {
                    self.saves += measured.saves;
                    self.min_driver_before = self.min_driver_before.max(measured.min_driver_before);
                }
            },
        );
    }
}

fn is_candidate(image: &ImageRef<'_>) -> bool {
    matches!(image.kind(), Kind::Cubin | Kind::Ptx)
        && matches!(image.compression(), Compression::None | Compression::Lz4)
        && image.entry().is_some()
        && image.is_decodable()
        && !image.is_grouped()
        && !is_loose(&image.container())
}

/// All the images if they are few. Otherwise those at even steps through their stored bytes.
fn samples<'a>(images: &[ImageRef<'a>]) -> Vec<Sample<'a>> {
    let total: u64 = images.iter().map(|image| image.stored_size()).sum();
    let step = total.div_ceil(SAMPLES_PER_BINARY).max(1);
    let are_few = images.len() as u64 <= SAMPLES_PER_BINARY;

    let mut samples = Vec::new();
    let mut next = step / 2;
    for &image in images {
        let size = image.stored_size();
        if are_few && size <= SAMPLE_SIZE as u64 {
            samples.push(Sample {
                image,
                weight: size,
                position: 0.0,
            });
            continue;
        }
        while next < size {
            samples.push(Sample {
                image,
                weight: step,
                position: next as f64 / size as f64,
            });
            next += step;
        }
        next -= size;
    }
    samples
}

impl Sample<'_> {
    fn measure(&self) -> Result<CompressionEstimate> {
        let content = self.image.decode()?;
        let index = (self.position * content.len() as f64) as usize / SAMPLE_SIZE;
        let part = content.chunks(SAMPLE_SIZE).nth(index).unwrap_or_default();
        let packed = codec::encode(Compression::Zstd, DEFAULT_ZSTD_LEVEL, part)?;

        let new_size = content.len() as f64 * packed.len() as f64 / part.len().max(1) as f64;
        let saved_share = 1.0 - new_size / self.image.stored_size().max(1) as f64;
        Ok(CompressionEstimate {
            saves: (self.weight as f64 * saved_share.max(0.0)) as u64,
            min_driver_before: min_driver::of_container(&self.image.container())?,
        })
    }
}
