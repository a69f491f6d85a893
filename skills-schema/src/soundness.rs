//! What can be wrong with a schema itself.

use jsonschema::canonical::UnsatisfiableReason;
use jsonschema::draft202012;
use serde_json::{Value, json};
use skills_contract::schema::{Part, Side, bounds, keywords, place, pointer, walk};
use skills_contract::{Contract, Limits, media};

use crate::json;
use crate::validation::{DRAFT, Validator, analysis, formats, invalid, options};

/// What keeps the normalised schemas of a file from being enforced as they were meant, in the
/// form of [`Contract::mistakes`].
pub fn unenforceable(contract: &Contract) -> Vec<(String, String)> {
    let misspelt = of_both_schemas(contract, |schema, _| {
        let of_part = |(_, part)| [keywords::misspelt(&part), keywords::unknown_types(&part)];
        Part::root(schema).all().into_iter().flat_map(of_part).flatten().collect()
    });
    if !misspelt.is_empty() {
        return misspelt;
    }
    of_both_schemas(contract, |schema, side| match Validator::compile(schema, side) {
        Ok(_) => check(schema, side),
        Err(mistake) => vec![mistake],
    })
}

/// What keeps a contract's schemas from being those of a tool, whoever enforces them.
pub fn malformed(contract: &Contract) -> Vec<(String, String)> {
    of_both_schemas(contract, check_form)
}

fn of_both_schemas(
    contract: &Contract,
    check: impl Fn(&Value, Side) -> Vec<(String, String)>,
) -> Vec<(String, String)> {
    let of_side = |side: Side| {
        let mistakes = check(side.of(contract).schema, side).into_iter();
        mistakes.map(move |(pointer, message)| (format!("/{}{pointer}", side.key()), message))
    };
    Side::BOTH.into_iter().flat_map(of_side).collect()
}

fn check_form(schema: &Value, side: Side) -> Vec<(String, String)> {
    let mistake = draft202012::meta::validate(schema).err().map(|error| invalid(&error, side));
    Vec::from_iter(mistake.or_else(|| no_object(schema, side)))
}

fn no_object(schema: &Value, side: Side) -> Option<(String, String)> {
    let message = "the input schema must describe an object: take the value as a plain parameter, \
                   or wrap it in a struct";
    (side == Side::Input && schema["type"] != "object")
        .then(|| ("/type".to_owned(), message.to_owned()))
}

/// What is wrong with a schema that does compile, each with its pointer.
pub fn check(schema: &Value, side: Side) -> Vec<(String, String)> {
    let mut problems = unsatisfiable(schema, side);
    problems.extend(no_object(schema, side));
    let locate = |part| pointer_to(schema, part).unwrap_or_default();
    let subschemas = walk::all(schema);
    let secret = subschemas.iter().find(|schema| side == Side::Output && place::is_secret(schema));
    problems.extend(secret.map(|secret| {
        let message = "the output holds a `Secret` (`writeOnly`), which is never sent: \
                       leave it out, or return the plain value";
        (locate(&secret["writeOnly"]), message.to_owned())
    }));
    let legacy = subschemas.iter().filter_map(|schema| schema.get("dependencies")?.as_object());
    let secret = legacy
        .flat_map(|named| named.values())
        .flat_map(walk::all)
        .find(|schema| place::is_secret(schema));
    problems.extend(secret.map(|secret| {
        let message = "a secret (`writeOnly`) under `dependencies` cannot be hidden: write `dependentSchemas`";
        (locate(&secret["writeOnly"]), message.to_owned())
    }));
    let misplaced = misplaced_media_types(schema).into_iter();
    problems.extend(misplaced.map(|list| (locate(list), media::MISPLACED.to_owned())));
    for format in subschemas.iter().filter_map(|schema| schema.get("format")) {
        let problem = format.as_str().and_then(|format| unenforced(format, side));
        problems.extend(problem.map(|problem| (locate(format), problem)));
    }
    problems
}

/// Where in `whole` this very `part` stands.
fn pointer_to(whole: &Value, part: &Value) -> Option<String> {
    let through = |step: &str, child: &Value| {
        pointer_to(child, part).map(|rest| pointer::child("", step) + &rest)
    };
    match whole {
        _ if std::ptr::eq(whole, part) => Some(String::new()),
        Value::Object(members) => members.iter().find_map(|(key, member)| through(key, member)),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| through(&index.to_string(), item))
        }
        _ => None,
    }
}

