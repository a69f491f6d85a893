//! A typed call must be able to read its output, which a worker of an older minor may not give.

use ahash::AHashMap;
use parking_lot::Mutex;
use skills_schema::compare;

use crate::descriptor::{Source, derive_readable};
use crate::executor::failure::Failure;
use crate::registry::{Entry, Target};
use crate::{Contract, Registry, codes};

/// Where the types of a typed call come from.
#[derive(Clone, Copy)]
pub enum Types {
    /// The skill that is linked into this program.
    Linked,
    /// A contract, as JSON.
    File(&'static str),
}

/// The output field that one remote contract lacks, for the address of each file.
#[derive(Default)]
pub(crate) struct Shortfalls(Mutex<AHashMap<Option<usize>, Option<String>>>);

impl Shortfalls {
    /// Refuses before the skill has run what would fail once it has.
    pub(super) fn check(&self, types: Types, offered: &Contract) -> Result<(), Failure> {
        let key = match types {
            Types::Linked => None,
            Types::File(text) => Some(text.as_ptr().addr()),
        };
        match self.0.lock().entry(key).or_insert_with(|| shortfall(types, offered)) {
            Some(message) => Err(Failure::not_now(codes::UNAVAILABLE, message.clone(), None)),
            None => Ok(()),
        }
    }
}

fn shortfall(types: Types, offered: &Contract) -> Option<String> {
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
