//! The fast scores against plain versions in `f64` that follow their definitions step by step.

use std::f64::consts::{LN_10, PI, TAU};

use anechoic::measure::Measure;
use anechoic::simulate::convolve;
use num_complex::Complex64;
use realfft::RealFftPlanner;

use crate::common::{agreement, in_room, noise, sum, voice};
use crate::scores::score;

/// A recording and its reference.
fn pair(rate: u32) -> (Vec<f32>, Vec<f32>) {
    let clean = sum(&voice(3, rate, 2.0), &noise(9, 2 * rate as usize, 1e-4));
    (sum(&in_room(&clean, 4, rate, 0.4), &noise(5, clean.len(), 0.003)), clean)
}

fn wide(samples: &[f32]) -> Vec<f64> {
    samples.iter().map(|&sample| sample.into()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn windowed(frame: &[f64]) -> Vec<f64> {
    let weight = |n: usize| (PI * (n + 1) as f64 / (frame.len() + 1) as f64).sin().powi(2);
    frame.iter().enumerate().map(|(n, sample)| sample * weight(n)).collect()
}

fn spectra(frames: &[Vec<f64>], size: usize) -> Vec<Vec<Complex64>> {
    let plan = RealFftPlanner::new().plan_fft_forward(size);
    let transform = |frame: &Vec<f64>| {
        let (mut padded, mut cells) = (frame.clone(), plan.make_output_vec());
        padded.resize(size, 0.0);
        plan.process(&mut padded, &mut cells).unwrap();
        cells
    };
    frames.iter().map(transform).collect()
}

fn standardised(values: &[f64]) -> Vec<f64> {
    let offset = mean(values);
    let centred: Vec<_> = values.iter().map(|value| value - offset).collect();
    let length = dot(&centred, &centred).sqrt();
    centred.iter().map(|value| value / length).collect()
}

fn transposed(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

#[test]
fn stoi_and_estoi_follow_their_papers() {
    let (heard, clean) = pair(10_000);
    let frames = |signal: &[f64]| -> Vec<_> {
        (0..signal.len() - 256).step_by(128).map(|start| windowed(&signal[start..][..256])).collect()
    };
    let energies: Vec<_> = frames(&wide(&clean)).iter().map(|frame| dot(frame, frame)).collect();
    let loudest = energies.iter().copied().fold(0.0, f64::max);
    let [own, reference] = [&heard, &clean].map(|signal| {
        let mut joined = vec![0.0; 128];
        for (frame, _) in frames(&wide(signal)).iter().zip(&energies).filter(|(_, energy)| **energy > loudest / 1e4) {
            joined.extend([0.0; 128]);
            joined.iter_mut().rev().zip(frame.iter().rev()).for_each(|(sum, sample)| *sum += sample);
        }
        let edges = [7, 9, 11, 14, 17, 22, 27, 34, 43, 55, 69, 87, 109, 138, 174, 219];
        let band = |cells: &[Complex64]| cells.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        let bands = |cells: &Vec<Complex64>| edges.windows(2).map(|edges| band(&cells[edges[0]..edges[1]])).collect();
        spectra(&frames(&joined), 512).iter().map(bands).collect::<Vec<Vec<_>>>()
    });
    let (mut plain, mut extended) = (Vec::new(), Vec::new());
    for (own, reference) in own.windows(30).map(transposed).zip(reference.windows(30).map(transposed)) {
        for (y, x) in own.iter().zip(&reference) {
            let scale = (dot(x, x) / dot(y, y)).sqrt();
            let clipped: Vec<_> = y.iter().zip(x).map(|(y, x)| (scale * y).min(x * (1.0 + 10f64.powf(0.75)))).collect();
            plain.push(dot(&standardised(&clipped), &standardised(x)));
        }
        let [y, x] =
            [own, reference].map(|rows| transposed(&rows.iter().map(|row| standardised(row)).collect::<Vec<_>>()));
        extended.extend(y.iter().zip(&x).map(|(y, x)| dot(&standardised(y), &standardised(x))));
    }
    let scores = score(10_000, &heard, &clean);
    assert!((scores.get(Measure::Stoi).unwrap() - mean(&plain)).abs() < 1e-5);
    assert!((scores.get(Measure::Estoi).unwrap() - mean(&extended)).abs() < 1e-5);
}

fn biquad(b: [f64; 3], a: [f64; 3], signal: &[f64]) -> Vec<f64> {
    let (mut x, mut y) = ([0.0; 3], [0.0; 2]);
    let step = |&sample: &f64| {
        x = [sample, x[0], x[1]];
        y = [(dot(&b, &x) - dot(&a[1..], &y)) / a[0], y[0]];
        y[0]
    };
    signal.iter().map(step).collect()
}

fn envelope(signal: &[f64]) -> Vec<f64> {
    let size = signal.len();
    let mut turned: Vec<_> = spectra(&[signal.to_vec()], size)[0].iter().map(|cell| cell * Complex64::I).collect();
    (turned[0], turned[size / 2]) = (Complex64::ZERO, Complex64::ZERO);
    let mut quadrature = vec![0.0; size];
    RealFftPlanner::new().plan_fft_inverse(size).process(&mut turned, &mut quadrature).unwrap();
    signal.iter().zip(quadrature).map(|(re, im)| re.hypot(im / size as f64)).collect()
}

#[test]
fn srmr_follows_its_paper() {
    let (heard, clean) = pair(8000);
    let window: Vec<_> = (0..2048).map(|n| 0.54 - 0.46 * (TAU * f64::from(n) / 2048.0).cos()).collect();
    let modulations: Vec<_> = (0..8).map(|index| 4.0 * 32f64.powf(f64::from(index) / 7.0)).collect();
    let (mut energies, mut widths) = (Vec::new(), Vec::new());
    for band in 0..23 {
        let offset: f64 = 9.26449 * 24.7;
        let centre = (125.0 + offset) * ((4000.0 + offset) / (125.0 + offset)).powf(f64::from(band) / 23.0) - offset;
        widths.push(centre / 9.26449 + 24.7);
        let (angle, radius) = (TAU * centre / 8000.0, (-1.019 * TAU * widths[band as usize] / 8000.0).exp());
        let (mut signal, z) = (wide(&heard), Complex64::cis(-angle));
        for (sign, root) in [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)] {
            let zero = radius * (angle.cos() + sign * (3.0 + root * 8f64.sqrt()).sqrt() * angle.sin());
            let a = [1.0, -2.0 * radius * angle.cos(), radius * radius];
            let gain = ((1.0 - zero * z) / (1.0 + a[1] * z + a[2] * z * z)).norm();
            signal = biquad([1.0 / gain, -zero / gain, 0.0], a, &signal);
        }
        let envelope = envelope(&signal);
        let energy = |hertz: &f64| {
            let w = (PI * hertz / 8000.0).tan();
            let a = [1.0 + w / 2.0 + w * w, 2.0 * w * w - 2.0, 1.0 - w / 2.0 + w * w];
            let filtered = biquad([w / 2.0, 0.0, -w / 2.0], a, &envelope);
            filtered
                .windows(2048)
                .step_by(512)
                .flat_map(|frame| frame.iter().zip(&window))
                .map(|(x, w)| (x * w).powi(2))
                .sum()
        };
        energies.push(modulations.iter().map(energy).collect::<Vec<f64>>());
    }
    let total =
        |bands: usize, from: usize, to: usize| energies[..bands].iter().flat_map(|band| &band[from..to]).sum::<f64>();
    let width = widths[(1..).position(|bands| total(bands, 0, 8) > 0.9 * total(23, 0, 8)).unwrap()];
    let last = modulations.iter().filter(|&&hertz| 0.75 * hertz < width).count();
    let found = score(8000, &heard, &clean).get(Measure::Srmr).unwrap();
    assert!((found / (total(23, 0, 4) / total(23, 4, last)) - 1.0).abs() < 0.002);
}

/// The prediction-error filter of order 12, by Gaussian elimination, and the autocorrelation.
fn predictor(frame: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let lags: Vec<_> = (0..=12).map(|lag| dot(frame, &frame[lag..])).collect();
    let mut rows: Vec<Vec<_>> =
        (0..12usize).map(|i| (0..12).map(|j| lags[i.abs_diff(j)]).chain([-lags[i + 1]]).collect()).collect();
    for pivot in 0..12 {
        let unit: Vec<_> = rows[pivot].iter().map(|value| value / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(value, unit)| *value -= factor * unit);
        }
        rows[pivot] = unit;
    }
    ([1.0].into_iter().chain(rows.iter().map(|row| row[12])).collect(), lags)
}

#[test]
fn the_distortions_follow_the_reverb_challenge() {
    let (heard, clean) = pair(16_000);
    let frames = [&heard, &clean].map(|signal| {
        let signal = wide(signal);
        let norm = dot(&signal, &signal).sqrt();
        signal
            .iter()
            .map(|sample| sample / norm)
            .collect::<Vec<_>>()
            .windows(400)
            .step_by(160)
            .map(windowed)
            .collect::<Vec<_>>()
    });
    let magnitudes = frames.each_ref().map(|frames| -> Vec<Vec<f64>> {
        spectra(frames, 512).iter().map(|cells| cells.iter().map(|cell| cell.norm()).collect()).collect()
    });

    let [own, reference] = magnitudes.each_ref().map(|frames| {
        let floor = 1e-5 * frames.iter().flatten().copied().fold(0.0, f64::max);
        let logs = |frame: &Vec<f64>| (0..512).map(|bin: usize| frame[bin.min(512 - bin)].max(floor).ln()).collect();
        let cepstra = spectra(&frames.iter().map(logs).collect::<Vec<_>>(), 512);
        let track = |order: usize| cepstra.iter().map(|frame| frame[order].re / 512.0).collect::<Vec<_>>();
        transposed(
            &(0..25).map(track).map(|track| track.iter().map(|c| c - mean(&track)).collect()).collect::<Vec<_>>(),
        )
    });
    let distance = |(x, y): (&Vec<f64>, &Vec<f64>)| {
        let squares: Vec<_> = x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).collect();
        (10.0 / LN_10 * (squares[0] + 2.0 * squares[1..].iter().sum::<f64>()).sqrt()).min(10.0)
    };
    let distances: Vec<_> = own.iter().zip(&reference).map(distance).collect();

    let ratio = |(own, reference): (&Vec<f64>, &Vec<f64>)| {
        let ((own, _), (best, lags)) = (predictor(own), predictor(reference));
        let error =
            |a: &[f64]| (0..13 * 13usize).map(|n| a[n / 13] * lags[(n / 13).abs_diff(n % 13)] * a[n % 13]).sum::<f64>();
        (error(&own) / error(&best)).ln().clamp(0.0, 2.0)
    };
    let mut ratios: Vec<_> = frames[0].iter().zip(&frames[1]).map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    ratios.truncate((0.95 * ratios.len() as f64).ceil() as usize);

    let edges: Vec<_> = (0..25).map(|n| 700.0 * ((1.0 + 8000.0 / 700.0f64).powf(f64::from(n) / 24.0) - 1.0)).collect();
    let triangle =
        |e: &[f64], hertz: f64| ((hertz - e[0]) / (e[1] - e[0])).min((e[2] - hertz) / (e[2] - e[1])).max(0.0);
    let bank: Vec<Vec<_>> =
        edges.windows(3).map(|e| (0..257).map(|bin| triangle(e, f64::from(bin) * 31.25)).collect()).collect();
    let snr = |(own, reference): (&Vec<f64>, &Vec<f64>)| {
        let bands = bank.iter().map(|filter| (dot(filter, own), dot(filter, reference)));
        let (weights, snrs): (Vec<_>, Vec<_>) =
            bands.map(|(x, y)| (y.powf(0.2), 20.0 * (y / (x - y).abs()).log10())).unzip();
        (dot(&weights, &snrs) / weights.iter().sum::<f64>()).clamp(-10.0, 35.0)
    };
    let snrs: Vec<_> = magnitudes[0].iter().zip(&magnitudes[1]).map(snr).collect();

    let scores = score(16_000, &heard, &clean);
    for (measure, expected) in [(Measure::Cd, distances), (Measure::Llr, ratios), (Measure::Fwsegsnr, snrs)] {
        let (found, expected) = (scores.get(measure).unwrap(), mean(&expected));
        assert!((found - expected).abs() < 2e-3, "{measure:?}: {found} for {expected}");
    }
}

#[test]
fn convolution_is_the_sum_of_products() {
    for (length, taps, wanted) in
        [(1, 1, 0..1), (5, 9, 0..20), (6000, 300, 0..6299), (6000, 300, 2500..6100), (50, 3000, 7..60)]
    {
        let (signal, filter) = (noise(1, length, 1.0), noise(2, taps, 1.0));
        let sample = |n: usize| (0..taps.min(n + 1)).map(|tap| filter[tap] * signal.get(n - tap).unwrap_or(&0.0)).sum();
        let expected: Vec<f32> = wanted.clone().map(sample).collect();
        assert!(agreement(&expected, &convolve(&signal, &filter, wanted)) > 100.0);
    }
}
