use serde_json::{Value, json};
use skills_core::prelude::*;

use super::{PNG, TABLE, echoes};
use crate::support::{call, code, executor, mistakes};

const PDF: &[u8] = b"%PDF-1.7\n";

#[payload]
struct Picture(#[schemars(mime = ["image/*"])] Blob);

/// Returns its first file, which must be a PNG.
#[skill]
async fn album_open(
    #[schemars(mime = ["application/pdf", "image/png"])] cover: Blob,
    #[schemars(mime = ["image/jpeg"])] portrait: Option<Picture>,
    #[serde(default)]
    #[schemars(inner(mime = ["text/csv"]))]
    tables: Vec<Blob>,
    #[schemars(mime = ["image/png"])] key: Option<Secret<Blob>>,
) -> Picture {
    drop((portrait, tables, key));
    Picture(cover)
}

fn blob(bytes: impl AsRef<[u8]>) -> Value {
    json!(Blob::from(bytes.as_ref()))
}

fn with_file(schema: Value) -> skills_core::Builder {
    echoes([("take", json!({"accepts": null, "input_schema": {"properties": {"file": schema}}}))])
}

#[tokio::test]
async fn a_refusal_names_what_is_allowed_and_what_was_found() {
    let input = json!({
        "cover": blob(TABLE),
        "portrait": blob(PNG),
        "tables": [blob(TABLE), blob(PDF)],
        "key": blob(PDF),
    });
    assert_eq!(
        mistakes(&call("album_open", input).await),
        [
            "/cover: must be a file of type application/pdf or image/png, got text/csv",
            "/key: must be a file of type image/png",
            "/portrait: must be a file of type image/jpeg, got image/png",
            "/tables/1: must be a file of type text/csv, got application/pdf",
        ]
    );
}

#[tokio::test]
async fn it_holds_for_typed_calls_and_for_outputs() {
    let executor = executor(&["album_open"]);
    let input = |cover: &[u8]| json!({"cover": blob(cover), "portrait": null}).to_string();
    assert_eq!(code(&executor.call_json("album_open", input(PNG)).await), "ok");
    let reply = executor.call_json("album_open", input(PDF)).await;
    assert_eq!(code(&reply), "OUTPUT_SCHEMA_VIOLATION");

    let typed = AlbumOpenSkill::call(&executor, (Blob::default(), None, Vec::new(), None)).await;
    assert!(typed.err().unwrap().message().ends_with("got an empty file"));
}

#[tokio::test]
async fn a_file_is_allowed_as_each_type_that_it_is_valid_as() {
    type Files<'a> = &'a [&'a [u8]];
    let large = [PNG, &[7; 200_000]].concat();
    let cases: [(&str, Files<'_>, Files<'_>); 7] = [
        ("Image/PNG", &[PNG, &large], &[PDF, b"PNG"]),
        ("text/plain", &[b"", b"{}", TABLE.as_bytes()], &[PNG, PDF]),
        (
            "text/csv",
            &[b"a,b", b"full name\nAda\n", b"note\nDue: soon\nx;y\n", b"{\n1\n2"],
            &[b"Hi, Ada.\nIt is done.", b"[1,2]", b"<a/>"],
        ),
        ("text/tab-separated-values", &[b"a\tb", b"id\n7\n"], &[TABLE.as_bytes()]),
        ("application/json", &[b"42", b"\xef\xbb\xbf{}"], &[b"", b"{a}", b"{}\n{}"]),
        ("application/x-ndjson", &[b"{}\n", b"1\n2\n"], &[b"{\n}", b"a"]),
        ("application/octet-stream", &[b"", PNG], &[]),
    ];
    for (name, allowed, refused) in cases {
        let schema = json!({"type": "string", "format": "byte", "allowed_mime_types": [name]});
        let executor = with_file(schema).build().unwrap();
        for (files, expected) in [(allowed, "ok"), (refused, "INVALID_INPUT")] {
            for (index, file) in files.iter().enumerate() {
                let reply = executor.call_json("take", json!({"file": blob(file)}).to_string());
                assert_eq!(code(&reply.await), expected, "{name}, file {index}");
            }
        }
    }
}

#[tokio::test]
async fn a_flood_of_wrong_files_is_cut_short() {
    let reply = call("album_open", json!({"cover": blob(PNG), "tables": vec![blob(PDF); 6000]}));
    let message = reply.await.error().unwrap().message().to_owned();
    assert!(message.ends_with("and more than can be listed"), "{message}");
}

#[test]
fn a_list_that_could_not_be_enforced_stops_the_start() {
    let bytes = |types| json!({"type": "string", "format": "byte", "allowed_mime_types": types});
    for (schema, expected) in [
        (bytes(json!(["text/markdown"])), "no media type that can be told from bytes"),
        (bytes(json!("image/png")), "lists one or more media types"),
        (bytes(json!([])), "lists one or more media types"),
        (json!({"type": "string", "allowed_mime_types": ["image/png"]}), "a `Blob` only"),
        (
            json!({"items": {"format": "byte"}, "allowed_mime_types": ["image/png"]}),
            "a `Blob` only",
        ),
    ] {
        let error = with_file(schema).build().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
