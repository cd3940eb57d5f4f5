//! The `anechoic` command.

fn main() -> std::process::ExitCode {
    anechoic_cli::run(std::env::args_os()).into()
}
