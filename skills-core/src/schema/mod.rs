//! Schemas: their normal form, and their enforcement. jsonschema is named
//! nowhere else.

mod adopt;
mod alternatives;
mod compare;
mod differences;
mod essence;
mod explain;
mod flaws;
mod formats;
pub(crate) mod losses;
mod media;
mod outline;
mod pairs;
mod place;
mod presence;
mod repair;
mod streamline;
mod tape;
mod uri;
mod validator;
pub(crate) mod wording;

pub use adopt::adopt;
pub use compare::{covers, subtract};
pub use differences::{Difference, Effect, differences};
pub(crate) use flaws::{check, check_form, refused_defaults};
pub use outline::{Field, outline};
pub(crate) use pairs::unpromised_field;
pub use pairs::{Path, unbounded, wide_integers};
pub use place::Place;
pub(crate) use repair::{CLIENT_KEYS, remove_forced_nulls, repair};
pub(crate) use skills_contract::schema::{Origin, normalize, tighten, walk};
pub(crate) use validator::{Side, Validator};
pub(crate) use wording::shorten;
