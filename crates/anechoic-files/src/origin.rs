//! Recordings that messages can name, whether they are files or not.

use std::path::Path;

use anechoic::{Audio, AudioSource, Source};

use crate::error::{Blame, Result};
use crate::read::Input;

/// Told what the user should know, a line at a time.
pub type Say<'a> = &'a (dyn Fn(&str) + Sync);

/// A [`Source`] with a name.
pub trait Origin: Source {
    /// What messages call it.
    fn name(&self) -> &Path;

    /// A clause that says what has been found wrong with it.
    fn damage(&self) -> Option<&str>;

    /// Says what has been found wrong with it, if anything.
    fn report_damage(&self, say: Say) {
        self.damage().inspect(|damage| say(&format!("{}: {damage}", self.name().display())));
    }

    /// Reads all that is left into memory, and says so if it is damaged.
    fn load(&mut self, say: Say) -> Result<Audio> {
        let audio = self.read_to_end().blame(self.name())?;
        self.report_damage(say);
        Ok(audio)
    }
}

impl Origin for Input {
    fn name(&self) -> &Path {
        Input::name(self)
    }

    fn damage(&self) -> Option<&str> {
        Input::damage(self)
    }
}

impl Origin for AudioSource<'_> {
    fn name(&self) -> &Path {
        Path::new("audio")
    }

    fn damage(&self) -> Option<&str> {
        None
    }
}
