//! A typed call must be able to read its output, which a worker of an older minor may not give.

use ahash::AHashMap;
use parking_lot::Mutex;
use skills_schema::compare;

use crate::define::Types;
use crate::define::descriptor::{Source, derive_readable};
use crate::registry::{Entry, Target};
use crate::{Contract, Registry};

/// For one remote contract: which output field it lacks that a caller's types need. The key is the
/// address of the caller's contract file, or none for the linked skill's types.
#[derive(Default)]
pub(crate) struct MissingFields(Mutex<AHashMap<Option<usize>, Option<String>>>);

impl MissingFields {
    /// Checked before the call, so that no skill runs whose output could not be read.
    pub(crate) fn check(&self, types: Types, offered: &Contract) -> Result<(), String> {
        let key = match types {
            Types::Linked => None,
            Types::File(text) => Some(text.as_ptr().addr()),
        };
        let mut known = self.0.lock();
        known
            .entry(key)
            .or_insert_with(|| missing_field(types, offered))
            .clone()
            .map_or(Ok(()), Err)
    }
}

fn missing_field(types: Types, offered: &Contract) -> Option<String> {
    let own: Contract = match types {
        Types::Linked => linked(offered)?,
        Types::File(text) => serde_json::from_str(text).expect("the macro wrote a contract"),
    };
    let field = compare::unpromised_field(&own.output_schema, &offered.output_schema)?;
    Some(format!(
        "this program was built for `{}` {}, and the fleet has `{}` {}, whose output may lack `{field}`",
        own.name, own.version, offered.name, offered.version
    ))
}

fn linked(offered: &Contract) -> Option<Contract> {
    let registry = Registry::new(Entry::all_linked());
    let index = registry.position(Target::Pinned(&offered.name, offered.version.major))?;
    let mut contract = registry.contract(index).clone();
    if let Some(Source::Types { output, .. }) = registry.entries[index].source() {
        contract.output_schema = derive_readable(*output);
    }
    Some(contract)
}
