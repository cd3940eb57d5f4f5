//! Stock lines on which every voice is enrolled as well as on its own.
//!
//! Moving a clean model to a line is an approximation, whose error favours whoever happens to resemble it. A model that
//! was enrolled on a similar line has a short way to move, and shares the error with its background.

use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::Speech;
use super::line::{self, BANDS};
use crate::Audio;
use crate::features::mel::MelDesign;
use crate::features::{Analysis, scale_columns};
use crate::statistics::Matrix;

/// Speech over noise in a noisy line, in power averaged over the bands that pass. It is an SNR of about 15 dB.
const OVER_NOISE: f64 = 200.0;

#[derive(Clone, Copy)]
pub(super) struct Rehearsal {
    /// Whether only 300 to 3400 Hz pass.
    narrow: bool,
    /// Whether white noise is added.
    noisy: bool,
}

/// Databases depend on the order.
pub(super) const REHEARSALS: [Rehearsal; 3] = [
    Rehearsal { narrow: true, noisy: false },
    Rehearsal { narrow: false, noisy: true },
    Rehearsal { narrow: true, noisy: true },
];

/// Frames by bands of the power of white noise.
static WHITE: LazyLock<Matrix> = LazyLock::new(|| {
    let samples = Pcg64::seed_from_u64(0).random_iter::<f32>().take(80_000).map(|sample| sample - 0.5).collect();
    let analysis = Analysis::new(&Audio::mono(16_000, samples), &line::analysis()).expect("the settings are valid");
    line::powers(analysis.statics)
});

impl Rehearsal {
    /// What would have been heard of `speech` on this line.
    pub fn of(self, speech: &Speech) -> Speech {
        let response =
            |hertz: &f64| ((1.0 + (300.0 / hertz).powi(8)) * (1.0 + (hertz / 3400.0).powi(8))).recip() as f32;
        let edges = MelDesign::htk(BANDS, *line::SPAN.start(), *line::SPAN.end()).edges();
        let gains: Vec<_> =
            edges[1..=BANDS].iter().map(|centre| if self.narrow { response(centre) } else { 1.0 }).collect();
        let mut powers = line::powers(speech.frames.part(0..BANDS));
        scale_columns(&mut powers, &gains);
        if self.noisy {
            let (voice, white) = (powers.select(&speech.spoken).means_and_variances().0, WHITE.means_and_variances().0);
            let ratios: f64 = voice.iter().zip(white).map(|(voice, white)| voice / white).sum();
            let level = (ratios / f64::from(gains.iter().sum::<f32>()) / OVER_NOISE) as f32;
            let noise = WHITE.values().iter().cycle();
            powers.values_mut().iter_mut().zip(noise).for_each(|(power, noise)| *power += level * noise);
        }
        let (frames, spoken, noise) = line::listen(powers);
        Speech { recipe: speech.recipe.clone(), frames, spoken, noise: Some(noise), period: speech.period }
    }
}
