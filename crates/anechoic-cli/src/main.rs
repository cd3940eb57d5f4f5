//! The `anechoic` command.

/// The system's allocator returns each large buffer to the kernel and faults it in again, which stalls every thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    anechoic_cli::run(std::env::args_os()).into()
}
