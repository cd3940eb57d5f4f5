//! Convolution through the FFT.

use std::ops::Range;

use rayon::prelude::*;
use realfft::RealFftPlanner;

/// The samples `wanted` of the full convolution of `signal` and `filter`. Those past its end are zero.
pub fn convolve(signal: &[f32], filter: &[f32], wanted: Range<usize>) -> Vec<f32> {
    let mut output = vec![0.0; wanted.len()];
    let filter = &filter[..filter.len().min(wanted.end)];
    if filter.is_empty() || output.is_empty() {
        return output;
    }
    let history = filter.len() - 1;
    let size = (3 * filter.len()).max(2048).min(history + output.len() + 1).next_power_of_two();
    let mut planner = RealFftPlanner::<f32>::new();
    let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
    let mut padded: Vec<_> = filter.iter().map(|tap| tap / size as f32).collect();
    padded.resize(size, 0.0);
    let mut response = forward.make_output_vec();
    forward.process(&mut padded, &mut response).expect("the buffers have the plan's sizes");

    let buffers = || (forward.make_input_vec(), forward.make_output_vec());
    output.par_chunks_mut(size - history).enumerate().for_each_init(buffers, |(frame, cells), (block, output)| {
        let first = wanted.start + block * (size - history);
        let known = &signal[first.saturating_sub(history).min(signal.len())..(first + output.len()).min(signal.len())];
        frame.fill(0.0);
        frame[history.saturating_sub(first)..][..known.len()].copy_from_slice(known);
        forward.process(frame, cells).expect("the buffers have the plan's sizes");
        cells.iter_mut().zip(&response).for_each(|(cell, gain)| *cell *= gain);
        (cells[0].im, cells[size / 2].im) = (0.0, 0.0);
        inverse.process(cells, frame).expect("the buffers have the plan's sizes, and the end bins are real");
        output.copy_from_slice(&frame[history..][..output.len()]);
    });
    output
}
