//! Cutting a recording into blocks, running them side by side, and joining the results without seams.

use std::ops::Range;

use rayon::prelude::*;

use super::method::{Blocking, NO_SPEECH, Processor};
use super::survey::repair;
use super::track::{Change, Track};
use super::{Layout, Method, Options, Progress, Role, Survey};
use crate::{Error, Format, Result, Sink, Source};

/// Samples in the blocks that are in work at once, which bounds memory: 33 s of 48 kHz stereo.
const SAMPLES_IN_WORK: usize = 3_200_000;
/// Memory shortens a block to no fewer seconds than this.
const SHORTEST_BLOCK: f64 = 4.0;
/// Neighbouring blocks are cross-faded over this many seconds on each side of their border.
const FADE: f64 = 0.04;
/// The blocks in which a recording is searched for speech.
const SEARCH: Blocking = Blocking { length: 3.0, before: 0.0, after: 0.5, carries_state: false };

/// How one surveyed recording will be restored.
pub struct Plan {
    method: &'static Method,
    options: Options,
    survey: Survey,
    layout: Layout,
    tracks: Vec<Track>,
    /// A processor for each track. More are built if blocks can run side by side.
    processors: Vec<Box<dyn Processor>>,
    speechless: bool,
}

/// What a restoration did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The method's name.
    pub method: &'static str,
    /// How the channels were treated.
    pub layout: Layout,
    /// Things that the user should be told, each a lower-case clause.
    pub notes: Vec<String>,
}

impl Plan {
    pub(super) fn new(method: &'static Method, options: &Options, survey: Survey) -> Result<Self> {
        let layout = Layout::choose(&survey, options, method.channels)?;
        let tracks = layout.tracks.iter().map(|channels| Track::new(channels, &layout, &survey, method, options));
        let tracks: Vec<_> = tracks.filter(Track::changes).collect();
        let processors = tracks.iter().map(|track| track.processor(method, options)).collect::<Result<_>>()?;
        Ok(Self {
            method,
            options: options.clone(),
            speechless: layout.tracks.is_empty(),
            survey,
            layout,
            tracks,
            processors,
        })
    }

    /// Drops all work if the method is for speech alone and there is none. It reads only as far as the first words.
    pub(super) fn search_for_speech(&mut self, source: &mut dyn Source, progress: Progress) -> Result<()> {
        let choosy = self.processors.first().filter(|processor| processor.needs_speech());
        if choosy.is_none_or(|processor| Cuts::new(&self.survey, processor.blocking()).count <= 1) {
            return Ok(());
        }
        let cuts = Cuts::new(&self.survey, SEARCH);
        let mut reader = Reader { source, cuts: &cuts, samples: Vec::new(), start: 0 };
        for index in 0..cuts.count {
            let piece = reader.read_block(index)?;
            for (track, processor) in self.tracks.iter().zip(&self.processors) {
                if track.finds_speech(processor.as_ref(), &piece.samples)? {
                    return reader.source.rewind();
                }
            }
            if progress(self.survey.frames).is_break() {
                return Err(Error::Interrupted);
            }
        }
        (self.tracks, self.processors, self.speechless) = (Vec::new(), Vec::new(), true);
        reader.source.rewind()
    }

    /// The shape of the output.
    pub fn format(&self) -> Format {
        if self.layout.merged { Format::new(self.survey.format.rate, 1) } else { self.survey.format }
    }

