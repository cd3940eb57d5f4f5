//! The module `anechoic._native`: it converts arrays, options and errors, and nothing else.
//!
//! The package in `python/anechoic` gives it its signatures and documentation, and brings arrays to one form first.

mod arrays;
mod errors;
mod features;
mod files;
mod measure;
mod options;
mod restore;
mod simulate;
mod sound;
mod speakers;
mod spectra;
mod stream;
mod train;
mod work;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// The command's allocator, for its speed. Python's own memory is not affected.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `anechoic` command, which takes over Ctrl-C, and returns its exit status.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = anechoic_cli::run(arguments);
        // Rust does this after `main`, which never ran.
        let _ = std::io::stdout().flush();
        status
    })
}

/// Identifies the built-in speech models.
#[pyfunction]
fn model_checksum() -> u32 {
    anechoic::network::Network::embedded_checksum()
}

// The GIL keeps `fork` from happening while the list of thread pools is locked.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::features::features;
    #[pymodule_export]
    use super::files::{is_input_name, load, output_extension, output_stems, save};
    #[pymodule_export]
    use super::measure::{analyze, score};
    #[pymodule_export]
    use super::model_checksum;
    #[pymodule_export]
    use super::options::methods;
    #[pymodule_export]
    use super::restore::{check_options, restore, restore_file};
    #[pymodule_export]
    use super::run_command;
    #[pymodule_export]
    use super::simulate::simulate;
    #[pymodule_export]
    use super::speakers::Speakers;
    #[pymodule_export]
    use super::spectra::{istft, kemd, nmf, nmfd, stft, wpe};
    #[pymodule_export]
    use super::stream::Stream;
    #[pymodule_export]
    use super::train::{train_affine, train_bases, train_hmm};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const STREAM_METHOD: &str = anechoic::Stream::DEFAULT_METHOD;
}
