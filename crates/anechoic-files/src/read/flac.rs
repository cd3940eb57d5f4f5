//! What FLAC needs beyond its packets: channel masks, and files of no samples.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anechoic::{Format, Result};

use super::{Decoder, Info, Opened, TRUNCATED, packets};
use crate::error::{bad, guarded};
use crate::flac_blocks::{self, STREAM_INFO};
use crate::metadata::Tags;
use crate::sample::Encoding;

pub(super) fn open(path: &Path) -> Result<Option<Opened>> {
    let mut file = BufReader::new(File::open(path)?);
    let blocks = flac_blocks::read(&mut file, &[STREAM_INFO]).map_err(bad)?;
    let shape = blocks.first().and_then(|(_, info)| info.get(10..)?.first_chunk());
    let shape = u64::from_be_bytes(*shape.ok_or_else(|| bad("no stream information"))?);
    let format = Format::new((shape >> 44) as u32, (shape >> 41 & 7) as usize + 1);
    format.check()?;
    if file.fill_buf()?.is_empty() {
        let info = Info::new(format, "flac", Encoding::Integer((shape >> 36 & 31) as u32 + 1));
        return Ok(Some((Info { frames: Some(0), ..info }, Box::new(Empty { truncated: shape << 28 != 0 }))));
    }
    let mut opened = guarded(|| packets::open(path))?;
    if let Some((info, _)) = opened.as_mut().filter(|_| format.channels > 2)
        && let Some(mask) = Tags::of_file(path).and_then(|tags| tags.channel_mask())
    {
        info.set_speakers(mask, true);
    }
    Ok(opened)
}

struct Empty {
    truncated: bool,
}

impl Decoder for Empty {
    fn read(&mut self, _: &mut Vec<f64>) -> Result<usize> {
        Ok(0)
    }

    fn seek(&mut self, _: u64) -> Result<u64> {
        Ok(0)
    }

    fn damage(&self) -> Option<String> {
        self.truncated.then(|| TRUNCATED.into())
    }
}
