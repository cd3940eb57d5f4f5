//! Restoring a recording or a [`Stream`]: the methods, their options, and all that is done around them.
//!
//! A [`Restorer`] first surveys a [`Source`] and makes a [`Plan`], which says how the channels will be treated. Running
//! the plan reads the source again, block by block, and writes to a [`Sink`](crate::Sink). Work is spread over the
//! current rayon pool; the result does not depend on its size.

mod channels;
mod limiter;
mod method;
mod methods;
mod options;
mod parameter;
mod schedule;
mod stream;
mod survey;
mod track;

use std::ops::ControlFlow;

pub use channels::{Layout, Role};
pub use method::Method;
pub use methods::METHODS;
pub use options::Options;
pub use parameter::{Kind, Parameter, Value};
pub use schedule::{Plan, Report};
pub use stream::Stream;
pub use survey::{ChannelSurvey, Survey};

use crate::{Audio, AudioSource, Result, Source};

/// Told now and then how many frames are done; breaks to stop the work with [`Interrupted`](crate::Error::Interrupted).
pub type Progress<'a> = &'a (dyn Fn(u64) -> ControlFlow<()> + Sync);

/// A [`Progress`] that never stops the work.
pub const UNWATCHED: Progress<'static> = &|_| ControlFlow::Continue(());

/// Checked options, ready to restore any number of recordings.
#[derive(Clone)]
pub struct Restorer {
    method: &'static Method,
    options: Options,
}

impl Restorer {
    /// The method of options that name none.
    pub const DEFAULT_METHOD: &str = "auto";

    /// Checks that every option applies to the chosen method, and that any model among them can be read.
    pub fn new(options: &Options) -> Result<Self> {
        let method = options.method_or(Self::DEFAULT_METHOD)?;
        (method.check)(options)?;
        Ok(Self { method, options: options.clone() })
    }

    /// The method that will run.
    pub fn method(&self) -> &'static Method {
        self.method
    }

    /// Surveys `source` from where it stands, and rewinds it.
    pub fn plan(&self, source: &mut dyn Source, progress: Progress) -> Result<Plan> {
        let survey = Survey::of(source, progress)?;
        source.rewind()?;
        let mut plan = Plan::new(self.method, &self.options, survey)?;
        plan.search_for_speech(source, progress)?;
        Ok(plan)
    }
}

/// Restores audio held in memory.
pub fn restore(audio: &Audio, options: &Options) -> Result<Audio> {
    let mut source = AudioSource::new(audio);
    let plan = Restorer::new(options)?.plan(&mut source, UNWATCHED)?;
    let mut restored = Audio::silence(audio.rate(), plan.format().channels, 0);
    plan.run(&mut source, &mut restored, None, UNWATCHED)?;
    Ok(restored)
}
