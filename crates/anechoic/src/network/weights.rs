//! The weights file: the network's sizes, and its tensors under PyTorch's names.

use serde::Deserialize;

use super::BINS;
use super::dense::Dense;
use super::features::Reach;
use crate::Result;
use crate::store::{Stored, StoredFormat};

const FORMAT: StoredFormat = StoredFormat { name: "anechoic-network", version: 1, noun: "speech model" };
/// No size, dilation or span may be larger.
const LARGEST: usize = 4096;

/// Every size of the network.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// From 0 Hz up: a number of positions, and the bins folded into each.
    pub bands: Vec<(usize, usize)>,
    pub channels: usize,
    /// Channels of each position that pass to and from the full-band stream.
    pub squeezed: usize,
    pub width: usize,
    pub hidden: usize,
    /// The dilations of the local blocks, in groups.
    pub local: Vec<Vec<usize>>,
    /// The dilations of each full-band stage's blocks.
    pub full: Vec<Vec<usize>>,
    /// Frames before and after each frame over which its level is taken.
    pub level_past: usize,
    pub level_future: usize,
    pub causal: bool,
}

impl Config {
    pub fn positions(&self) -> usize {
        self.bands.iter().map(|band| band.0).sum()
    }

    pub fn reach(&self) -> Reach {
        Reach { past: self.level_past, future: self.level_future }
    }

    /// Which of a convolution's `taps` sees the present frame.
    pub fn present_tap(&self, taps: usize) -> usize {
        if self.causal { taps - 1 } else { taps / 2 }
    }

    fn is_sound(&self) -> bool {
        let bands = self.bands.iter().flat_map(|&(positions, bins)| [positions, bins]);
        let dilations = self.local.iter().chain(&self.full).flatten().copied();
        let mut sizes = bands.chain(dilations).chain([self.channels, self.squeezed, self.width, self.hidden]);
        sizes.all(|size| (1..=LARGEST).contains(&size))
            && self.level_past.max(self.level_future) <= LARGEST
            && self.bands.iter().map(|(positions, bins)| positions * bins).sum::<usize>() == BINS
            && self.local.len() == self.full.len() + 1
    }
}

pub(super) struct Tensors<'a>(Stored<'a>);

impl<'a> Tensors<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<(Config, Self)> {
        let (config, stored) = FORMAT.read::<Config>(bytes)?;
        if !config.is_sound() {
            return Err(FORMAT.damaged("the sizes do not make a network"));
        }
        Ok((config, Self(stored)))
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.0.values(name, shape)
    }

    pub fn dense(&self, name: &str, inputs: usize, outputs: usize) -> Result<Dense> {
        let bias = self.values(&format!("{name}.bias"), &[outputs])?;
        Ok(Dense::new(&self.values(&format!("{name}.weight"), &[outputs, inputs])?, &bias, inputs, 1))
    }

    pub fn dense_without_bias(&self, name: &str, inputs: usize, outputs: usize) -> Result<Dense> {
        Ok(Dense::new(&self.values(&format!("{name}.weight"), &[outputs, inputs])?, &vec![0.0; outputs], inputs, 1))
    }

    /// `kernel` is the taps in time and in frequency, one of which is 1.
    pub fn convolution(&self, name: &str, channels: usize, kernel: [usize; 2]) -> Result<Dense> {
        let weights = self.values(&format!("{name}.weight"), &[channels, channels, kernel[0], kernel[1]])?;
        Ok(Dense::new(&weights, &self.values(&format!("{name}.bias"), &[channels])?, channels, kernel[0] * kernel[1]))
    }
}
