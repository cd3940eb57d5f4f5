//! The `anechoic` command.

fn main() {}
