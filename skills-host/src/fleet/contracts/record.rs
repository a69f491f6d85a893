//! The published versions of one major, and the rule for adding one.

use serde::{Deserialize, Serialize};
use skills_core::{Contract, Version};

use super::{FORMAT, parse};
use crate::diff::{self, Comparison, Compatibility};
use crate::fleet::steering::Steering;
use crate::fleet::subjects;

#[derive(Serialize, Deserialize)]
pub(in crate::fleet) struct Record {
    format: u32,
    /// Oldest first.
    versions: Vec<Contract>,
}

impl Default for Record {
    fn default() -> Self {
        Self { format: FORMAT, versions: Vec::new() }
    }
}

impl Record {
    pub(in crate::fleet) fn read(key: &str, value: &[u8]) -> Result<Self, String> {
        let mut record: Self = parse(value, "contracts")?;
        // Without this check, the permission to publish one skill would allow publishing any.
        if record.versions.iter().any(|contract| subjects::key(contract) != key) {
            return Err("they hold a contract of another skill".to_owned());
        }
        if record.versions.is_empty() {
            return Err("they hold no contract".to_owned());
        }
        record.versions.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(record)
    }

    /// Adds a version, and tells whether it was new. The error is the diff for which it is refused.
    pub(super) fn add(&mut self, new: &Contract, steering: &Steering) -> Result<bool, String> {
        let place = match self.versions.binary_search_by(|old| old.version.cmp(&new.version)) {
            Ok(same) => return unchanged(&self.versions[same], new).map(|()| false),
            Err(place) => place,
        };
        self.check_neighbours(new, steering)?;
        self.versions.insert(place, new.clone());
        Ok(true)
    }

    /// Compares a contract with the versions before and after it, of those that are not retired.
    pub(in crate::fleet) fn check_neighbours(
        &self,
        new: &Contract,
        steering: &Steering,
    ) -> Result<(), String> {
        let binding = || self.versions.iter().filter(|it| !steering.is_retired(&it.version));
        let older = binding().rfind(|it| it.version < new.version).map(|it| (it, follows(it, new)));
        let newer = binding().find(|it| it.version > new.version).map(|it| (it, follows(new, it)));
        older.into_iter().chain(newer).try_for_each(|(Contract { name, version, .. }, fit)| {
            let advice =
                format!("if {version} was rolled back, `fleet retire {name} {version}` unbinds it");
            fit.map_err(|diff| format!("{diff}\n  → {advice}"))
        })
    }

    /// Serialises to at most `room` bytes, dropping superseded patches first and then the oldest minors.
    pub(super) fn into_bytes(mut self, room: usize) -> Result<Vec<u8>, String> {
        loop {
            let bytes = serde_json::to_vec(&self).expect("a contract has only string keys");
            if bytes.len() <= room {
                return Ok(bytes);
            }
            if self.versions.len() <= 1 {
                let size = bytes.len();
                return Err(format!("it takes {size} bytes, and the server allows {room}"));
            }
            let is_superseded = |[old, new]: &[Contract; 2]| old.version.minor == new.version.minor;
            self.versions
                .remove(self.versions.array_windows().position(is_superseded).unwrap_or(0));
        }
    }

    /// Oldest first.
    pub(in crate::fleet) fn versions(&self) -> &[Contract] {
        &self.versions
    }

    pub(in crate::fleet) fn get(&self, version: &Version) -> Option<&Contract> {
        self.versions.iter().find(|contract| contract.version == *version)
    }
}

fn unchanged(published: &Contract, new: &Contract) -> Result<(), String> {
    let comparison = diff::compare(published, new);
    let is_same = comparison.verdict == Compatibility::Identical;
    if is_same { Ok(()) } else { Err(explain(&comparison, published)) }
}

fn follows(older: &Contract, newer: &Contract) -> Result<(), String> {
    let comparison = diff::compare(older, newer);
    let least = comparison.bump.map(|bump| bump.applied_to(&older.version));
    let is_enough = least.is_none_or(|least| newer.version >= least);
    if is_enough { Ok(()) } else { Err(explain(&comparison, older)) }
}

fn explain(comparison: &Comparison, older: &Contract) -> String {
    let diff = diff::report::comparison(comparison);
    let least =
        comparison.bump.map_or(older.version.clone(), |bump| bump.applied_to(&older.version));
    let diff = anstream::adapter::strip_str(&diff);
    format!("{diff}  → after {}, this change needs the version {least}", older.version)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn contract(version: &str, fields: &[&str]) -> Contract {
        let mut contract = Contract::new("text_echo", format!("Version {version}."));
        contract.version = version.parse().unwrap();
        let fields: Value = fields.iter().map(|&name| (name, json!({"type": "string"}))).collect();
        contract.input_schema = json!({"type": "object", "properties": fields});
        Contract::normalized(contract)
    }

    fn versions(contracts: impl IntoIterator<Item = Contract>) -> Vec<String> {
        contracts.into_iter().map(|contract| contract.version.to_string()).collect()
    }

    fn record(contracts: &[Contract]) -> Record {
        let mut record = Record::default();
        contracts
            .iter()
            .for_each(|contract| assert_eq!(record.add(contract, &Steering::default()), Ok(true)));
        record
    }

    #[test]
    fn a_version_must_fit_both_its_neighbours() {
        let mut record = record(&[contract("1.0.0", &["a"]), contract("1.2.0", &["a", "b"])]);
        assert_eq!(record.add(&contract("1.0.0", &["a"]), &Steering::default()), Ok(false));
        for (version, fields, needed) in [
            ("1.0.0", &["a", "b"][..], "1.1.0"),
            ("1.0.1", &["a", "b"], "1.1.0"),
            ("1.1.0", &["a", "c"], "2.0.0"),
            ("1.3.0", &["a"], "2.0.0"),
        ] {
            let refusal = record.add(&contract(version, fields), &Steering::default()).unwrap_err();
            assert!(refusal.contains(&format!("needs the version {needed}")), "{refusal}");
        }
        assert_eq!(record.add(&contract("1.0.1", &["a"]), &Steering::default()), Ok(true));
        assert_eq!(versions(record.versions), ["1.0.0", "1.0.1", "1.2.0"]);
    }

    #[test]
    fn a_full_record_forgets_superseded_patches_first() {
        let all = ["1.0.0", "1.1.0", "1.1.1"].map(|version| contract(version, &["a"]));
        let whole = record(&all).into_bytes(usize::MAX).unwrap().len();
        let kept = |room| {
            record(&all)
                .into_bytes(room)
                .map(|bytes| versions(Record::read("text_echo.1", &bytes).unwrap().versions))
        };
        assert_eq!(kept(whole - 1).unwrap(), ["1.0.0", "1.1.1"]);
        assert_eq!(kept(whole / 2).unwrap(), ["1.1.1"]);
        assert!(kept(10).is_err());
    }

    #[test]
    fn a_record_of_another_format_or_skill_is_not_read() {
        let bytes = record(&[contract("1.0.0", &[])]).into_bytes(usize::MAX).unwrap();
        let refusal = |key, bytes| Record::read(key, bytes).err().unwrap();
        assert!(refusal("text_echo.2", &bytes).contains("another skill"));
        assert!(refusal("a.1", br#"{"format": 2}"#).contains("format 2"));
    }
}
