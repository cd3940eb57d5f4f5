//! The learned speech model: for each STFT cell, the gains that take what was heard to the speech in it.
//!
//! A local stream holds a few channels at each of 32 frequency positions, and a full-band stream one vector a frame.
//! All sizes come from the weights file, which `training/` writes.

mod dense;
mod features;
mod layers;
mod stepper;
mod weights;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::signal::math::{exp, ln, sigmoid};
use crate::signal::simd::autovectorise;
use crate::signal::{Grid, Spectrogram, Stft, Window};
use crate::{Error, Result};
use dense::{Dense, Store};
use features::{COMPRESSION, Cells, FEATURES, Features};
use layers::{Frames, FullStage, LocalBlock, normalise};
pub use stepper::{FramePrediction, Stepper};
use weights::{Config, Tensors};

/// The network sees this many bins, which reach to 8 kHz.
pub const BINS: usize = 256;
/// Frames that one thread takes at a time.
const FRAMES_A_TASK: usize = 32;

static OFFLINE: &[u8] = include_bytes!("offline.safetensors");
static CAUSAL: &[u8] = include_bytes!("live.safetensors");

/// The probabilities of a few facts about one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flags {
    /// Someone is talking.
    pub speech: f32,
    /// Music is playing.
    pub music: f32,
    /// There is nothing to remove.
    pub clean: f32,
    /// The speech is reverberant.
    pub room: f32,
}

/// What the network makes of a recording. The grids hold amplitude gains for [`BINS`] bins.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// Takes the filtered spectra to the direct sound.
    pub dry: Grid,
    /// Takes the heard spectra to the reverberant speech without the noise.
    pub wet: Grid,
    /// One entry a frame.
    pub flags: Vec<Flags>,
}

/// Neighbouring positions that each fold the same number of bins.
struct Fold {
    positions: usize,
    bins: usize,
    stem: Dense,
    head: Dense,
}

/// A network with its weights, which threads can share.
pub struct Network {
    config: Config,
    folds: Vec<Fold>,
    /// `[position][channel]`, added to every frame.
    position: Vec<f32>,
    /// A full-band stage stands between each two groups of local blocks.
    local: Vec<Vec<LocalBlock>>,
    full: Vec<FullStage>,
    flags: Dense,
}

impl Network {
    /// The network of `auto`.
    pub fn embedded() -> Arc<Self> {
        static NETWORK: OnceLock<Arc<Network>> = OnceLock::new();
        NETWORK.get_or_init(|| Self::shipped(OFFLINE)).clone()
    }

    /// The network of `live`, which looks only back.
    pub fn embedded_causal() -> Arc<Self> {
        static NETWORK: OnceLock<Arc<Network>> = OnceLock::new();
        NETWORK.get_or_init(|| Self::shipped(CAUSAL)).clone()
    }

