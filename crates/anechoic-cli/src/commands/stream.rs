//! `anechoic stream`

use std::io::{self, IsTerminal};

use anechoic_files::{RawFormat, stream_raw};
use serde_json::json;

use crate::method_options::StreamOptions;
use crate::{failure, terminal};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Signed 16-bit integers
    S16,
    /// 32-bit floats
    F32,
}

#[derive(clap::Args)]
pub struct Stream {
    /// Samples a second
    #[arg(long, value_name = "HZ")]
    rate: u32,
    /// Interleaved channels
    #[arg(long, value_name = "N", default_value_t = 1)]
    channels: usize,
    /// How samples are stored, little-endian, in and out
    #[arg(long, default_value = "s16")]
    format: Format,
    #[command(flatten)]
    options: StreamOptions,
    /// Print the latency as JSON, and read nothing
    #[arg(long, visible_alias = "json")]
    info: bool,
}

impl Stream {
    pub fn run(self) -> anyhow::Result<()> {
        let Self { rate, channels, format, options, info } = self;
        anechoic::Format::new(rate, channels).check().map_err(|limit| failure::usage(limit.to_string()))?;
        let mut stream = options.build(|options| anechoic::Stream::new(rate, channels, options))?;
        if info {
            return Ok(terminal::print_json(&json!({
                "method": stream.method().name,
                "rate": rate,
                "channels": channels,
                "output_channels": stream.outputs(),
                "latency_samples": stream.latency(),
                "latency_ms": 1000.0 * stream.latency() as f64 / f64::from(rate),
            }))?);
        }
        if io::stdin().is_terminal() || io::stdout().is_terminal() {
            return Err(failure::usage("stream reads and writes raw samples, so both ends must be pipes or files"));
        }
        let format = match format {
            Format::S16 => RawFormat::S16,
            Format::F32 => RawFormat::F32,
        };
        match stream_raw(&mut stream, format, io::stdin().lock(), io::stdout().lock()) {
            Ok(0) => {}
            Ok(bytes) => terminal::say(&format!("the input ended {bytes} bytes into a frame, which was dropped")),
            Err(anechoic::Error::Io(error)) => return Err(error.into()),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
