//! Methods, errors, and payloads that come close to what is refused.

use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::json;
use skills_core::prelude::*;
use skills_core::{CallError, codes};

use crate::{executor, output};

#[payload]
#[serde(untagged)]
enum Place {
    City { city: String },
    Street { city: String, street: String },
}

/// Returns the place.
#[skill]
fn place_echo(place: Place) -> Place {
    place
}

#[tokio::test]
async fn an_earlier_untagged_variant_drops_no_field() {
    for place in [json!({"city": "a"}), json!({"city": "a", "street": "b"})] {
        assert_eq!(output("place_echo", json!({"place": place})).await, place);
    }
    let executor = executor("place_echo");
    let schema = &executor.registry().get("place_echo").unwrap().output_schema;
    assert_eq!(schema["anyOf"][0]["required"], json!(["city"]));
    assert_eq!(schema["anyOf"][0].get("additionalProperties"), None);
}

#[payload]
#[derive(serde::Serialize)]
struct Note {
    /// Left out, or not empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1))]
    tags: Vec<String>,
    #[serde(skip)]
    text: u8,
    #[serde(rename = "text")]
    body: String,
}

/// Returns the note.
#[skill]
fn note_echo(#[input] note: Note) -> (u8, Note) {
    (note.text, note)
}

#[tokio::test]
async fn a_skipped_field_leaves_its_name_free() {
    assert_eq!(output("note_echo", json!({"text": "a"})).await, json!([0, {"text": "a"}]));
}

#[derive(Debug, PartialEq, thiserror::Error, SkillError)]
enum TakeError {
    /// There are too few.
    #[error("only {left} left")]
    #[skill_error(code = "SOLD_OUT", retryable)]
    TooFew { left: u8 },
    #[error("ask for one at least")]
    #[skill_error(forbidden)]
    Nothing,
    #[error("the shelf broke")]
    #[skill_error(internal)]
    Shelf,
}

type Taken<T> = Result<T, TakeError>;

struct Stock(AtomicU8);

#[skills]
impl Stock {
    /// Takes some, and tells how many are left.
    #[skill]
    async fn stock_take(&self, count: u8) -> Taken<u8> {
        match count {
            0 => Err(TakeError::Nothing),
            u8::MAX => Err(TakeError::Shelf),
            _ => (self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(count)
            }))
            .map(|before| before - count)
            .map_err(|left| TakeError::TooFew { left }),
        }
    }

    /// Tells how many there are.
    #[skill(read_only)]
    fn stock_count(#[inject] stock: &Self) -> u8 {
        stock.0.load(Ordering::Relaxed)
    }
}

#[tokio::test]
async fn methods_share_their_value_and_keep_their_errors() {
    let builder = Executor::builder().only(["stock_take", "stock_count"]);
    let executor = builder.provide(Stock(5.into())).build().unwrap();
    let take = |count| StockTakeSkill::call(&executor, count);
    assert_eq!(take(2).await.unwrap(), 3);
    assert_eq!(StockCountSkill::call(&executor, ()).await.unwrap(), 3);

    let error: CallError<TakeError> = take(4).await.unwrap_err();
    assert_eq!(
        (error.code(), error.message(), error.retryable()),
        ("SOLD_OUT", "only 3 left", true)
    );
    assert_eq!(error.declared(), Some(&TakeError::TooFew { left: 3 }));
    assert_eq!(take(0).await.unwrap_err().code(), codes::FORBIDDEN);
    let error = take(u8::MAX).await.unwrap_err();
    assert_eq!((error.code(), error.declared()), (codes::UNKNOWN_ERROR, None));
}
