//! Restoring audio as it arrives.

mod blocks;
mod engine;

pub(super) use blocks::Streamed;
use engine::Engine;

use super::method::{Kept, Setup};
use super::options::{ARRAY, CHANNELS, NOISE, REVERB};
use super::{METHODS, Method, Options, Value};
use crate::{Error, Format, Result};

/// Restores audio as it arrives, with a fixed delay.
///
/// Chunks may have any length, and the output does not depend on how the input is cut. After [`new`](Self::new) no
/// successful call allocates, locks or starts a thread.
///
/// ```
/// use anechoic::{Options, Stream};
///
/// let mut stream = Stream::new(48_000, 1, &Options::default())?;
/// let (heard, mut restored) = ([0.0; 480], [0.0; 480]);
/// stream.process(&heard, &mut restored)?;
/// stream.set_noise(12.0)?;
/// let mut tail = vec![0.0; stream.latency()];
/// stream.flush(&mut tail)?;
/// # Ok::<(), anechoic::Error>(())
/// ```
pub struct Stream {
    method: &'static Method,
    engine: Engine,
}

impl Stream {
    /// The method of a stream whose options name none.
    pub const DEFAULT_METHOD: &str = "live";

    /// A stream of `channels` interleaved channels. They share their gains or, with the option `array`, are merged.
    ///
    /// # Errors
    /// If the method cannot stream, an option does not suit it, or the rate or the channels are past a limit.
    pub fn new(rate: u32, channels: usize, options: &Options) -> Result<Self> {
        Format::new(rate, channels).check()?;
        let method = options.method_or(Self::DEFAULT_METHOD)?;
        let Some(build) = method.stream else {
            let able: Vec<_> = METHODS.iter().filter(|method| method.streams()).map(|method| method.name).collect();
            let able = able.join(", ");
            return Err(Error::Usage(format!("{} needs the whole recording; these can stream: {able}", method.name)));
        };
        if !matches!(options.choice(&CHANNELS), "auto" | "linked") {
            return Err(Error::Usage("the channels of a stream are linked; give each separate track its own".into()));
        }
        (method.check)(options)?;
        let outputs = if options.flag(&ARRAY) { 1 } else { channels };
        let setup = Setup { options, rate, inputs: channels, outputs, kept: Kept::new(method, options) };
        Ok(Self { method, engine: Engine::new(build(&setup)?, &setup) })
    }

    /// The method that runs.
    pub fn method(&self) -> &'static Method {
        self.method
    }

    /// The frames by which the output lags the input. It never changes.
    pub fn latency(&self) -> usize {
        self.engine.latency()
    }

    /// Channels in the input.
    pub fn inputs(&self) -> usize {
        self.engine.inputs()
    }

    /// Channels in the output.
    pub fn outputs(&self) -> usize {
        self.engine.outputs()
    }

    /// Takes the next interleaved frames, and fills `output` with as many. Samples that are not finite count as zero.
    ///
    /// # Errors
    /// Unless both buffers hold the same whole number of frames. The stream is then as it was.
    pub fn process(&mut self, input: &[f32], output: &mut [f32]) -> Result<()> {
        if !input.len().is_multiple_of(self.inputs()) {
            let (samples, channels) = (input.len(), self.inputs());
            return Err(Error::Usage(format!("{samples} samples are not whole frames of {channels} channels")));
        }
        self.check_holds(output, input.len() / self.inputs())?;
        self.engine.process(input, output);
        Ok(())
    }

    /// Ends the audio: fills `output` with its last [`latency`](Self::latency) frames, and resets.
    ///
    /// # Errors
    /// Unless `output` holds just that many frames.
    pub fn flush(&mut self, output: &mut [f32]) -> Result<()> {
        self.check_holds(output, self.latency())?;
        self.engine.process(&[], output);
        self.reset();
        Ok(())
    }

    /// Forgets all that was heard. The strengths stay.
    pub fn reset(&mut self) {
        self.engine.reset();
    }

    /// Sets the most reverberation to remove, in dB. The change fades in over one hop.
    pub fn set_reverb(&mut self, decibels: f64) -> Result<()> {
        REVERB.accept(&Value::Number(decibels))?;
        self.engine.kept.reverb = Kept::share(self.method.reverb, Some(decibels));
        Ok(())
    }

    /// Sets the most noise to remove, in dB. The change fades in over one hop.
    pub fn set_noise(&mut self, decibels: f64) -> Result<()> {
        NOISE.accept(&Value::Number(decibels))?;
        self.engine.kept.noise = Kept::share(self.method.noise, Some(decibels));
        Ok(())
    }

    fn check_holds(&self, output: &[f32], frames: usize) -> Result<()> {
        let (given, needed) = (output.len(), frames * self.outputs());
        if given != needed {
            return Err(Error::Usage(format!("the output has room for {given} samples; it must hold {needed}")));
        }
        Ok(())
    }
}
