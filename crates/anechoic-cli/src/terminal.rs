//! What the commands print: results on standard output, messages and progress on standard error.

use std::io::{self, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

/// Makes control characters visible, so that a file's name or tags cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(escaped).collect()
}

/// Prints a line on standard error. A closed one is no reason to stop the work.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Prints a JSON value as one line on standard output.
pub fn print_json(value: &serde_json::Value) -> io::Result<()> {
    writeln!(io::stdout(), "{value}")
}

/// Prints a JSON object about `file`, with its name added.
pub fn print_record(file: &Path, mut record: serde_json::Value) -> io::Result<()> {
    record["file"] = file.to_string_lossy().into();
    print_json(&record)
}

/// A bar that counts to `length`. It shows only on a terminal.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left").expect("the template is valid");
    ProgressBar::new(length).with_style(style)
}

/// A duration in few words: `4.2 s`, `3 min 05 s`, `1 h 02 min`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {:02} s", whole / 60, whole % 60),
        whole => format!("{} h {:02} min", whole / 3600, whole / 60 % 60),
    }
}