    /// The CRC-32 of both embedded networks' weights, which tells one training's results from another's.
    pub fn embedded_checksum() -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(OFFLINE);
        hasher.update(CAUSAL);
        hasher.finalize()
    }

    fn shipped(bytes: &[u8]) -> Arc<Self> {
        Arc::new(Self::from_bytes(bytes).expect("the embedded weights are tested"))
    }

    /// Reads the contents of a weights file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (config, tensors) = Tensors::read(bytes)?;
        let fold = |(index, &(positions, bins)): (usize, &(usize, usize))| {
            let stem = tensors.dense_without_bias(&format!("stems.{index}"), bins * FEATURES, config.channels)?;
            Ok(Fold {
                positions,
                bins,
                stem,
                head: tensors.dense(&format!("heads.{index}"), config.channels, 2 * bins)?,
            })
        };
        let group = |(group, dilations): (usize, &Vec<usize>)| {
            let block =
                |(index, &dilation)| LocalBlock::read(&tensors, &format!("local.{group}.{index}"), &config, dilation);
            dilations.iter().enumerate().map(block).collect()
        };
        let stage = |(index, dilations): (usize, &Vec<usize>)| {
            FullStage::read(&tensors, &format!("full.{index}"), &config, dilations)
        };
        Ok(Self {
            folds: config.bands.iter().enumerate().map(fold).collect::<Result<_>>()?,
            position: tensors.values("position", &[config.positions(), config.channels])?,
            local: config.local.iter().enumerate().map(group).collect::<Result<_>>()?,
            full: config.full.iter().enumerate().map(stage).collect::<Result<_>>()?,
            flags: tensors.dense("flags", config.width, 4)?,
            config,
        })
    }

    /// The transform whose spectra the network takes.
    pub fn stft(rate: u32) -> Stft {
        Stft::for_rate(rate, 32.0, 2, Window::SqrtHann)
    }

    /// Runs on the first channel of what a microphone `heard`, and of the same after a linear filter such as WPE.
    /// With no such filter, pass the same spectra twice. The result does not depend on their level.
    pub fn predict(&self, heard: &Spectrogram, filtered: &Spectrogram) -> Result<Prediction> {
        if (heard.frames(), heard.bins()) != (filtered.frames(), filtered.bins()) {
            return Err(Error::Input("the heard and the filtered spectra differ in shape".into()));
        }
        let (features, width) = (Features::new(heard, filtered, self.config.reach()), self.position.len());
        let mut local = Frames::zeros(heard.frames(), width);
        local.tasks().for_each(|(first, rows)| {
            let rows = (first..).zip(rows.chunks_exact_mut(width));
            rows.for_each(|(frame, row)| self.embed(&features.of_frame(frame), row));
        });
        drop(features);
        let mut spare = Frames::zeros(heard.frames(), width);
        let mut full = Frames::zeros(heard.frames(), self.config.width);
        for (index, group) in self.local.iter().enumerate() {
            for block in group {
                block.run(&local, &mut spare);
                std::mem::swap(&mut local, &mut spare);
            }
            if let Some(stage) = self.full.get(index) {
                stage.run(&mut local, &mut full);
            }
        }
        let (mut dry, mut wet) = (Grid::filled(local.count(), BINS, 0.0), Grid::filled(local.count(), BINS, 0.0));
        let rows = dry.values_mut().par_chunks_exact_mut(BINS).zip(wet.values_mut().par_chunks_exact_mut(BINS));
        let rows = rows.enumerate().with_min_len(FRAMES_A_TASK);
        rows.for_each(|(frame, (dry, wet))| self.gains(local.row(frame), dry, wet));
        let flags = full.values_mut().chunks_exact_mut(self.config.width).map(|row| self.frame_flags(row)).collect();
        Ok(Prediction { dry, wet, flags })
    }

    /// Sets a `row` of the local stream from its frame's features.
    fn embed(&self, cells: &Cells, mut row: &mut [f32]) {
        let mut cells = cells.as_flattened();
        row.copy_from_slice(&self.position);
        for fold in &self.folds {
            let own;
            (own, row) = row.split_at_mut(fold.positions * self.config.channels);
            fold.stem.apply(&[cells], own, Store::Add);
            cells = &cells[fold.positions * fold.bins * FEATURES..];
        }
    }

    /// Sets one frame's gains from its last `row` of the local stream.
    fn gains(&self, mut row: &[f32], dry: &mut [f32], wet: &mut [f32]) {
        let (mut logits, mut bin) = ([0.0; 2 * BINS], 0);
        for fold in &self.folds {
            let logits = &mut logits[..2 * fold.positions * fold.bins];
            fold.head.apply(&[row], logits, Store::Set);
            row = &row[fold.positions * self.config.channels..];
            for position in logits.chunks_exact(2 * fold.bins) {
                dry[bin..][..fold.bins].copy_from_slice(&position[..fold.bins]);
                wet[bin..][..fold.bins].copy_from_slice(&position[fold.bins..]);
                bin += fold.bins;
            }
        }
        logits_to_gains(dry);
        logits_to_gains(wet);
    }

    /// One frame's flags, from its last `row` of the full-band stream.
    fn frame_flags(&self, row: &mut [f32]) -> Flags {
        let mut logits = [0.0; 4];
        normalise(row, self.config.width);
        self.flags.apply(&[row], &mut logits, Store::Set);
        let [speech, music, clean, room] = logits.map(sigmoid);
        Flags { speech, music, clean, room }
    }
}

/// The compressed gain rises to 1.3, and rests at exactly 1 on the way so that clean speech can pass untouched.
fn logits_to_gains(values: &mut [f32]) {
    autovectorise(
        #[inline(always)]
        || {
            for value in values {
                let rising = 1.4 * sigmoid(*value);
                let compressed = rising.clamp(1e-4, 1.0) + (rising - 1.1).max(0.0);
                *value = exp(ln(compressed) / COMPRESSION);
            }
        },
    );
}
