//! KEMD a frame at a time, with no look-ahead: the smoother becomes a filter, and the M-step's sums forget.
//!
//! The speech's variance comes from the enhancer.

use super::kalman::{Kalman, Step};
use crate::dereverb::late::{self, LateReverb, Tail};
use crate::signal::Complex32;
use crate::signal::simd::{ComplexPack, Pack, Real, Simd, WithSimd, dispatch, vectorise};
use crate::{Error, Result};

const LANES: usize = f64::LANES;
/// Frames a tap that are heard before the first M-step.
const WARM_UP: usize = 2;
/// The sums' mean level is held under the recent peak, which falls by this many dB a second. Otherwise what was heard
/// before a fall in level would outweigh the present for long.
const RELEASE: f64 = 15.0;
/// No frame counts for more than this many of the sums' mean level. Otherwise a bang would become the noise and mute what
/// follows, and after a rise in level the filters would be fitted to a few frames.
const HEAVIEST: f64 = 10.0;
/// After this many frames in a row with this many times the mean power, the sound is a new one. EM then gets further
/// from a fresh start than from what it had.
const LASTING: usize = 12;
const RISE: f64 = 200.0;
/// A frame with a total power outside this range is not learned, and gives silence.
const USABLE: std::ops::Range<f32> = 1e-30..1e30;

/// The settings of a [`RecursiveKemd`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recursion {
    /// The length of each microphone's filter, in frames; at least 1.
    pub taps: usize,
    /// From this bin, rounded up to a multiple of 8, the filters have a third of the taps.
    pub short_from: usize,
    /// The weight of a frame over that of the next, from 0.5 to 1.
    pub forgetting: f64,
    /// The room that the enhancer assumes, with the hop.
    pub room: LateReverb,
}

impl Default for Recursion {
    /// The usual settings at a hop of 16 ms.
    fn default() -> Self {
        Self {
            taps: 12,
            short_from: usize::MAX,
            forgetting: 0.99,
            room: LateReverb { t60: 0.5, drr: None, hop: 0.016 },
        }
    }
}

/// What a [`RecursiveKemd`] makes of one frame.
#[derive(Clone, Copy, Debug)]
pub struct Filtered<'a> {
    /// The direct sound at the first microphone.
    pub speech: &'a [Complex32],
    /// What the first microphone would hear without the noise.
    pub reverberant: &'a [Complex32],
}

/// Estimates the speech in each frame in turn, at any level. It allocates nothing after construction.
pub struct RecursiveKemd {
    settings: Recursion,
    microphones: usize,
    bands: Box<dyn Kernel>,
    tail: Tail,
    /// The microphones' mean power in this frame, and its sum over the frames.
    power: Vec<f32>,
    energy: Vec<f32>,
    variance: Vec<f32>,
    /// The speech, and then the reverberant speech.
    results: Vec<Complex32>,
    levels: Levels,
}

/// Over all bins.
#[derive(Default)]
struct Levels {
    heard: usize,
    /// How many frames in a row have lain far above the mean.
    risen: usize,
    frames: f64,
    energy: f64,
    peak: f64,
}

impl RecursiveKemd {
    /// For frames of `bins` bins from `microphones`.
    ///
    /// # Errors
    /// If a count is 0, or the forgetting or the room is out of range.
    pub fn new(bins: usize, microphones: usize, settings: Recursion) -> Result<Self> {
        let Recursion { taps, forgetting, room, .. } = settings;
        if bins == 0 || microphones == 0 || taps == 0 {
            return Err(Error::Usage(format!(
                "KEMD cannot have {bins} bins, {microphones} microphones and {taps} taps"
            )));
        }
        if !(0.5..=1.0).contains(&forgetting) {
            return Err(Error::Usage(format!("the forgetting must be from 0.5 to 1, not {forgetting}")));
        }
        room.check_times()?;
        Ok(Self {
            settings,
            microphones,
            bands: dispatch(Shape { bins, microphones, settings }),
            tail: Tail::new(&room, bins),
            power: vec![0.0; bins],
            energy: vec![0.0; bins],
            variance: vec![0.0; bins],
            results: vec![Complex32::ZERO; 2 * bins],
            levels: Levels::default(),
        })
    }