    /// What the survey found; the output is as long as the input.
    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    /// Reads the surveyed `source`, writes the result to `output` and, if wanted, what was removed to `residual`.
    pub fn run(
        mut self,
        source: &mut dyn Source,
        output: &mut dyn Sink,
        residual: Option<&mut dyn Sink>,
        progress: Progress,
    ) -> Result<Report> {
        let unchanged = Blocking { length: 10.0, before: 0.0, after: 0.0, carries_state: true };
        let blocking = self.processors.first().map_or(unchanged, |processor| processor.blocking());
        let cuts = Cuts::new(&self.survey, blocking);
        let at_once = if blocking.carries_state { 1 } else { cuts.at_once.min(rayon::current_num_threads()) };
        let mut workers = vec![std::mem::take(&mut self.processors)];
        for _ in 1..at_once {
            workers.push(
                self.tracks.iter().map(|track| track.processor(self.method, &self.options)).collect::<Result<_>>()?,
            );
        }

        let mut reader = Reader { source, cuts: &cuts, samples: Vec::new(), start: 0 };
        let residual = residual.map(|sink| sink as &mut dyn Sink);
        let mut writer = Writer { plan: &self, cuts: &cuts, output, residual, fading: Vec::new(), notes: self.notes() };
        let mut waves = (0..cuts.count).step_by(at_once).map(|first| first..cuts.count.min(first + at_once));
        let (mut read, mut done) = (reader.read(waves.next())?, Vec::new());
        while !read.is_empty() || !done.is_empty() {
            let (restored, next) = rayon::join(
                || self.restore(read, &mut workers, &cuts),
                || {
                    done.into_iter().try_for_each(|piece| writer.write(piece, progress))?;
                    reader.read(waves.next())
                },
            );
            (done, read) = (restored?, next?);
            // The writer would hear of an interrupt only once the next wave is in work.
            if done.first().is_some_and(|piece| progress(cuts.core(piece.index).start).is_break()) {
                return Err(Error::Interrupted);
            }
        }
        let notes = writer.notes;
        Ok(Report { method: self.method.name, layout: self.layout, notes })
    }

    fn restore(&self, wave: Vec<Piece>, workers: &mut [Vec<Box<dyn Processor>>], cuts: &Cuts) -> Result<Vec<Piece>> {
        let restore = |(mut piece, processors): (Piece, &mut Vec<Box<dyn Processor>>)| {
            let (core, start) = (cuts.core(piece.index), cuts.with_context(piece.index).start);
            let core = (core.start - start) as usize..(core.end - start) as usize;
            let tracks = self.tracks.par_iter().zip(processors);
            let changes =
                tracks.map(|(track, processor)| track.restore(processor.as_mut(), &piece.samples, core.clone()));
            piece.changes = changes.collect::<Result<_>>()?;
            Ok(piece)
        };
        wave.into_par_iter().zip(workers).map(restore).collect()
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.survey.damaged_samples > 0 {
            notes.push(format!("{} samples were not finite numbers and were set to zero", self.survey.damaged_samples));
        }
        if self.speechless {
            notes.push(NO_SPEECH.into());
        } else if self.tracks.is_empty() {
            notes.push(format!("the caps leave {} nothing to remove, so the audio is unchanged", self.method.name));
        }
        notes
    }
}

/// Where a recording is cut, in frames. The cuts depend on the recording and the method alone.
struct Cuts {
    frames: u64,
    count: usize,
    before: u64,
    after: u64,
    fade: u64,
    /// How many blocks memory allows in work at once.
    at_once: usize,
}

impl Cuts {
    fn new(survey: &Survey, blocking: Blocking) -> Self {
        let Survey { format, frames, .. } = *survey;
        let affordable = (SAMPLES_IN_WORK / format.channels).max(format.frames_in(SHORTEST_BLOCK));
        let count = frames.div_ceil(format.frames_in(blocking.length).min(affordable) as u64) as usize;
        let [before, after, fade] =
            [blocking.before, blocking.after, 0.0].map(|s| format.frames_in(s.max(FADE)) as u64);
        let samples = (frames / count.max(1) as u64 + before + after) as usize * format.channels;
        Self { frames, count, before, after, fade, at_once: (SAMPLES_IN_WORK / samples).min(count).max(1) }
    }

    fn core(&self, block: usize) -> Range<u64> {
        let border = |block: usize| (u128::from(self.frames) * block as u128 / self.count as u128) as u64;
        border(block)..border(block + 1)
    }

    fn widened(&self, block: usize, before: u64, after: u64) -> Range<u64> {
        let core = self.core(block);
        core.start.saturating_sub(before)..self.frames.min(core.end + after)
    }

    fn with_context(&self, block: usize) -> Range<u64> {
        self.widened(block, self.before, self.after)
    }
}

/// A block with its context, on its way through.
struct Piece {
    index: usize,
    samples: Vec<f64>,
    /// One a track, once restored.
    changes: Vec<Change>,
}

struct Reader<'a> {
    source: &'a mut dyn Source,
    cuts: &'a Cuts,
    /// What has been read of the next block, which starts at the frame `start`.
    samples: Vec<f64>,
    start: u64,
}

