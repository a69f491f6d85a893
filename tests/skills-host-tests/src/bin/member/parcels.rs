//! A read and a write in the version that `MEMBER_VERSION` names, which both answer with it.
//! Each `MEMBER_FAULT`th call is a fault, and `MEMBER_RATE` is the write's rate limit.
//! The entry `lost` gets a declared error, and with `MEMBER_CRASH` each call ends the process.

use std::env;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};
use skills_core::{Builder, CodedError, Contract, ErrorCode};

pub(crate) fn register(mut builder: Builder) -> Builder {
    let Ok(version) = env::var("MEMBER_VERSION") else { return builder };
    let period: Option<u64> = env::var("MEMBER_FAULT").ok().map(|it| it.parse().unwrap());
    let read = json!({"name": "parcel_track", "read_only": true, "retry_policy": {"on": ["TIMEOUT"], "backoff_ms": 10}});
    let write = json!({"name": "parcel_send", "rate_limit": env::var("MEMBER_RATE").ok()});
    for mut contract in [read, write] {
        let is_write = contract["read_only"].is_null();
        contract["version"] = version.clone().into();
        contract["description"] = "Names its version.".into();
        contract["input_schema"] =
            json!({"type": "object", "properties": {"entry": {"type": "string"}}});
        contract["output_schema"] = json!({"type": "object"});
        let (version, calls) = (version.clone(), Arc::new(AtomicU64::new(0)));
        let mut contract: Contract = serde_json::from_value(contract).unwrap();
        contract.error_codes.push(ErrorCode::new("LOST", "The parcel is lost."));
        builder = builder.register(contract, move |input: Value, _| {
            let (version, number) = (version.clone(), calls.fetch_add(1, Relaxed) + 1);
            async move {
                if env::var_os("MEMBER_CRASH").is_some() {
                    std::process::exit(101);
                } else if period.is_some_and(|period| number % period == 0) {
                    return Err(CodedError::new("UNDECLARED", "this version is faulty"));
                } else if input["entry"] == "lost" {
                    return Err(CodedError::new("LOST", "the parcel is lost"));
                }
                input["entry"].as_str().filter(|_| is_write).into_iter().for_each(crate::record);
                crate::pause(2).await;
                Ok(json!({"version": version}))
            }
        });
    }
    builder
}
