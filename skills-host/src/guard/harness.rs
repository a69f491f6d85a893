//! Runs the check under `cargo test`, with one test for each contract.

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use skills_core::Registry;

use super::{Check, CheckStatus};
use crate::error::Result;

impl Check {
    /// Is the `main` of a test with `harness = false`, for `cargo test` and nextest. Each
    /// contract is a test named `check::NAME@MAJOR`, which also fails if its file is stale.
    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&Arguments::from_args(), self.trials()).exit_code()
    }

    pub(crate) fn trials(self) -> Vec<Trial> {
        self.try_trials()
            .unwrap_or_else(|failure| vec![Trial::test("check", move || Err(failure.into()))])
    }

    fn try_trials(self) -> Result<Vec<Trial>> {
        let registry = Registry::linked()?;
        let versions_by_skill = self.versions_by_skill(&registry)?;
        let shared = Arc::new((self, registry));
        let trials = versions_by_skill.into_iter().map(|(id, versions)| {
            let shared = Arc::clone(&shared);
            Trial::test(format!("check::{id}"), move || {
                let (check, registry) = &*shared;
                registry.verify(&versions.current)?;
                match check.check_skill(&id, &versions) {
                    result if result.status == CheckStatus::Ok => Ok(()),
                    result => Err(anstream::adapter::strip_str(&result.to_string()).into()),
                }
            })
        });
        Ok(trials.collect())
    }
}
