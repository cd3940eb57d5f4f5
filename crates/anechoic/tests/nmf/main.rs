//! The non-negative factorisations: their equations in plain `f64`, the fast code against those, and the methods.

#[path = "../common/mod.rs"]
mod common;
mod equations;
mod learned;
mod methods;
mod oracle;
mod updates;
