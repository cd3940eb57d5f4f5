//! The `anechoic` command as a library, so that other front ends can run it too.

mod commands;
mod failure;
mod method_options;
mod terminal;

use std::ffi::OsString;
use std::num::NonZeroU8;

use clap::Parser;

use commands::Command;

/// Takes the room, the noise and the channel out of recorded speech.
#[derive(Parser)]
#[command(name = "anechoic", version, max_term_width = 110)]
#[command(after_help = "Exit status: 0 done, 1 some input failed, 2 wrong usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to work with [default: one a core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    threads: Option<NonZeroU8>,
}

/// Runs a command line, whose first item is the program's name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(help_or_error) => {
            let _ = help_or_error.print();
            return help_or_error.exit_code() as u8;
        }
    };
    // This fails only if a handler is in place already, from an earlier call.
    let _ = ctrlc::set_handler(|| {
        anechoic_files::remove_unfinished();
        std::process::exit(failure::INTERRUPTED.into());
    });
    let threads = arguments.threads.map_or(0, |threads| threads.get().into());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    match pool.map_err(anyhow::Error::from).and_then(|pool| pool.install(|| arguments.command.run())) {
        Ok(()) => 0,
        Err(error) => failure::report(&error),
    }
}
