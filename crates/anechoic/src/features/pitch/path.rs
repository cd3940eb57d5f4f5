//! The Viterbi path through each frame's candidates and "unvoiced".

use super::Pitch;
use super::yin::{CANDIDATES, Candidate};

/// The last state of a frame.
const UNVOICED: usize = CANDIDATES;
/// Costs of changes are in seconds of full aperiodicity, so that the path does not depend on the hop.
const OCTAVE_JUMP: f32 = 0.008;
const VOICING_CHANGE: f32 = 0.003;

/// The track of least cost, where an unvoiced frame costs as much as an aperiodicity of `unvoiced`.
pub(super) fn cheapest(frames: &[[Candidate; CANDIDATES]], unvoiced: f32, hop_seconds: f32) -> Vec<Pitch> {
    let mut totals = [0.0f32; UNVOICED + 1];
    let mut origins = Vec::with_capacity(frames.len());
    for (index, now) in frames.iter().enumerate() {
        let before = &frames[index.saturating_sub(1)];
        let change = |from: usize, to: usize| match (before.get(from), now.get(to)) {
            (Some(from), Some(to)) => OCTAVE_JUMP * (from.octave - to.octave).abs(),
            (None, None) => 0.0,
            _ => VOICING_CHANGE,
        };
        let arrivals: [_; UNVOICED + 1] = std::array::from_fn(|to| {
            let (from, total) = least(std::array::from_fn(|from| totals[from] + change(from, to)));
            (from as u8, total + hop_seconds * now.get(to).map_or(unvoiced, |candidate| candidate.cost))
        });
        origins.push(arrivals.map(|(from, _)| from));
        totals = arrivals.map(|(_, total)| total - arrivals[UNVOICED].1);
    }

    let mut state = least(totals).0;
    let mut track = Vec::with_capacity(frames.len());
    for (frame, origins) in frames.iter().zip(&origins).rev() {
        let chosen = frame.get(state);
        let periodicity = 1.0 - chosen.unwrap_or(&frame[0]).aperiodicity;
        track.push(Pitch { hertz: chosen.map(|candidate| candidate.octave.exp2()), periodicity });
        state = origins[state].into();
    }
    track.reverse();
    track
}

/// The place and the value of the smallest total.
fn least(totals: [f32; UNVOICED + 1]) -> (usize, f32) {
    totals
        .into_iter()
        .enumerate()
        .fold((UNVOICED, f32::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}