/// The defaults of a derived input that its own schema refuses. The function would receive them.
pub fn refused_defaults(schema: &Value) -> Vec<String> {
    let (names, holders): (Vec<_>, Vec<_>) = (walk::all(schema).into_iter())
        .filter_map(|schema| schema["properties"].as_object())
        .flatten()
        .filter(|(_, field)| field.get("default").is_some_and(|default| !default.is_null()))
        .unzip();
    if holders.is_empty() {
        return Vec::new();
    }
    // The schema itself checks them as one array, so that each `$ref` keeps its target.
    let mut document = schema.clone();
    document["type"] = json!(["object", "array"]);
    document["prefixItems"] = json!(holders);
    let Ok(validator) = options().build(&document) else {
        return Vec::new();
    };
    let defaults =
        Value::from_iter(holders.iter().map(|field| field["default"].clone())).to_string();
    let refused =
        json::with_document(defaults.as_bytes(), usize::MAX, &Limits::default(), |document| {
            // A default is written as its type serialises, which may be another shape than it is read in.
            let is_about_shape = |keyword: &str| {
                matches!(
                    keyword,
                    "type"
                        | "required"
                        | "additionalProperties"
                        | "unevaluatedProperties"
                        | "anyOf"
                        | "oneOf"
                )
            };
            let errors = validator
                .iter_errors(document.root())
                .filter(|error| !is_about_shape(error.kind().keyword()));
            errors
                .filter_map(|error| {
                    pointer::segments(error.instance_path().as_str()).next()?.parse().ok()
                })
                .collect::<Vec<usize>>()
        });
    let problem = |index: usize| {
        format!(
            "the default {} of `{}` breaks that field's constraints",
            holders[index]["default"], names[index]
        )
    };
    refused.unwrap_or_default().into_iter().map(problem).collect()
}

fn unsatisfiable(schema: &Value, side: Side) -> Vec<(String, String)> {
    // What the analysis cannot model is not thereby wrong.
    let Some([modelled]) = bounds::within_reach([schema.clone()]) else { return Vec::new() };
    let Ok(mut reasons) =
        analysis().prepare(&modelled).and_then(|document| document.unsatisfiable())
    else {
        return Vec::new();
    };
    // `false` inside a schema is meant, and a parent only repeats the news of its child.
    reasons.retain(|pointer, reason| {
        pointer.is_empty() || !matches!(reason, UnsatisfiableReason::Literal)
    });
    let is_innermost =
        |pointer: &str| !reasons.keys().any(|other| other.starts_with(&format!("{pointer}/")));
    (reasons.keys().filter(|pointer| is_innermost(pointer)))
        .map(|pointer| {
            let part = schema.pointer(pointer).filter(|_| !pointer.is_empty());
            let place = part.map(|part| format!(" at {pointer}: {part}")).unwrap_or_default();
            (pointer.clone(), format!("no value can satisfy the {side} schema{place}"))
        })
        .collect()
}

/// A format of someone's own making is a note. One that only looks standard is a trap.
fn unenforced(format: &str, side: Side) -> Option<String> {
    let options = options();
    if options.is_known_format(DRAFT, format) {
        return None;
    }
    let problem = format!("the format `{format}` in the {side} schema cannot be enforced");
    if formats::NEED_IDNA.contains(&format) {
        return Some(format!("{problem} without the `idna` feature of the jsonschema crate"));
    }
    let known = options.known_formats(DRAFT);
    let meant = skills_contract::nearest(
        format,
        known.into_iter().filter(|name| name.len().abs_diff(format.len()) < 2),
    )?;
    Some(format!("{problem}; did you mean `{meant}`?"))
}

/// Each list of types that stands on something other than a `Blob`, where it would check nothing.
fn misplaced_media_types(root: &Value) -> Vec<&Value> {
    let mut holders = walk::all(root);
    holders.retain(|schema| schema.get(media::KEYWORD).is_some());
    if holders.is_empty() {
        return holders;
    }
    for schema in walk::all(root) {
        let parts = walk::in_place(root, [schema]);
        if parts.iter().any(|part| part["format"] == "byte") {
            holders.retain(|&holder| !parts.iter().any(|&part| std::ptr::eq(part, holder)));
        }
    }
    holders.into_iter().map(|holder| &holder[media::KEYWORD]).collect()
}
