//! What the macros generate, kept readable in `snapshots/`.
//!
//! `SNAPSHOTS=overwrite cargo test -p skills-macros` renews the files.

use std::path::Path;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;

use crate::{payload, skill, skill_error};

fn assert_snapshot(name: &str, expanded: TokenStream) {
    let actual = prettyplease::unparse(&syn::parse2(expanded).unwrap());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("snapshots/{name}.expanded.rs"));
    if env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
        fs::write(&path, &actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap();
    assert!(actual.lines().eq(expected.lines()), "{} is now:\n{actual}", path.display());
}

#[test]
fn plain_parameters() {
    let function = quote! {
        /// Repeats a text.
        fn text_repeat(text: &str, #[schemars(range(min = 1))] times: u8, style: Style) -> String {
            style.apply(text).repeat(times.into())
        }
    };
    assert_snapshot(
        "plain_parameters",
        skill::function(skill::Kind::Tool, quote!(read_only), function),
    );
}

#[test]
fn method_with_input() {
    let block = quote! {
        impl Ledger {
            /// Books an entry.
            #[skill(version = "2.1.0", timeout = "5s")]
            pub async fn ledger_post(&self, #[input] entry: Entry) -> Result<Receipt, PostError> {
                self.post(entry).await
            }
        }
    };
    assert_snapshot("method_with_input", skill::methods(quote!(), block));
}

#[test]
fn constrained_payload() {
    let item = quote! {
        struct Order {
            #[schemars(length(max = 20), inner(email))]
            notify: Vec<String>,
        }
    };
    assert_snapshot("constrained_payload", payload::attribute(quote!(), item));
}

#[test]
fn error_enum() {
    let item = quote! {
        enum PostError {
            /// The period is closed.
            #[skill_error(retryable)]
            PeriodClosed,
            #[skill_error(internal)]
            Io(std::io::Error),
        }
    };
    assert_snapshot("error_enum", skill_error::derive(item));
}
