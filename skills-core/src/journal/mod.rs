//! The record of writes: who did what, what may run only once, and what is left to undo.
//!
//! An executor keeps it in memory unless it is [given a store](crate::Builder::journal).
//!
//! ```standalone_crate
//! use skills_core::journal::Filter;
//! use skills_core::prelude::*;
//!
//! /// Pays an amount.
//! #[skill]
//! async fn invoice_pay(cents: u32) -> u32 {
//!     cents
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let executor = Executor::builder().build()?;
//! InvoicePaySkill::call(&executor, 250).await?;
//!
//! let rows = executor.journal().rows(&Filter::default()).await?;
//! assert_eq!((&*rows[0].skill, &*rows[0].outcome), ("invoice_pay", "ok"));
//! # Ok(()) }
//! ```

pub(crate) mod key_record;
mod memory;
mod row;
mod store;
pub(crate) mod survey;
mod unsettled;
pub(crate) mod work;

pub use self::memory::MemoryJournal;
pub use self::row::{Event, Filter, Row};
pub use self::store::{Error, Info, Journal, Record, Revision, StoreFuture, Table};
pub use self::unsettled::{Listing, Settlement, Trouble, UndoStep, Unsettled};