impl Reader<'_> {
    fn read(&mut self, blocks: Option<Range<usize>>) -> Result<Vec<Piece>> {
        blocks.into_iter().flatten().map(|index| self.read_block(index)).collect()
    }

    fn read_block(&mut self, index: usize) -> Result<Piece> {
        let channels = self.source.format().channels;
        let end = self.cuts.with_context(index).end;
        let wanted = (end - self.start) as usize * channels;
        self.samples.reserve_exact(wanted.saturating_sub(self.samples.len()) + (1 << 16));
        while self.samples.len() < wanted {
            let known = self.samples.len();
            if self.source.read(&mut self.samples)? == 0 {
                return Err(Error::Input("the audio became shorter while it was being restored".into()));
            }
            repair(&mut self.samples[known..]);
        }
        let next = if index + 1 < self.cuts.count { self.cuts.with_context(index + 1).start } else { end };
        let shared = self.samples[(next - self.start) as usize * channels..].to_vec();
        let mut samples = std::mem::replace(&mut self.samples, shared);
        samples.truncate(wanted);
        self.start = next;
        Ok(Piece { index, samples, changes: Vec::new() })
    }
}

struct Writer<'a> {
    plan: &'a Plan,
    cuts: &'a Cuts,
    output: &'a mut dyn Sink,
    residual: Option<&'a mut dyn Sink>,
    /// The last block's output around its end, which the next block fades in over.
    fading: Vec<f64>,
    notes: Vec<String>,
}

impl Writer<'_> {
    fn write(&mut self, piece: Piece, progress: Progress) -> Result<()> {
        for note in piece.changes.iter().filter_map(|change| change.note) {
            if !self.notes.iter().any(|known| known == note) {
                self.notes.push(note.into());
            }
        }
        let (origins, inputs) = (self.plan.layout.origins(), self.plan.survey.format.channels);
        let offset = self.cuts.with_context(piece.index).start;
        let span = self.cuts.widened(piece.index, self.cuts.fade, self.cuts.fade);
        let held = if piece.index + 1 < self.cuts.count { 2 * self.cuts.fade as usize } else { 0 };
        let (start, end) = ((span.start - offset) as usize, (span.end - offset) as usize - held);
        // Small portions stay in the cache; the first holds the whole fade.
        let portion = (2 * self.cuts.fade as usize).max((1 << 15) / inputs);
        let mut samples = Vec::new();
        for first in (start..end).step_by(portion) {
            let frames = first..end.min(first + portion);
            self.assemble(&piece, &origins, frames.clone(), &mut samples);
            let fade = self.fading.len() / origins.len();
            for (index, (new, old)) in samples.iter_mut().zip(self.fading.drain(..)).enumerate() {
                *new = old + (*new - old) * ((index / origins.len()) as f64 + 0.5) / fade as f64;
            }
            self.output.write(&samples)?;
            if let Some(residual) = &mut self.residual {
                let heard = piece.samples[first * inputs..].chunks_exact(inputs);
                for (frame, heard) in samples.chunks_exact_mut(origins.len()).zip(heard) {
                    frame.iter_mut().zip(&origins).for_each(|(sample, &origin)| *sample = heard[origin] - *sample);
                }
                residual.write(&samples)?;
            }
            if progress(offset + frames.end as u64).is_break() {
                return Err(Error::Interrupted);
            }
        }
        self.assemble(&piece, &origins, end..end + held, &mut samples);
        self.fading = samples;
        Ok(())
    }

    /// Sets `samples` to the interleaved output for some `frames` of a piece.
    fn assemble(&self, piece: &Piece, origins: &[usize], frames: Range<usize>, samples: &mut Vec<f64>) {
        let inputs = self.plan.survey.format.channels;
        samples.resize(frames.len() * origins.len(), 0.0);
        for (output, &origin) in origins.iter().enumerate() {
            let (restored, gain) = match self.plan.layout.roles[origin] {
                Role::Copy { of, gain } => (of, gain),
                _ => (origin, 1.0),
            };
            let change = self.plan.tracks.iter().zip(&piece.changes).find_map(|(track, change)| {
                let position = track.channels[..track.outputs].iter().position(|&channel| channel == restored)?;
                Some(&change.channels[position][frames.clone()])
            });
            let heard = piece.samples[frames.start * inputs..].chunks_exact(inputs).map(|frame| frame[origin]);
            let targets = samples.chunks_exact_mut(origins.len()).map(|frame| &mut frame[output]).zip(heard);
            match change {
                Some(change) => {
                    targets.zip(change).for_each(|((out, heard), &change)| *out = heard + gain * f64::from(change))
                }
                None => targets.for_each(|(out, heard)| *out = heard),
            }
        }
    }
}
