//! Without the feature `upstream`, there are no tools of other servers.

use std::time::Duration;

use skills_core::Contract;

use super::child::Observation;
use super::result::Checked;

pub(crate) enum ForeignTool {}

impl ForeignTool {
    pub(crate) fn contract(&self) -> &Contract {
        match *self {}
    }

    pub(crate) fn call(&mut self, _: &str, _: Duration) -> Checked<Observation> {
        match *self {}
    }

    pub(crate) fn last_answer(&self) -> Option<&str> {
        match *self {}
    }

    pub(super) fn reset(&mut self) {}
}
