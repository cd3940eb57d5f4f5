//! `kemd`: the talker's signal, estimated by EM together with the room's filters.

mod stream;

use super::{DRR, SHORTER_FILTER, T60, VarianceSource, first_power, removed_parts};
use crate::dereverb::kemd::{Filter, Kemd, Variance, first_arrivals};
use crate::dereverb::late::bin_means;
use crate::restore::method::{Block, Blocking, Channels, Estimate, Processor, Setup};
use crate::restore::methods::learned::{self, MODEL};
use crate::restore::methods::recursive::{self, RECURSIVE, whole_or_streamed};
use crate::restore::{Kind, Method, Options, Parameter, Value};
use crate::signal::{Spectrogram, Stft, Window};
use crate::{Audio, Error, Result};

const TAPS: Parameter = Parameter::new(
    "taps",
    Kind::Integer(1, 64),
    "Length of the room's filter, in frames: 16 for one microphone, 12 for more or in a stream",
);
const ITERATIONS: Parameter = Parameter::new("iterations", Kind::Integer(1, 1000), "Rounds of EM").or("10");
const NOISE_START: Parameter = Parameter::new(
    "noise-start",
    Kind::Number(1e-6, 1000.0),
    "The noise's first estimate, over the input's power: twice the number of microphones",
);
const BANDWIDTH: Parameter = Parameter::new(
    "bandwidth",
    Kind::Number(0.0, 192_000.0),
    "Above this frequency, in Hz, the filter has a third of the taps",
)
.or("8000");
const FILTER: Parameter = Parameter::new(
    "filter",
    Kind::Choice(&["aligned", "equal"]),
    "The blind first filter: fitted to the microphones' delays and gains, or equal for all",
)
.or("aligned");
const RESPONSES: Parameter = Parameter::new(
    "responses",
    Kind::Recording,
    "The room's impulse responses, one channel a microphone: their first arrivals replace the blind first filter",
);
const ARRIVALS: Parameter =
    Parameter::new("arrivals", Kind::Number(0.0, 50.0), "How much of each response is used after its peak, in ms")
        .or("2.5");
const VARIANCE: Parameter = VarianceSource::PARAMETER.or("enhancer");
const FIXED_VARIANCE: Parameter =
    Parameter::new("fixed-variance", Kind::Flag, "Keep the first estimate of the speech's power throughout");
const FREE_GAIN: Parameter = Parameter::new(
    "free-gain",
    Kind::Flag,
    "Let each bin's gain and phase drift instead of holding them to the input's",
);
const WINDOW: Parameter = Parameter::new(
    "window",
    crate::restore::methods::WINDOW.kind,
    "Length of an STFT frame, in ms: 64 for one microphone, 32 for more or in a stream",
);
const OVERLAP: Parameter = Parameter::new(
    "overlap",
    Kind::Integer(2, 8),
    "STFT frames that cover each sample: 4 for one microphone, 2 for more or in a stream",
);
const MEMORY: Parameter = recursive::MEMORY.or("1.6");

/// With fewer frames a tap, the filter explains the speech itself.
const FRAMES_A_TAP: usize = 4;
/// The most that a cell of linked channels is raised.
const LARGEST_GAIN: f32 = 2.0;

pub(in crate::restore) const KEMD: Method = Method {
    name: "kemd",
    summary: "Kalman-EM: estimates the room's filters and the one talker behind them",
    parameters: &[
        TAPS,
        ITERATIONS,
        NOISE_START,
        FILTER,
        RESPONSES,
        ARRIVALS,
        VARIANCE,
        FIXED_VARIANCE,
        MODEL,
        T60,
        DRR,
        FREE_GAIN,
        WINDOW,
        OVERLAP,
        BANDWIDTH,
        RECURSIVE,
        MEMORY,
    ],
    reverb: Some(60.0),
    noise: Some(60.0),
    channels: Channels::Several,
    check: |options| known_filter(options, &stft(options, 16_000, true), 16_000).and_then(|_| learned::check(options)),
    build: |setup| whole_or_streamed(setup, Smoother::new, stream::build),
    stream: Some(stream::build),
};

/// A lone microphone gains much from longer frames at the same hop. Several gain nothing for twice the work, and a stream
/// cannot wait for them.
fn stft(options: &Options, rate: u32, long_frames: bool) -> Stft {
    let (window, overlap) = if long_frames { (64.0, 4) } else { (32.0, 2) };
    let overlap = options.optional_number(&OVERLAP).map_or(overlap, |overlap| overlap as usize);
    Stft::for_rate(
        rate,
        options.optional_number(&WINDOW).unwrap_or(window),
        overlap,
        if overlap == 2 { Window::SqrtHann } else { Window::Hann },
    )
}

