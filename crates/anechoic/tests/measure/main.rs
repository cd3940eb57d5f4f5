//! Scores, blind analysis and simulation.

mod analysis;
#[path = "../common/mod.rs"]
mod common;
mod oracles;
mod scores;
mod simulation;
