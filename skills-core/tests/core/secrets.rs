use std::collections::BTreeMap;
use std::net::SocketAddr;

use serde_json::json;
use skills_core::prelude::*;

use crate::support::{Notes, builder, call, code, executor};

#[payload]
struct Login {
    #[schemars(length(min = 12), regex(pattern = "^[a-z]+$"))]
    password: Secret<String>,
}

/// Logs in.
#[skill]
async fn login(
    login: Option<Login>,
    pin: Option<Secret<u16>>,
    keys: Option<Secret<BTreeMap<String, SocketAddr>>>,
    #[schemars(range(min = 1))] tries: Option<u8>,
) -> usize {
    let _ = (pin, keys, tries);
    login.map_or(0, |login| login.password.expose().len())
}

#[tokio::test]
async fn a_secret_reaches_the_function_through_both_doors() {
    let password = "correcthorse";
    assert_eq!(call("login", json!({"login": {"password": password}})).await.json(), Some("12"));
    let login = Login { password: password.to_owned().into() };
    assert_eq!(
        LoginSkill::call(&executor(&["login"]), (Some(login), None, None, None)).await.unwrap(),
        12
    );
}

#[tokio::test]
async fn no_refusal_shows_a_secret() {
    let log = Notes::default();
    let _log = log.capture_log();
    for input in [
        r#"{"login": {"password": "X987654"}}"#,
        r#"{"login": {"pasword": "X987654"}}"#,
        r#"{"login": "{\"password\": \"X987654\"}"}"#,
        r#"{"login": {"password": 987654321}}"#,
        r#"{"login": {"password": "X987654"#,
        r#"{"pin": 987654321}"#,
        r#"{"keys": {"X987654": 987654321}}"#,
        r#"{"keys": {"X987654": "X987654"}}"#,
        r#"{"keys": {"X987654": "", "X987654": ""}}"#,
    ] {
        let reply = call("login", input).await;
        assert_eq!(code(&reply), "INVALID_INPUT");
        assert!(!format!("{reply} {reply:?} {:?}", log.all()).contains("987654"), "{reply}");
    }
    assert!(
        call("login", json!({"tries": 0})).await.to_string().contains("must be at least 1, got 0")
    );
}

/// Would hand out a secret.
#[skill]
fn leak() -> Login {
    Login { password: String::new().into() }
}

#[test]
fn a_secret_in_an_output_stops_start_up() {
    assert!(
        builder(&["leak"]).build().unwrap_err().to_string().contains("the output holds a `Secret`")
    );
}

#[derive(Debug, thiserror::Error, SkillError)]
enum Voucher {
    /// There is no such voucher.
    #[error("voucher {0} is unknown")]
    Unknown(String),
}

/// Repeats its secret in an error, or in a panic.
#[skill]
fn blab(code: Secret<String>, panics: bool) -> Result<(), Voucher> {
    assert!(!panics, "cannot read {}", code.expose());
    Err(Voucher::Unknown(code.expose().clone()))
}

#[tokio::test]
async fn a_secret_that_a_skill_repeats_in_its_error_is_hidden() {
    let log = Notes::default();
    let _log = log.capture_log();
    let declared = call("blab", json!({"code": "X987654", "panics": false})).await;
    assert_eq!(declared.error().unwrap().message(), "voucher [secret] is unknown");
    call("blab", json!({"code": "X987654", "panics": true})).await;
    let log = format!("{:?}", log.all());
    assert!(log.contains("cannot read [secret]") && !log.contains("987654"), "{log}");
}

#[test]
fn a_secret_where_it_cannot_be_hidden_stops_start_up() {
    let mut contract = skills_core::Contract::new("legacy", "Uses an old keyword.");
    contract.input_schema["dependencies"] =
        json!({"user": {"properties": {"pin": {"writeOnly": true}}}});
    let run = async |_: serde_json::Value, _| Ok::<_, skills_core::CodedError>(());
    let error = builder(&[]).register(contract, run).build().unwrap_err();
    assert!(error.to_string().contains("write `dependentSchemas`"), "{error}");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pair {
    user: String,
    password: Secret<String>,
}

/// A user whose password is not the user's name.
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Pair")]
struct Account {
    user: String,
    password: Secret<String>,
}

impl TryFrom<Pair> for Account {
    type Error = String;

    fn try_from(Pair { user, password }: Pair) -> Result<Self, String> {
        match user == *password.expose() {
            true => Err(format!("{} is too easy", password.expose())),
            false => Ok(Self { user, password }),
        }
    }
}

/// Opens an account.
#[skill]
async fn account_open(account: Account) -> String {
    account.user
}

#[test]
fn a_dry_run_hides_a_secret_that_a_type_repeats() {
    let input = br#"{"account": {"user": "X987654", "password": "X987654"}}"#;
    let reply = executor(&["account_open"]).registry().dry_run("account_open", input, false);
    let shown = reply.to_string();
    assert!(shown.contains("is too easy") && !shown.contains("987654"), "{shown}");
}
