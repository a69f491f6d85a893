//! Many skills, of which one is seldom called and mostly fails.

use serde_json::{Value, json};
use skills_core::{BuildError, Caller, CodedError, Contract, Executor, Goal, Version};

pub(crate) const FAILING: &str = "fax_send";
pub(crate) const CALLERS: [&str; 5] =
    ["support-agent", "billing-agent", "nightly-batch", "sales-agent", "console"];

const CALLS: usize = 20_000;
/// 0.3% of them.
const FAILING_CALLS: usize = 60;

const OBJECTS: [(&str, &str); 10] = [
    ("order", "sales"),
    ("ticket", "support"),
    ("contract", "documents"),
    ("parcel", "logistics"),
    ("refund", "finance"),
    ("quote", "sales"),
    ("article", "support"),
    ("receipt", "documents"),
    ("stock", "logistics"),
    ("payment", "finance"),
];
const ACTIONS: [&str; 5] = ["find", "create", "update", "check", "archive"];

/// The linked skills, and as many more as make `size`.
pub(crate) fn executor(size: usize) -> Result<Executor, BuildError> {
    let mut failing =
        contract(FAILING.into(), "Sends a document to a fax number.".into(), "documents");
    failing.goal = Some(Goal::new("Reaches suppliers that take orders by fax only.", 2.5, "EUR"));
    let builder = Executor::builder().register(failing, async |input: Value, _| {
        match input["number"].as_u64().is_some_and(|number| number % 5 == 0) {
            true => Ok(input),
            false => Err(CodedError::new("LINE_BUSY", "which the contract does not declare")),
        }
    });
    let sound = (0..size.saturating_sub(3)).map(|index| {
        let ((object, tag), action) = (OBJECTS[index % 10], ACTIONS[index / 10 % 5]);
        let region = if index < 50 { String::new() } else { format!("_region{}", index / 50) };
        contract(
            format!("{object}_{action}{region}"),
            format!("Does `{action}` for one {object}."),
            tag,
        )
    });
    let echo = async |input: Value, _| Ok::<_, CodedError>(input);
    sound.fold(builder, |builder, contract| builder.register(contract, echo)).build()
}

fn contract(name: String, description: String, tag: &str) -> Contract {
    let mut contract = Contract::new(name, description);
    contract.version = Version::new(1, 2, 0);
    contract.tags = vec![tag.into()];
    contract.owner = Some(format!("{tag}-team"));
    contract.input_schema =
        json!({"type": "object", "properties": {"number": {"type": "integer"}}});
    contract
}

/// Makes real calls.
pub(crate) async fn call(executor: &Executor) {
    let sound: Vec<_> = executor.registry().iter().filter(|skill| skill.name != FAILING).collect();
    let names = sound.iter().map(|skill| skill.name.as_str()).cycle();
    let names = std::iter::repeat_n(FAILING, FAILING_CALLS).chain(names).take(CALLS);
    for (number, name) in names.enumerate() {
        let input = match name {
            "invoice_read" => json!({"date": "2026-03-01"}),
            "ledger_post" => json!({"entry": "rent", "token": "generated"}),
            _ => json!({"number": number}),
        };
        let caller = Caller::new(CALLERS[number % CALLERS.len()]).with_scopes(["ledger"]);
        executor.call_json(name, input.to_string()).caller(caller).await;
    }
}
