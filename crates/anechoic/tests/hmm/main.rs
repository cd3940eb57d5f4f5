//! Model-based enhancement, pitch, and the pitch-synchronous analysis.

#[path = "../common/mod.rs"]
mod common;
mod pitch;
