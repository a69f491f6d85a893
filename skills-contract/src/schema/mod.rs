//! What `contract!` and the registry must agree on about a schema: where its parts stand, what
//! its keywords are, and the form in which it is enforced. It is no part of the public interface.

pub mod bounds;
mod close;
pub mod keywords;
pub mod marks;
mod normalize;
mod part;
pub mod place;
pub mod pointer;
pub mod walk;

use std::fmt;

pub use normalize::{Origin, normalize, tighten};
pub use part::Part;
pub use place::Place;

use crate::Contract;

/// Which of a contract's two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Input, Self::Output];

    /// The schema's key in a contract file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Input => "input_schema",
            Self::Output => "output_schema",
        }
    }

    pub fn of(self, contract: &Contract) -> Part<'_> {
        Part::root(match self {
            Self::Input => &contract.input_schema,
            Self::Output => &contract.output_schema,
        })
    }
}

impl Contract {
    /// The contract in the form that is published and enforced, in which its input is closed.
    #[must_use]
    pub fn normalized(self) -> Self {
        self.normalized_as(Origin::Written)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn normalized_as(mut self, origin: Origin) -> Self {
        normalize(&mut self.input_schema, Side::Input, origin);
        normalize(&mut self.output_schema, Side::Output, origin);
        self
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}
