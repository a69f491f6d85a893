//! Checks an input as a call would, without running the skill.

use skills_schema::repair::{self, CLIENT_KEYS};
use skills_schema::validation::Wording;

use crate::define::{Arguments, Injector, JobError};
use crate::executor::{Failure, payload};
use crate::log::log;
use crate::redact::Secrets;
use crate::registry::Target;
use crate::{CallId, Limits, Registry, Reply, codes};

impl Registry {
    /// Whether the skill's schema and types accept `input`, under the default limits. It needs
    /// none of the skill's dependencies, and runs nothing. The reply's `data` is null.
    pub fn dry_run(&self, name: &str, input: &[u8], is_lenient: bool) -> Reply {
        let admitted = self.find(Target::Named(name)).and_then(|index| {
            let (entry, contract) = (&self.entries[index], self.contract(index));
            let limits = Limits::default();
            // A job runs nothing, and asks for no dependency, until it is polled.
            let start = |it: Arguments<'_>| (entry.body.start)(it, Injector(None)).map(drop);
            let refusal = |mut error, secrets: Option<&Secrets>| {
                if let JobError::Internal { cause } = &mut error {
                    secrets.iter().for_each(|secrets| secrets.hide_in(cause));
                    log!(error, skill = contract.name.as_str(), %cause, "dry run failed");
                }
                let mut failure = Failure::of_job(error, contract, false);
                secrets.iter().for_each(|secrets| failure.hide(secrets, None));
                failure.error
            };
            let validator = &entry.validators(contract).map_err(|it| refusal(it, None))?.input;
            let admit = |input: &[u8]| {
                let secrets = Secrets::of_call(input, validator, &limits, None);
                payload::admit(input, validator, &limits, Wording::Full, start)
                    .map_err(|error| refusal(error, secrets.as_deref()))
            };
            admit(input).or_else(|error| {
                let may_repair = is_lenient && error.code() == codes::INVALID_INPUT;
                let repair = || repair::repair(input, contract, &CLIENT_KEYS, &limits);
                admit(&may_repair.then(repair).flatten().ok_or(error)?)
            })
        });
        Reply::new(CallId::next(), admitted.map(|()| "null".to_owned()), None)
    }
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
            |input: &str| executor.registry().dry_run("host_ping", input.as_bytes(), false);
        assert_eq!(dry_run(r#"{"host": "127.0.0.1"}"#).json(), Some("null"));
        assert_eq!(dry_run(r#"{"host": "here"}"#).error().unwrap().details()[0].path, "/host");
    }
}
