//! Judges an input as a call would, and goes no further.

use skills_schema::json::Arguments;
use skills_schema::repair::{self, CLIENT_KEYS};
use skills_schema::validation::Wording;

use super::failure::Failure;
use super::{Target, panic};
use crate::job::Injector;
use crate::log::log;
use crate::{CallError, CallId, Limits, Registry, Reply, codes};

/// Whether the skill's schema and types accept `input`. The reply's `data` is null.
pub fn dry_run(registry: &Registry, name: &str, input: &[u8], is_lenient: bool) -> Reply {
    let judged = registry.find(Target::Named(name)).and_then(|index| {
        admit(registry, index, input).or_else(|error| {
            let may_repair = is_lenient && error.code() == codes::INVALID_INPUT;
            let (contract, limits) = (registry.contract(index), Limits::default());
            let repaired =
                may_repair.then(|| repair::repair(input, contract, &CLIENT_KEYS, &limits));
            admit(registry, index, &repaired.flatten().ok_or(error)?)
        })
    });
    Reply::new(CallId::next(), judged.map(|()| "null".to_owned()), None)
}

fn admit(registry: &Registry, index: usize, input: &[u8]) -> Result<(), CallError> {
    let (entry, contract) = (&registry.entries[index], registry.contract(index));
    let unknown = |cause: String| {
        log!(error, skill = contract.name.as_str(), %cause, "dry run failed");
        Failure::unknown(cause, contract, false).error
    };
    let validators = entry.validators(contract).map_err(|problems| unknown(problems.join("; ")))?;
    // A job runs nothing, and asks for no dependency, until it is polled.
    let start = |arguments: Arguments<'_>| (entry.body.start)(arguments, Injector(None));
    panic::catch(|| {
        validators.input.read_input(input, &Limits::default(), Wording::Full, start).map(drop)
    })
    .map_err(unknown)?
    .map_err(|mistakes| Failure::invalid_input(mistakes).error)
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use crate::{CodedError, Contract, Executor};

    #[test]
    fn a_type_may_refuse_what_its_schema_accepts() {
        #[derive(serde::Deserialize)]
        struct Input {
            host: Ipv4Addr,
        }
        let mut contract = Contract::new("host_ping", "Pings.");
        contract.input_schema = serde_json::json!({"properties": {"host": {"type": "string"}}});
        let ping = |input: Input, _| async move { Ok::<_, CodedError>(input.host) };
        let executor = Executor::builder().register(contract, ping).build().unwrap();
        let dry_run =
            |input: &str| super::dry_run(executor.registry(), "host_ping", input.as_bytes(), false);
        assert_eq!(dry_run(r#"{"host": "127.0.0.1"}"#).json(), Some("null"));
        assert_eq!(dry_run(r#"{"host": "here"}"#).error().unwrap().details()[0].path, "/host");
    }
}
