//! `serve --oauth`, against npm's oidc-provider and against issuers that are set up wrongly.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};

use super::http::{Answer, Site, start};
use super::operating::subscribe;
use super::{LEGACY, Running, initialize, request, served, until};

const AUDIENCE: &str = "https://tools.example/mcp";
const METADATA: &str = "/.well-known/oauth-protected-resource/mcp";

struct Issuer {
    process: Running,
    answers: BufReader<ChildStdout>,
    url: String,
}

impl Issuer {
    fn start() -> Self {
        let mut command = Command::new("node");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/outside/issuer.js"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut issuer = Self { process: Running(child), answers, url: String::new() };
        issuer.url = issuer.answer().as_str().unwrap().to_owned();
        issuer
    }

    fn answer(&mut self) -> Value {
        serde_json::from_str(&(&mut self.answers).lines().next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, command: &str, options: Value) -> Value {
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{}", json!([command, options])).unwrap();
        self.answer()
    }

    fn token(&mut self, scope: &str) -> Value {
        self.ask("token", json!({"resource": AUDIENCE, "scope": scope}))
    }

    fn changed(&mut self, token: &Value, header: Value, claims: Value) -> Value {
        self.ask("changed", json!({"token": token, "header": header, "claims": claims}))
    }

    fn serve(&self) -> (Running, Site) {
        let mut command = served(&["--oauth", &self.url, "--audience", AUDIENCE]);
        start(command.env("SKILLS_TOKENS", "- {id: scraper, token: the-token-of-the-scraper}"))
    }
}

#[track_caller]
fn bearer(token: &Value) -> String {
    format!("Bearer {}", token.as_str().unwrap_or_else(|| panic!("no token: {token}")))
}

fn open_vault(site: &Site, token: &Value) -> Answer {
    let message = request(LEGACY, 1, "tools/call", json!({"name": "vault_open"}));
    site.post(&[("Authorization", &bearer(token))], &message)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

#[test]
#[ignore = "needs Node 24"]
fn a_client_finds_the_issuer_and_its_token_gives_its_scopes() {
    let mut issuer = Issuer::start();
    let (_server, site) = issuer.serve();
    let challenge = site.post(&[], &initialize());
    let ending = format!(r#"scope="vault", resource_metadata="https://tools.example{METADATA}""#);
    assert_eq!(challenge.status, 401);
    assert!(challenge.header("www-authenticate").ends_with(&ending), "{}", challenge.head);
    let metadata = Answer::read(site.open(&format!("GET {METADATA}"), &[], "")).json();
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    assert_eq!(
        (&metadata["resource"], &metadata["scopes_supported"]),
        (&json!(AUDIENCE), &json!(["vault"]))
    );

    for alg in ["RS256", "PS256", "ES256", "EdDSA"] {
        let token =
            issuer.ask("token", json!({"resource": AUDIENCE, "scope": "other vault", "alg": alg}));
        assert_eq!(
            open_vault(&site, &token).json()["result"]["content"][0]["text"],
            "true",
            "{alg}"
        );
    }
    let narrow = issuer.token("other");
    let refusal = open_vault(&site, &narrow);
    assert_eq!(refusal.status, 403);
    assert!(
        refusal
            .header("www-authenticate")
            .ends_with(&format!(r#"error="insufficient_scope", {ending}"#))
    );
    let listed =
        issuer.changed(&narrow, json!({"kid": null}), json!({"scope": null, "scp": ["vault"]}));
    assert!(open_vault(&site, &listed).json()["result"].is_object());

    // The holder of a fixed token cannot ask for more, and is not told that the skill exists.
    let fixed = open_vault(&site, &json!("the-token-of-the-scraper")).json();
    assert_eq!(fixed["error"]["code"], -32602);

    let ending = issuer.changed(&narrow, json!({}), json!({"exp": now() - 22}));
    assert_eq!(subscribe(&site, &[("Authorization", &bearer(&ending))]).next(), None);
}

#[test]
#[ignore = "needs Node 24"]
fn a_token_that_is_not_for_this_server_now_is_refused() {
    let mut issuer = Issuer::start();
    let ((_server, site), good) = (issuer.serve(), issuer.token("vault"));
    assert_eq!(open_vault(&site, &issuer.changed(&good, json!({}), json!({}))).status, 200);

    let elsewhere = json!({"resource": "https://other.example/mcp", "scope": "vault"});
    let mut bad =
        vec![issuer.ask("token", elsewhere), Issuer::start().token("vault"), json!("a.b.c")];
    for claims in [
        json!({"exp": now() - 600}),
        json!({"nbf": now() + 600}),
        json!({"iss": "https://other.example"}),
        json!({"cnf": {"jkt": "a-key"}}),
        json!({"exp": null}),
        json!({"aud": null}),
        json!({"iss": null}),
        json!({"sub": null}),
    ] {
        bad.push(issuer.changed(&good, json!({}), claims));
    }
    for alg in ["none", "HS256", "ES256"] {
        bad.push(issuer.changed(&good, json!({"alg": alg}), json!({})));
    }
    let other = issuer.token("other");
    let [signed, signature] =
        [&good, &other].map(|it| it.as_str().unwrap().rsplit_once('.').unwrap());
    bad.push(format!("{}.{}", signed.0, signature.1).into());
    for token in bad {
        let answer = open_vault(&site, &token);
        assert_eq!(answer.status, 401, "{token}");
        assert!(
            answer.header("www-authenticate").contains(r#"error="invalid_token", scope="vault""#)
        );
    }
}

#[test]
#[ignore = "needs Node 24"]
fn a_rotated_key_is_fetched_at_a_bounded_rate() {
    let (started, mut issuer) = (Instant::now(), Issuer::start());
    let ((_server, site), old) = (issuer.serve(), issuer.token("vault"));
    assert_eq!(open_vault(&site, &old).status, 200);
    issuer.ask("rotate", json!({}));
    let new = issuer.token("vault");
    until(|| open_vault(&site, &new).status == 200);
    assert!((0..50).all(|_| open_vault(&site, &old).status == 401));
    let fetches = issuer.ask("fetches", json!({})).as_u64().unwrap();
    assert!(fetches <= 1 + started.elapsed().as_secs() / 5, "{fetches}");
}

#[test]
#[ignore = "needs Node 24"]
fn an_issuer_that_is_down_gives_503_only_for_keys_that_are_not_known() {
    let mut issuer = Issuer::start();
    let token = issuer.token("vault");
    issuer.ask("down", json!({"isDown": true}));
    let (_server, site) = issuer.serve();
    assert_eq!(open_vault(&site, &token).status, 503);
    issuer.ask("down", json!({"isDown": false}));
    until(|| open_vault(&site, &token).status == 200);

    let unknown = issuer.changed(&token, json!({"kid": "another"}), json!({}));
    drop(issuer);
    until(|| open_vault(&site, &unknown).status == 503);
    assert_eq!(open_vault(&site, &token).status, 200);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_issuer_that_is_set_up_wrongly_fails_the_start() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let root = format!("http://{}", listener.local_addr().unwrap());
    let document = |document: Value| get(async move || document.to_string());
    let metadata = |path, keys| {
        document(json!({"issuer": format!("{root}{path}"), "jwks_uri": format!("{root}{keys}")}))
    };
    let issuers = Router::new()
        .route("/.well-known/oauth-authorization-server/a", metadata("/a/", "/keys"))
        .route("/.well-known/openid-configuration/b", metadata("/b", "/nothing"))
        .route("/c/.well-known/openid-configuration", metadata("/c", "/keys"))
        .route("/keys", document(json!({"keys": [{"kty": "oct", "k": "c2VjcmV0"}]})));
    tokio::spawn(axum::serve(listener, issuers).into_future());

    for (issuer, mistake) in [
        (format!("{root}/a"), "/a/`, and not `"),
        (format!("{root}/b"), "there is no key set at"),
        (format!("{root}/c"), "the issuer has no RSA, ECDSA or Ed25519 key"),
        (format!("{root}/d"), "there is no metadata"),
        (root.replace("http", "ftp"), "is not an https URL"),
    ] {
        let run = crate::feed(
            &mut served(&["--http", "0", "--oauth", &issuer, "--audience", AUDIENCE]),
            b"",
        );
        assert!(run.status == 2 && run.stderr.contains(mistake), "{}", run.stderr);
    }
}
