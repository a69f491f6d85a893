//! Schemas: their normal form, and their enforcement. jsonschema is named
//! nowhere else.

mod alternatives;
mod close;
mod compare;
mod explain;
mod formats;
mod normalize;
mod outline;
mod place;
mod repair;
mod streamline;
mod tape;
mod validator;
pub(crate) mod walk;
mod wording;

pub(crate) use compare::covers;
pub(crate) use normalize::{Origin, normalize, tighten};
pub use outline::{Field, outline};
pub use place::Place;
pub(crate) use repair::repair;
pub(crate) use validator::{Side, Validator, check, refused_defaults};
pub(crate) use wording::shorten;
