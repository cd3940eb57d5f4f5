//! From recordings to an affine map.

use super::transform::RIDGE;
use super::{AffineMap, Form, Transform};
use crate::features::activity::quantile;
use crate::features::{Analysis, Lifter, Settings};
use crate::statistics::Matrix;
use crate::{Audio, Error, Result};

/// The most seconds by which the recordings of a pair may be out of step.
const MOST_DELAY: f64 = 2.0;
/// The least correlation between the loudness contours of a pair.
const LEAST_CORRELATION: f64 = 0.6;

/// Frames of speech from a clean and from a degraded environment.
#[derive(Clone, Debug)]
pub struct Training {
    settings: Settings,
    clean: Vec<Matrix>,
    degraded: Vec<Matrix>,
    paired: bool,
}

/// A map, and how it came about.
#[derive(Clone, Debug)]
pub struct Trained {
    /// It takes degraded features to clean ones.
    pub map: AffineMap,
    /// Its form, which is z-score if unpaired recordings made the one that was asked for collapse.
    pub form: Form,
    /// The degraded frames that it was fitted to.
    pub frames: usize,
    /// For pairs, the RMS distance between partners before and after the map.
    pub distances: Option<[f64; 2]>,
}

impl Training {
    /// Starts with no recordings. The `settings` are completed by [`Settings::for_recognition`].
    ///
    /// # Errors
    /// If they are wrong, or ask for deltas, which are taken after the map.
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.deltas.is_some_and(|deltas| deltas > 0) {
            return Err(Error::Usage("a map is trained without deltas; ask for them when it is applied".into()));
        }
        if settings.lifter == Some(Lifter::InverseDeviation) {
            return Err(Error::Usage("a map does not go with the inverse-deviation lifter; use cmvn".into()));
        }
        let settings = Settings { deltas: None, ..settings.clone() }.for_recognition();
        settings.check()?;
        Ok(Self { settings, clean: Vec::new(), degraded: Vec::new(), paired: true })
    }

    /// Adds the same speech as both environments have it. A delay of up to two seconds is removed, to the nearest hop.
    ///
    /// # Errors
    /// If their loudness does not rise and fall together.
    pub fn add_pair(&mut self, clean: &Audio, degraded: &Audio) -> Result<()> {
        let (clean, degraded) = (Analysis::new(clean, &self.settings)?, Analysis::new(degraded, &self.settings)?);
        let (speech, degraded_speech) = (clean.speech(), degraded.speech());
        if !speech.contains(&true) {
            return Ok(());
        }
        let delay = delay(&clean.energies, &degraded.energies, (MOST_DELAY / clean.period()) as isize)?;
        let (clean, degraded) = (clean.finish(&speech, None)?, degraded.finish(&degraded_speech, None)?);
        let partner =
            |frame: usize| frame.checked_add_signed(delay).filter(|&at| speech[frame] && at < degraded.rows());
        let pairs: Vec<_> = (0..clean.rows()).filter_map(|frame| Some((frame, partner(frame)?))).collect();
        self.clean.push(Matrix::from_rows(clean.columns(), pairs.iter().map(|pair| clean.row(pair.0))));
        self.degraded.push(Matrix::from_rows(clean.columns(), pairs.iter().map(|pair| degraded.row(pair.1))));
        Ok(())
    }

    /// Adds clean speech that has no partner, after which nothing counts as paired.
    pub fn add_clean(&mut self, audio: &Audio) -> Result<()> {
        let frames = self.unpaired(audio)?;
        self.clean.push(frames);
        Ok(())
    }

    /// Adds degraded speech that has no partner, after which nothing counts as paired.
    pub fn add_degraded(&mut self, audio: &Audio) -> Result<()> {
        let frames = self.unpaired(audio)?;
        self.degraded.push(frames);
        Ok(())
    }

    fn unpaired(&mut self, audio: &Audio) -> Result<Matrix> {
        let analysis = Analysis::new(audio, &self.settings)?;
        let speech = analysis.speech();
        self.paired = false;
        Ok(analysis.finish(&speech, None)?.select(&speech))
    }

    /// Fits the map. Without a `form` it is full for pairs and z-score otherwise.
    ///
    /// # Errors
    /// If there is too little speech.
    pub fn fit(&self, form: Option<Form>) -> Result<Trained> {
        let (Some(from), Some(to)) = (Matrix::stack(&self.degraded), Matrix::stack(&self.clean)) else {
            return Err(Error::Input("a map needs both clean and degraded speech".into()));
        };
        let form = form.unwrap_or(if self.paired { Form::Full } else { Form::ZScore });
        let (transform, form) = match self.paired {
            true => (Transform::fit(&from, &to, form, RIDGE)?, form),
            false => Transform::fit_unpaired(&from, &to, form)?,
        };
        let distance = |frames: &Matrix| {
            let squares = frames.values().iter().zip(to.values()).map(|(a, b)| f64::from(a - b).powi(2));
            (squares.sum::<f64>() / to.rows() as f64).sqrt()
        };
        let distances = if self.paired { Some([distance(&from), distance(&transform.apply(&from)?)]) } else { None };
        let map = AffineMap { settings: self.settings.clone(), transform };
        Ok(Trained { map, form, frames: from.rows(), distances })
    }
}

/// The frames, at most `most`, by which the energies of `late` follow those of `early`.
fn delay(early: &[f32], late: &[f32], most: isize) -> Result<isize> {
    let contour = |energies: &[f32]| {
        let floor = (1e-3 * quantile(energies, 0.98)).max(f32::MIN_POSITIVE);
        energies.iter().map(|energy| f64::from(energy + floor).ln()).collect::<Vec<_>>()
    };
    let (early, late) = (contour(early), contour(late));
    let at = |delay: isize| {
        let (a, b) = (early.get((-delay).max(0) as usize..)?, late.get(delay.max(0) as usize..)?);
        let overlap = a.len().min(b.len());
        (2 * overlap > early.len().min(late.len())).then(|| (delay, correlation(&a[..overlap], &b[..overlap])))
    };
    match (-most..=most).filter_map(at).max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((delay, correlation)) if correlation >= LEAST_CORRELATION => Ok(delay),
        _ => Err(Error::Input(format!("the pair is not the same speech, or is over {MOST_DELAY} s out of step"))),
    }
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (a_mean, b_mean, mut aa, mut bb, mut ab) = (mean(a), mean(b), 1e-9, 1e-9, 0.0);
    for (a, b) in a.iter().zip(b).map(|(a, b)| (a - a_mean, b - b_mean)) {
        (aa, bb, ab) = (aa + a * a, bb + b * b, ab + a * b);
    }
    ab / (aa * bb).sqrt()
}
