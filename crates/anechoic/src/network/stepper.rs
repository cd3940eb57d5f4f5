//! A causal network, one frame at a time.

use std::sync::Arc;

use super::features::StreamFeatures;
use super::layers::{FullStage, Memory};
use super::{BINS, Flags, Network};
use crate::signal::Complex32;
use crate::{Error, Result};

/// One frame of a [`Prediction`](super::Prediction).
#[derive(Clone, Debug)]
pub struct FramePrediction {
    /// Takes the filtered spectrum to the direct sound.
    pub dry: [f32; BINS],
    /// Takes the heard spectrum to the reverberant speech without the noise.
    pub wet: [f32; BINS],
    /// What the frame holds.
    pub flags: Flags,
}

/// Gives what [`Network::predict`] would for each frame in turn. It allocates nothing after construction.
pub struct Stepper {
    network: Arc<Network>,
    features: StreamFeatures,
    /// One a block, grouped as the network's blocks are.
    local_memories: Vec<Vec<Memory>>,
    full_memories: Vec<Vec<Memory>>,
    local: Vec<f32>,
    full: Vec<f32>,
    spare: Vec<f32>,
}

impl Stepper {
    /// # Errors
    /// If the network looks ahead.
    pub fn new(network: Arc<Network>) -> Result<Self> {
        if !network.config.causal || network.config.level_future > 0 {
            return Err(Error::Input("the speech model looks ahead; a stream needs one trained with --causal".into()));
        }
        let width = network.position.len();
        let local = network.local.iter().map(|group| group.iter().map(|block| block.memory(width)).collect());
        Ok(Self {
            features: StreamFeatures::new(network.config.reach()),
            local_memories: local.collect(),
            full_memories: network.full.iter().map(FullStage::memories).collect(),
            local: vec![0.0; width],
            full: vec![0.0; network.config.width],
            spare: vec![0.0; network.full.first().map_or(0, FullStage::spare)],
            network,
        })
    }

    /// Forgets the frames so far.
    pub fn reset(&mut self) {
        self.features.clear();
        self.local_memories.iter_mut().chain(&mut self.full_memories).flatten().for_each(Memory::clear);
    }

    /// Takes the next frame of what a microphone `heard`, and the same after a linear filter.
    pub fn next(&mut self, heard: &[Complex32], filtered: &[Complex32]) -> FramePrediction {
        let Self { network, local, full, spare, .. } = self;
        network.embed(&self.features.next(heard, filtered), local);
        full.fill(0.0);
        for (index, (group, memories)) in network.local.iter().zip(&mut self.local_memories).enumerate() {
            group.iter().zip(memories).for_each(|(block, memory)| block.step(memory, local));
            if let Some(stage) = network.full.get(index) {
                stage.step(&mut self.full_memories[index], spare, local, full);
            }
        }
        let mut prediction = FramePrediction { dry: [0.0; BINS], wet: [0.0; BINS], flags: network.frame_flags(full) };
        network.gains(local, &mut prediction.dry, &mut prediction.wet);
        prediction
    }
}
