//! Chooses a skill for a file, and calls it.
//!
//! The *router* keeps the skills whose [`Accepts`] fits the file, the *arbiter*
//! ranks them, and the *run* calls them in that order until one answers, or
//! until going on could do work twice.
//!
//! ```standalone_crate
//! use skills_core::prelude::*;
//! use skills_core::routing::File;
//!
//! /// Counts the rows of a table.
//! #[skill(read_only, accepts(mime = ["text/csv"]))]
//! fn table_count_rows(text: &str) -> usize {
//!     text.lines().skip(1).count()
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), skills_core::BuildError> {
//! let executor = Executor::builder().build()?;
//! let routed = executor.route(&File::new(b"part,price\nhinge,4.20\n")).await;
//! assert_eq!(routed.skill.unwrap().name, "table_count_rows");
//! assert_eq!(routed.reply.json(), Some("1"));
//! # Ok(()) }
//! ```

mod arbiter;
mod file;
mod route;
mod router;
mod run;

pub use file::File;
pub use route::{Candidate, Dropped, Route};
pub use run::{Routed, Routing, Unanswered};
pub use skills_contract::routing::{Accepts, Magic};
