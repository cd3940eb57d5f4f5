//! Memory does not grow with length. This test has a process to itself, since it reads the process's peak.

#![cfg(target_os = "linux")]

use anechoic::restore::UNWATCHED;
use anechoic::{Format, Options, Restorer, Result, Sink, Source};

/// Stereo noise, made as it is read and dropped as it is written.
struct Noise {
    frames: u64,
    position: u64,
}

impl Source for Noise {
    fn format(&self) -> Format {
        Format::new(48_000, 2)
    }

    fn read(&mut self, samples: &mut Vec<f64>) -> Result<usize> {
        let frames = (self.frames - self.position).min(4096);
        let value =
            |n: u64| (n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_pow(3) >> 40) as f64 * 1e-8 - 0.08;
        samples.extend((2 * self.position..2 * (self.position + frames)).map(value));
        self.position += frames;
        Ok(frames as usize)
    }

    fn rewind(&mut self) -> Result<()> {
        self.position = 0;
        Ok(())
    }
}

impl Sink for Noise {
    fn write(&mut self, samples: &[f64]) -> Result<()> {
        self.frames += samples.len() as u64 / 2;
        Ok(())
    }
}

fn peak_kilobytes_after(minutes: u64) -> u64 {
    let (mut source, mut sink) =
        (Noise { frames: minutes * 60 * 48_000, position: 0 }, Noise { frames: 0, position: 0 });
    let restorer = Restorer::new(&Options::default().with("method", "wiener").unwrap()).unwrap();
    restorer.plan(&mut source, UNWATCHED).unwrap().run(&mut source, &mut sink, None, UNWATCHED).unwrap();
    assert_eq!(sink.frames, source.frames);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn five_times_the_audio_takes_no_more_memory() {
    let (short, long) = (peak_kilobytes_after(3), peak_kilobytes_after(15));
    assert!(long < 2 * short && long < 300_000, "{short} kB, then {long} kB");
}
