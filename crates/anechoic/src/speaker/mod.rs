//! Speaker recognition that survives a bad line. It is no means of authentication: a recording of a voice passes.
//!
//! ```no_run
//! use anechoic::speaker::{Database, Recipe};
//!
//! # fn main() -> anechoic::Result<()> {
//! # let (ada, call): (anechoic::Audio, anechoic::Audio) = unimplemented!();
//! let recipe = Recipe::default();
//! let speakers = [("Ada".to_string(), vec![recipe.hear(&ada, None)?])];
//! let database = Database::new(recipe, &speakers)?;
//! match database.identify(&database.recipe().hear(&call, None)?)? {
//!     Some(ranking) => println!("{}: {:.2}", ranking[0].speaker, ranking[0].score),
//!     None => println!("too little speech"),
//! }
//! # Ok(())
//! # }
//! ```

mod adaptive;
mod database;
mod file;
mod line;
mod recipe;
mod rehearsal;
mod speech;
mod trial;

pub use database::{Database, Match, Speaker, Verdict};
pub use recipe::{Backend, Recipe};
pub use speech::Speech;

/// The frames at which MAP adaptation moves a mean halfway.
const RELEVANCE: f64 = 16.0;