/// The first bin with a shorter filter.
fn short_from(options: &Options, stft: &Stft, rate: u32) -> usize {
    (options.number(&BANDWIDTH) * stft.size() as f64 / f64::from(rate)) as usize
}

fn known_filter(options: &Options, stft: &Stft, rate: u32) -> Result<Option<Spectrogram>> {
    let Some(Value::Recording(responses)) = options.value(&RESPONSES) else { return Ok(None) };
    first_arrivals(&responses, options.number(&ARRIVALS) / 1000.0, stft, rate).map(Some)
}

struct Smoother {
    stft: Stft,
    kemd: Kemd<'static>,
    known_filter: Option<Spectrogram>,
    variance: VarianceSource,
    fixed_variance: bool,
    outputs: usize,
}

impl Smoother {
    fn new(setup: &Setup) -> Result<Self> {
        let Setup { options, rate, inputs, outputs, .. } = *setup;
        let stft = stft(options, rate, inputs == 1);
        let known_filter = known_filter(options, &stft, rate)?;
        if let Some(responses) = known_filter.as_ref().map(Spectrogram::channels).filter(|&count| count != inputs) {
            return Err(Error::Input(format!(
                "`responses` has {responses} channels, but {inputs} are restored together (dead and copied ones do not count)"
            )));
        }
        let kemd = Kemd {
            taps: options.optional_number(&TAPS).map_or(if inputs == 1 { 16 } else { 12 }, |taps| taps as usize),
            short_from: short_from(options, &stft, rate),
            iterations: options.integer(&ITERATIONS),
            // Each microphone adds as much trust in the input, so more of them need more noise for the same first step.
            noise_start: options.optional_number(&NOISE_START).unwrap_or(2.0 * inputs as f64),
            filter: if options.choice(&FILTER) == "equal" { Filter::Equal } else { Filter::Aligned },
            variance: Variance::Input,
            gain_cure: !options.flag(&FREE_GAIN),
        };
        let (variance, fixed_variance) = (VarianceSource::new(setup, &VARIANCE)?, options.flag(&FIXED_VARIANCE));
        Ok(Self { stft, kemd, known_filter, variance, fixed_variance, outputs })
    }

    /// The one channel of `estimate` as the output. The model has one source, so linked channels share its gains
    /// instead, which keeps every sound where it was.
    fn render(&self, estimate: &Spectrogram, heard: &Audio) -> Audio {
        if self.outputs == 1 {
            return self.stft.synthesise_like(estimate, heard);
        }
        let mut spectra = self.stft.analyse(heard);
        let (mut gains, before) = (estimate.power(), spectra.power());
        // The estimate has the first microphone's level in each bin, which need not be that of all together.
        let (first, all) = (bin_means(&first_power(heard, &self.stft)), bin_means(&before));
        for (gains, before) in gains.rows_mut().zip(before.rows()) {
            for (bin, gain) in gains.iter_mut().enumerate() {
                let expected = before[bin] * (first[bin] / all[bin]);
                *gain = if expected > 0.0 { (*gain / expected).sqrt().min(LARGEST_GAIN) } else { 1.0 };
            }
        }
        spectra.apply(&gains);
        self.stft.synthesise_like(&spectra, heard)
    }
}

impl Processor for Smoother {
    fn blocking(&self) -> Blocking {
        Blocking { length: 16.0, before: 0.5, after: 0.3, carries_state: false }
    }

    fn process(&mut self, block: &Block) -> Result<Estimate> {
        let heard = &block.audio;
        let taps = self.kemd.taps.min(self.stft.frames(heard.frames()) / FRAMES_A_TAP);
        if taps < self.kemd.taps.min(2) {
            let note = Some("there was too little sound to estimate the room, so that part is unchanged");
            return Ok(Estimate { note, ..Estimate::finished(heard.clone()) });
        }
        let given = match self.variance.estimate(heard, &self.stft)? {
            Some(given) => given,
            None => first_power(heard, &self.stft),
        };
        let variance = if self.fixed_variance { Variance::Fixed(&given) } else { Variance::Initial(&given) };
        let filter = self.known_filter.as_ref().map_or(self.kemd.filter, Filter::Known);

        let mut spectra = self.stft.analyse(heard);
        let fit = Kemd { taps, filter, variance, ..self.kemd }.apply(&mut spectra)?;
        let (denoised, speech) = (self.render(&fit.reverberate(&spectra), heard), self.render(&spectra, heard));
        let [noise, reverb] = removed_parts(heard, &denoised, &speech);
        let note = (taps < self.kemd.taps).then_some(SHORTER_FILTER);
        Ok(Estimate { speech, reverb, noise, note })
    }
}
