//! Stands in for `fleet.rs` in a program without the feature `nats`, which refuses `--remote`.

use skills_core::Contract;
use skills_core::health::Thresholds;

use super::{Passport, Status, UnsettledList};
use crate::cli::{Remote, Result};

pub(crate) struct Workers;

impl Workers {
    pub(crate) fn ask(_: &Remote) -> Result<Self> {
        Ok(Self)
    }

    pub(crate) fn status(
        &self,
        stored: Status,
        _: &Contract,
        _: &Thresholds,
        _: &UnsettledList,
    ) -> Status {
        stored
    }

    pub(crate) fn add_to(&self, passport: Passport, _: &UnsettledList) -> Passport {
        passport
    }
}
