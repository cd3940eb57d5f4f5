//! Sample-rate conversion, for measurement and simulation. Restoration works at the file's own rate.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use crate::{Error, Result};

/// Converts one channel from the rate `from` to the rate `to`, with no delay.
pub fn resample(samples: &[f32], from: u32, to: u32) -> Result<Vec<f32>> {
    if from == to || samples.is_empty() {
        return Ok(samples.to_vec());
    }
    let failed = |cause: &dyn std::error::Error| Error::Input(format!("cannot resample {from} to {to} Hz: {cause}"));
    // An even number of samples a chunk at both rates makes the delay, which is then removed, a whole number.
    let period = (1..=from).find(|&n| u64::from(n) * u64::from(to) % u64::from(from) == 0).unwrap_or(1) as usize;
    let chunk = (from as usize / 16).next_multiple_of(2 * period);
    let window = WindowFunction::BlackmanHarris2;
    let mut resampler = Fft::<f32>::new_custom(from as usize, to as usize, chunk, 1, 1, window, FixedSync::Both)
        .map_err(|cause| failed(&cause))?;
    let input = InterleavedSlice::new(samples, 1, samples.len()).map_err(|cause| failed(&cause))?;
    let mut output = resampler.process_all(&input, samples.len(), None).map_err(|cause| failed(&cause))?.take_data();
    output.resize((samples.len() as u64 * u64::from(to)).div_ceil(u64::from(from)) as usize, 0.0);
    Ok(output)
}
