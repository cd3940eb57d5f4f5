//! The metadata blocks at the head of a FLAC file, as bytes.

use std::io::{self, Read};

pub(crate) const STREAM_INFO: u8 = 0;
pub(crate) const PADDING: u8 = 1;
pub(crate) const APPLICATION: u8 = 2;
pub(crate) const COMMENTS: u8 = 4;
pub(crate) const CUE_SHEET: u8 = 5;
pub(crate) const PICTURE: u8 = 6;
/// The most bytes in a block.
pub(crate) const LONGEST: usize = (1 << 24) - 1;
const LAST: u8 = 0x80;

/// A block's kind and content.
pub(crate) type Block = (u8, Vec<u8>);

/// Reads the blocks of the `wanted` kinds, and leaves `file` at the first frame.
pub(crate) fn read(file: &mut impl Read, wanted: &[u8]) -> io::Result<Vec<Block>> {
    let (mut blocks, mut header) = (Vec::new(), [0; 4]);
    file.read_exact(&mut header)?;
    if &header != b"fLaC" {
        return Err(io::ErrorKind::InvalidData.into());
    }
    loop {
        file.read_exact(&mut header)?;
        let mut content = vec![0; u32::from_be_bytes(header) as usize & LONGEST];
        file.read_exact(&mut content)?;
        blocks.extend(Some((header[0] & !LAST, content)).filter(|(kind, _)| wanted.contains(kind)));
        if header[0] & LAST != 0 {
            return Ok(blocks);
        }
    }
}

/// The head of a file with these blocks, none longer than [`LONGEST`].
pub(crate) fn to_bytes(blocks: &[Block]) -> Vec<u8> {
    let mut bytes = b"fLaC".to_vec();
    for (index, (kind, content)) in blocks.iter().enumerate() {
        bytes.push(if index + 1 == blocks.len() { kind | LAST } else { *kind });
        bytes.extend(&(content.len() as u32).to_be_bytes()[1..]);
        bytes.extend(content);
    }
    bytes
}
