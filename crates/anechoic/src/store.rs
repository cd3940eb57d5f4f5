//! The container of everything that anechoic stores: models, maps and speaker databases.
//!
//! It is a safetensors file whose metadata holds `format`, `version`, a JSON `config` and, if anechoic wrote it, a
//! `checksum`: CRC-32 of the configuration and then of the tensors' bytes in the order of their names.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// One kind of stored thing.
#[derive(Clone, Copy)]
pub(crate) struct StoredFormat {
    /// The metadata's `format`, such as `anechoic-network`.
    pub name: &'static str,
    /// The version that is written. It and all earlier ones are opened.
    pub version: u32,
    /// What users call it, such as "speech model".
    pub noun: &'static str,
}

impl StoredFormat {
    /// The error for a file that cannot be used.
    pub fn damaged(self, cause: impl Display) -> Error {
        Error::Input(format!("the {} is damaged or not anechoic's: {cause}", self.noun))
    }

    /// The bytes of a file with `config` and tensors, each a name, a shape and as many values.
    pub fn write<'a>(
        self,
        config: &impl Serialize,
        tensors: impl IntoIterator<Item = (&'a str, Vec<usize>, &'a [f32])>,
    ) -> Vec<u8> {
        let config = serde_json::to_string(config).expect("a configuration is plain data");
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let tensors: BTreeMap<_, _> =
            tensors.into_iter().map(|(name, shape, values)| (name, (shape, bytes(values)))).collect();
        let checksum = checksum(&config, tensors.values().map(|(_, bytes)| bytes.as_slice()));
        let entries = [
            ("format", self.name.into()),
            ("version", self.version.to_string()),
            ("config", config),
            ("checksum", checksum),
        ];
        let views = tensors.iter().map(|(name, (shape, bytes))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytes).expect("each shape fits its values"))
        });
        let metadata = HashMap::from(entries.map(|(key, value)| (key.to_string(), value)));
        safetensors::serialize(views, Some(metadata)).expect("the tensors are valid")
    }

    /// Checks the format, the version and the checksum, and returns the configuration and the tensors.
    pub fn read<C: DeserializeOwned>(self, bytes: &[u8]) -> Result<(C, Stored<'_>)> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|cause| self.damaged(cause))?;
        let entry =
            |key: &str| header.metadata().as_ref().and_then(|entries| entries.get(key)).map_or("", String::as_str);
        if entry("format") != self.name {
            return Err(Error::Input(format!(
                "this is no {}: its format is {:?}, not {:?}",
                self.noun,
                entry("format"),
                self.name
            )));
        }
        if !entry("version").parse().is_ok_and(|version| (1..=self.version).contains(&version)) {
            let (noun, version, newest) = (self.noun, entry("version"), self.version);
            return Err(Error::Input(format!(
                "the {noun} has version {version:?}; this release reads up to version {newest}"
            )));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| self.damaged(cause))?;
        let sorted: BTreeMap<_, _> = tensors.iter().map(|(name, tensor)| (name, tensor.data())).collect();
        if !entry("checksum").is_empty() && entry("checksum") != checksum(entry("config"), sorted.into_values()) {
            return Err(self.damaged("its checksum is wrong"));
        }
        let config = serde_json::from_str(entry("config")).map_err(|cause| self.damaged(cause))?;
        Ok((config, Stored { format: self, tensors }))
    }
}

fn checksum<'a>(config: &str, tensors: impl Iterator<Item = &'a [u8]>) -> String {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(config.as_bytes());
    tensors.for_each(|bytes| hasher.update(bytes));
    format!("{:08x}", hasher.finalize())
}

/// The tensors of an opened file.
pub(crate) struct Stored<'a> {
    format: StoredFormat,
    tensors: SafeTensors<'a>,
}

impl Stored<'_> {
    /// The values of a half- or single-precision tensor, which must have this `shape` and be finite.
    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.tensors.tensor(name).map_err(|_| self.format.damaged(format!("{name} is missing")))?;
        if tensor.shape() != shape {
            return Err(self.format.damaged(format!("{name} has the shape {:?}, not {shape:?}", tensor.shape())));
        }
        let values: Vec<f32> = match tensor.dtype() {
            Dtype::F32 => tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            Dtype::F16 => {
                let bits: Vec<_> = tensor.data().as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes)).collect();
                bits.reinterpret_cast::<half::f16>().to_f32_vec()
            }
            other => return Err(self.format.damaged(format!("{name} holds {other:?}"))),
        };
        if values.iter().fold(false, |found, value| found | !value.is_finite()) {
            return Err(self.format.damaged(format!("{name} is not finite")));
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: StoredFormat = StoredFormat { name: "anechoic-test", version: 1, noun: "test model" };

    #[test]
    fn what_is_written_opens_and_damage_is_named() {
        let bytes = FIRST.write(&7, [("b", vec![1, 2], &[1.0, 2.0][..]), ("a", vec![0], &[][..])]);
        let (config, stored) = StoredFormat { version: 2, ..FIRST }.read::<u32>(&bytes).unwrap();
        assert_eq!((config, stored.values("b", &[1, 2]).unwrap()), (7, vec![1.0, 2.0]));
        assert!(stored.values("b", &[2]).is_err() && stored.values("c", &[2]).is_err());

        let refusal = |bytes: &[u8]| FIRST.read::<u32>(bytes).err().unwrap().to_string();
        let mut flipped = bytes.clone();
        *flipped.last_mut().unwrap() ^= 1;
        assert!(refusal(&flipped).contains("checksum"));
        assert!(refusal(&bytes[..bytes.len() - 1]).contains("damaged"));
        assert!(refusal(&StoredFormat { version: 2, ..FIRST }.write(&7, [])).contains("up to version 1"));
        assert!(refusal(&StoredFormat { name: "other", ..FIRST }.write(&7, [])).contains("is no test model"));
    }
}
