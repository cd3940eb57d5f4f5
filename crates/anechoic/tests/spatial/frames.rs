//! Spectra put through the methods that take a frame at a time.

use anechoic::signal::{Complex32, Spectrogram};

fn from_fn(shape: [usize; 3], cell: impl Fn(usize, usize, usize) -> Complex32) -> Spectrogram {
    let [channels, frames, bins] = shape;
    let mut spectra = Spectrogram::zeros(channels, frames, bins);
    for (n, value) in spectra.cells_mut().iter_mut().enumerate() {
        *value = cell(n / bins / frames, n / bins % frames, n % bins);
    }
    spectra
}

/// `heard` after `process` has changed each frame, `[channel][bin]`, in turn.
pub fn by_frames(heard: &Spectrogram, mut process: impl FnMut(&mut [Complex32])) -> Spectrogram {
    let mut result = heard.clone();
    for t in 0..heard.frames() {
        let mut frame = (0..heard.channels()).map(|channel| heard.row(channel, t)).collect::<Vec<_>>().concat();
        process(&mut frame);
        frame
            .chunks(heard.bins())
            .enumerate()
            .for_each(|(channel, row)| result.row_mut(channel, t).copy_from_slice(row));
    }
    result
}

/// Each cell replaced by `edit(channel, frame, cell)`.
pub fn edited(spectra: &Spectrogram, edit: impl Fn(usize, usize, Complex32) -> Complex32) -> Spectrogram {
    from_fn([spectra.channels(), spectra.frames(), spectra.bins()], |m, t, bin| edit(m, t, spectra.row(m, t)[bin]))
}

pub fn joined(first: &Spectrogram, second: &Spectrogram) -> Spectrogram {
    from_fn([first.channels(), first.frames() + second.frames(), first.bins()], |m, t, bin| {
        t.checked_sub(first.frames()).map_or_else(|| first.row(m, t), |t| second.row(m, t))[bin]
    })
}

pub fn picked_bins(spectra: &Spectrogram, bins: impl IntoIterator<Item = usize>) -> Spectrogram {
    let bins: Vec<_> = bins.into_iter().collect();
    from_fn([spectra.channels(), spectra.frames(), bins.len()], |m, t, bin| spectra.row(m, t)[bins[bin]])
}

/// The first channel's cells in the last `frames` frames.
pub fn ending(spectra: &Spectrogram, frames: usize) -> impl Iterator<Item = Complex32> {
    (spectra.frames() - frames..spectra.frames()).flat_map(|t| spectra.row(0, t)).copied()
}

/// The energy of the [`ending`] of `a` over that of `b`, in dB.
pub fn level_over(a: &Spectrogram, b: &Spectrogram, frames: usize) -> f32 {
    let [a, b] = [a, b].map(|spectra| ending(spectra, frames).map(|cell| cell.norm_sqr()).sum::<f32>());
    10.0 * (a / b).log10()
}

/// Hard things to have heard, made from the sound of another room.
pub fn histories(before: &Spectrogram) -> [(&'static str, Spectrogram); 9] {
    type Edit<'a> = &'a dyn Fn(usize, usize, Complex32) -> Complex32;
    let histories: [(&str, Edit); 9] = [
        ("another room", &|_, _, cell| cell),
        ("louder", &|_, _, cell| cell * 100.0),
        ("softer", &|_, _, cell| cell * 0.01),
        ("silence", &|_, t, cell| if t < 100 { cell } else { Complex32::ZERO }),
        ("not finite", &|_, t, cell| cell * [1.0, 1.0, f32::NAN, 1.0, f32::INFINITY, 1e30, 1e-42][t % 7]),
        ("a channel dies", &|m, t, cell| if m == 0 && t > 100 { Complex32::ZERO } else { cell }),
        ("identical channels", &|_, t, _| before.row(0, t)[0]),
        ("a tone", &|m, t, _| Complex32::cis((t % 1000 + m) as f32 * 0.002 * std::f32::consts::TAU * 37.0)),
        ("clicks", &|_, t, cell| cell * if t % 50 == 0 { 1e6 } else { 1e-6 }),
    ];
    histories.map(|(name, edit)| (name, edited(before, edit)))
}
