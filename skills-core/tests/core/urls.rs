//! The format `uri`, held against the `url` crate.

use serde_json::json;
use skills_core::prelude::*;
use skills_test_inputs::cases;

use crate::support::{Notes, call, code, executor, mistakes};

#[payload]
struct Link {
    #[schemars(url)]
    url: String,
}

/// Gives back a link.
#[skill(read_only)]
async fn url_echo(#[input] link: Link) -> Link {
    link
}

/// Gives any text as a link.
#[skill(read_only)]
async fn url_give(text: String) -> Link {
    Link { url: text }
}

#[tokio::test]
async fn fuzz_what_the_url_crate_writes_is_valid() {
    let executor = executor(&["url_echo"]);
    let starts = ["https://a.example/", "https://", "file:///", "git://", "git:/", "mailto:"];
    let random = cases(2_000).map(|mut rng| {
        let rest = String::from_iter((0..rng.u8(..8)).map(|_| {
            rng.choice(r##"a1/?#:@[]%|^\`{}"<> 'é"##.chars().collect::<Vec<_>>()).unwrap()
        }));
        format!("{}{rest}", starts[rng.usize(..starts.len())])
    });
    let texts =
        random.chain(["https://a.example/?ids[]=1".to_owned(), "http://[::1]:80/a|b".to_owned()]);
    for url in texts.filter_map(|text| url::Url::parse(&text).ok()) {
        let reply = executor.call_json("url_echo", json!({"url": url.as_str()}).to_string()).await;
        assert_eq!(code(&reply), "ok", "{url}");
    }
}

#[tokio::test]
async fn a_refusal_names_the_character() {
    for (url, character) in [
        ("https://a.example/a b", "' '"),
        ("https://a.example/?q=é", "'é'"),
        (r"https://a.example\@b.example/", r"'\\'"),
    ] {
        let named = format!("; {character} is not allowed where it stands");
        let [mistake] = &mistakes(&call("url_echo", json!({"url": url})).await)[..] else {
            panic!()
        };
        assert!(mistake.ends_with(&named), "{mistake}");
        let log = Notes::default();
        let _capturing = log.capture_log();
        assert_eq!(code(&call("url_give", json!({"text": url})).await), "OUTPUT_SCHEMA_VIOLATION");
        assert!(log.all().concat().contains(&named), "{:?}", log.all());
    }
    let reply = call("url_echo", json!({"url": "a.example/b"})).await;
    assert_eq!(mistakes(&reply), [r#"/url: must be an absolute URI, got "a.example/b""#]);
}
