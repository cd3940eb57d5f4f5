//! An analysis in plain words.

use super::Analysis;
use crate::restore::Role;

/// The phrase of the first of `steps` whose limit is above `value`, or else `last`.
fn grade(value: f64, steps: &[(f64, &'static str)], last: &'static str) -> &'static str {
    steps.iter().find(|(limit, _)| value < *limit).map_or(last, |(_, phrase)| phrase)
}

impl Analysis {
    /// Each topic with what was found about it, for people to read.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let mut findings = vec![
            ("speech", self.speech()),
            ("room", self.room()),
            ("noise", self.noise()),
            ("bandwidth", self.bandwidth()),
            ("loudness", self.level()),
            ("clipping", self.clipping()),
        ];
        if self.roles.len() > 1 {
            findings.push(("channels", self.channels()));
        }
        if self.damaged_samples > 0 {
            findings.push(("damage", format!("{} samples are not usable numbers", self.damaged_samples)));
        }
        findings
    }

    /// Why a figure is missing: for want of sound, for want of speech, or else for the reason given.
    fn unknown(&self, otherwise: &str) -> String {
        let cause = match self.acoustics.speech_share {
            _ if self.peak_db.is_none() => "the recording is silent",
            None => "there is too little sound",
            Some(0.0) => "there is no speech to go by",
            Some(_) => otherwise,
        };
        format!("unknown: {cause}")
    }

    fn speech(&self) -> String {
        match self.acoustics.speech_share {
            None => self.unknown(""),
            Some(0.0) => "none was found".into(),
            Some(share) => format!("{:.0}% of the time", (100.0 * share).max(1.0)),
        }
    }

    fn room(&self) -> String {
        let Some(t60) = self.acoustics.t60 else { return self.unknown("too few words die away above the noise") };
        let steps = [(0.3, "dry"), (0.5, "a little reverberant"), (0.9, "reverberant")];
        format!("{}: sound dies away in about {t60:.2} s (T60)", grade(t60, &steps, "very reverberant"))
    }

    fn noise(&self) -> String {
        let Some(snr) = self.acoustics.snr_db else { return self.unknown("the speech cannot be told from the noise") };
        let steps = [(8.0, "very noisy"), (18.0, "noisy"), (28.0, "some noise")];
        let side = if snr < 0.0 { "below" } else { "above" };
        format!("{}: the speech is about {:.0} dB {side} the noise (SNR)", grade(snr, &steps, "quiet"), snr.abs())
    }

    fn bandwidth(&self) -> String {
        let Some(hertz) = self.acoustics.bandwidth else { return self.unknown("there is no audible sound") };
        let steps = [(2500.0, "muffled"), (4500.0, "narrow, like a telephone"), (12_000.0, "wide enough for speech")];
        let (phrase, most) = (grade(hertz, &steps, "full"), f64::from(self.format.rate) / 2.0);
        let unused =
            if hertz < 0.7 * most { format!(", of the {} kHz that the rate allows", most / 1000.0) } else { "".into() };
        format!("{phrase}: up to {:.1} kHz{unused}", hertz / 1000.0)
    }

    fn level(&self) -> String {
        let (Some(loudness), Some(peak)) = (self.loudness, self.peak_db) else {
            return self.unknown("it is too short");
        };
        let steps = [(-40.0, "very soft"), (-28.0, "soft"), (-13.0, "usual")];
        format!("{}: {loudness:.1} LUFS, with peaks at {peak:.1} dBFS", grade(loudness, &steps, "loud"))
    }

    fn clipping(&self) -> String {
        if self.clipped_share == 0.0 {
            return "none".into();
        }
        let (phrase, percent) =
            (grade(self.clipped_share, &[(0.001, "slight")], "audible"), 100.0 * self.clipped_share);
        format!("{phrase}: {:.2}% of the samples are cut off", percent.max(0.01))
    }

    fn channels(&self) -> String {
        let fault = |(index, role): (usize, &Role)| match *role {
            Role::Dead => Some(format!("{} is dead", index + 1)),
            Role::Copy { of, gain } if gain < 0.0 => Some(format!("{} is an inverted copy of {}", index + 1, of + 1)),
            Role::Copy { of, .. } => Some(format!("{} is a copy of {}", index + 1, of + 1)),
            Role::Restored | Role::Kept => None,
        };
        let faults: Vec<_> =
            self.roles.iter().enumerate().filter_map(fault).map(|text| format!("channel {text}")).collect();
        let faults = if faults.is_empty() { "all are live and different".into() } else { faults.join(", ") };
        format!("{faults}; speech, room, noise and bandwidth are those of channel {}", self.channel + 1)
    }
}
