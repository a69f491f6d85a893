//! Runs the check under `cargo test`, with one test for each contract.

use std::process::ExitCode;
use std::sync::Arc;

use anstream::adapter::strip_str;
use libtest_mimic::{Arguments, Trial};
use skills_core::Registry;

use super::{Check, CheckStatus, Current};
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
        let (current, policy) = (Current::of(&registry), self.policy.read()?);
        let versions_by_skill = Arc::new(self.versions_by_skill(&current)?);
        let has_file = self.policy.accept.is_some();
        let shared = Arc::new((self, registry, policy, current.command));
        let of_skill = |id: &String| {
            let (shared, all, id) =
                (Arc::clone(&shared), Arc::clone(&versions_by_skill), id.clone());
            Trial::test(format!("check::{id}"), move || {
                let (check, registry, policy, command) = &*shared;
                registry.verify(&all[&id].current)?;
                match check.check_skill(&id, &all[&id], policy, command) {
                    result if result.status == CheckStatus::Ok => Ok(()),
                    result => {
                        let mut report = result.to_string();
                        report.extend(policy.offer(&[&result.comparison]));
                        Err(strip_str(&report).into())
                    }
                }
            })
        };
        let mut trials: Vec<_> = versions_by_skill.keys().map(of_skill).collect();
        trials.extend(has_file.then(|| {
            Trial::test("check::accepted", move || {
                let (check, _, policy, command) = &*shared;
                let each = versions_by_skill.iter();
                let all =
                    each.map(|(id, it)| check.check_skill(id, it, policy, command).comparison);
                match policy.stale_report(&Vec::from_iter(&Vec::from_iter(all))).concat() {
                    none if none.is_empty() => Ok(()),
                    stale => Err(strip_str(&stale).into()),
                }
            })
        }));
        Ok(trials)
    }
}