    /// Takes the next `frame`, `[microphone][bin]`. One that is silent or not finite gives silence and changes nothing.
    ///
    /// # Panics
    /// If it has another size than was given at construction.
    pub fn process(&mut self, frame: &[Complex32]) -> Filtered<'_> {
        let (bins, share) = (self.power.len(), 1.0 / self.microphones as f32);
        assert_eq!(frame.len(), self.microphones * bins);
        self.power.fill(0.0);
        for row in frame.chunks_exact(bins) {
            self.power.iter_mut().zip(row).for_each(|(power, cell)| *power += share * cell.norm_sqr());
        }
        let total = self.power.iter().sum();
        if USABLE.contains(&total) {
            if self.levels.risen == LASTING {
                self.reset();
            }
            let step = self.levels.step(total.into(), &self.settings);
            self.enhance(step);
            self.bands.advance(frame, &self.variance, step, &mut self.results);
        } else {
            self.results.fill(Complex32::ZERO);
        }
        let (speech, reverberant) = self.results.split_at(bins);
        Filtered { speech, reverberant }
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        self.bands.reset();
        self.tail.reset();
        self.energy.fill(0.0);
        self.variance.fill(0.0);
        self.levels = Levels::default();
    }

    /// Sets the speech's variance to what the enhancer leaves of the power.
    fn enhance(&mut self, step: Step) {
        let (late, kept, share) = (self.tail.next(&self.power, None), step.kept as f32, step.frames.recip() as f32);
        for ((variance, energy), (&power, &late)) in
            self.variance.iter_mut().zip(&mut self.energy).zip(self.power.iter().zip(late))
        {
            *energy = (kept * *energy + step.weight as f32 * power).max(USABLE.start);
            *variance = late::gain(power, *variance, late, share * *energy).max(LateReverb::GAIN_FLOOR).powi(2) * power;
        }
    }
}

impl Levels {
    fn step(&mut self, power: f64, settings: &Recursion) -> Step {
        self.heard = self.heard.saturating_add(1);
        self.risen = if power * self.frames > RISE * self.energy { self.risen + 1 } else { 0 };
        let weight = if self.energy > 0.0 { (HEAVIEST * self.energy / self.frames / power).min(1.0) } else { 1.0 };
        let power = weight * power;
        self.peak = power.max(self.peak * 10f64.powf(-0.1 * RELEASE * settings.room.hop));
        let kept = settings.forgetting * (self.peak * self.frames / self.energy).min(1.0);
        (self.frames, self.energy) = (settings.forgetting * self.frames + 1.0, kept * self.energy + power);
        Step { kept, weight, frames: self.frames, learns: self.heard >= WARM_UP * settings.taps }
    }
}

/// Hides the instruction set that the state was made for.
trait Kernel: Send + Sync {
    fn advance(&mut self, frame: &[Complex32], variance: &[f32], step: Step, results: &mut [Complex32]);
    fn reset(&mut self);
}

struct Shape {
    bins: usize,
    microphones: usize,
    settings: Recursion,
}

impl WithSimd for Shape {
    type Output = Box<dyn Kernel>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { bins, microphones, settings: Recursion { taps, short_from, .. } } = self;
        let band = |first| Kalman::new(simd, microphones, if first < short_from { taps } else { taps.div_ceil(3) });
        let bands = (0..bins).step_by(LANES).map(band).collect();
        Box::new(Bands { simd, bands, heard: vec![ComplexPack::zero(simd); microphones] })
    }
}

struct Bands<S: Simd> {
    simd: S,
    bands: Vec<Kalman<S>>,
    heard: Vec<ComplexPack<S, f64>>,
}

impl<S: Simd> Kernel for Bands<S> {
    fn advance(&mut self, frame: &[Complex32], variance: &[f32], step: Step, results: &mut [Complex32]) {
        let (simd, bins) = (self.simd, variance.len());
        vectorise(
            simd,
            #[inline(always)]
            || {
                for (index, (band, narrow)) in self.bands.iter_mut().zip(variance.chunks(LANES)).enumerate() {
                    for (heard, row) in self.heard.iter_mut().zip(frame.chunks_exact(bins)) {
                        *heard = ComplexPack::load(simd, &row[index * LANES..]);
                    }
                    let mut variance = Pack::<S, f64>::zero(simd);
                    variance.lanes_mut().iter_mut().zip(narrow).for_each(|(wide, &narrow)| *wide = narrow.into());
                    let mut packs = band.advance(&self.heard, variance, step);
                    if !packs[1].norm_sqr().lanes().iter().all(|&power| power < f64::from(f32::MAX)) {
                        band.reset();
                        packs = [self.heard[0]; 2];
                    }
                    for (pack, row) in packs.iter().zip(results.chunks_exact_mut(bins)) {
                        pack.store(&mut row[index * LANES..]);
                    }
                }
            },
        );
    }

    fn reset(&mut self) {
        self.bands.iter_mut().for_each(Kalman::reset);
    }
}
