//! What restored audio promises, whatever the method. The promises about files are tested with `anechoic-files`.

mod channels;
#[path = "../common/mod.rs"]
mod common;
mod long_audio;
mod odd_input;
mod options;
mod samples;

use anechoic::Options;
use anechoic::restore::METHODS;

const RATE: u32 = 8000;

/// Each method's name and default options.
fn every_method() -> impl Iterator<Item = (&'static str, Options)> {
    METHODS.iter().map(|method| (method.name, common::method(method.name)))
}

/// A talker in a room with a little noise, as the microphone `place` hears them.
fn recording(talker: u64, place: u64, seconds: f64) -> Vec<f32> {
    let dry = common::voice(talker, RATE, seconds);
    common::sum(&common::in_room(&dry, place, RATE, 0.5), &common::noise(talker * 100 + place, dry.len(), 1e-3))
}

/// Interleaved `f64` samples, as a source and as a sink.
#[derive(Clone)]
struct Memory {
    format: anechoic::Format,
    samples: Vec<f64>,
    position: usize,
}

impl Memory {
    fn new(channels: &[Vec<f32>]) -> Self {
        let samples =
            (0..channels[0].len()).flat_map(|n| channels.iter().map(move |channel| f64::from(channel[n]))).collect();
        Self { format: anechoic::Format::new(RATE, channels.len()), samples, position: 0 }
    }

    /// The output, the residual and the report.
    fn restore(mut self, options: &Options) -> (Vec<f64>, Vec<f64>, anechoic::restore::Report) {
        use anechoic::restore::UNWATCHED;
        let (mut output, mut residual) = (Self::new(&[vec![]]), Self::new(&[vec![]]));
        let plan = anechoic::Restorer::new(options).unwrap().plan(&mut self, UNWATCHED).unwrap();
        let report = plan.run(&mut self, &mut output, Some(&mut residual), UNWATCHED).unwrap();
        (output.samples, residual.samples, report)
    }
}

impl anechoic::Source for Memory {
    fn format(&self) -> anechoic::Format {
        self.format
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> anechoic::Result<usize> {
        let count = (self.samples.len() - self.position).min(777 * self.format.channels);
        samples.extend(&self.samples[self.position..][..count]);
        self.position += count;
        Ok(count / self.format.channels)
    }

    fn rewind(&mut self) -> anechoic::Result<()> {
        self.position = 0;
        Ok(())
    }
}

impl anechoic::Sink for Memory {
    fn write(&mut self, samples: &[f64]) -> anechoic::Result<()> {
        self.samples.extend(samples);
        Ok(())
    }
}
