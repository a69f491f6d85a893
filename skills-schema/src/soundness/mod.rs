//! Checks schemas themselves, for the registry at start-up, for stored files and for `contract!`.

mod spelling;

use jsonschema::canonical::UnsatisfiableReason;
use jsonschema::draft202012;
use serde_json::{Value, json};
use skills_contract::schema::keywords::{OTHER_FIELDS, UNIONS};
use skills_contract::schema::pointer::{self, Pointers};
use skills_contract::schema::{Side, is_foreign, walk};
use skills_contract::{Contract, media, nearest, suggestion};

pub use self::spelling::{misspellings, misspelt_keywords};
use crate::json;
use crate::validation::{DRAFT, Validator, analysis, formats, invalid, options};

/// A value inside a schema, and what is wrong with it.
pub type Finding<'a> = (&'a Value, String);

/// What keeps the normalised schemas of a file from being enforced as they were meant, in the
/// form of [`Contract::mistakes`].
pub fn unenforceable(contract: &Contract) -> Vec<(String, String)> {
    let misspelt = of_both_schemas(contract, |schema, _| {
        let own = walk::all(schema).into_iter().filter(|_| !is_foreign(schema));
        locate(schema, own.flat_map(misspellings).collect())
    });
    if !misspelt.is_empty() {
        return misspelt;
    }
    of_both_schemas(contract, |schema, side| match Validator::compile(schema, side) {
        Ok(_) => check(schema, side),
        Err(mistake) => vec![mistake],
    })
}

/// What makes a contract's schemas invalid for any tool, even one that another program enforces.
pub fn malformed(contract: &Contract) -> Vec<(String, String)> {
    of_both_schemas(contract, |schema, side| {
        let mistake = draft202012::meta::validate(schema).err().map(|error| invalid(&error, side));
        Vec::from_iter(mistake.or_else(|| no_object(schema, side)))
    })
}

/// Runs `check` on both schemas, and makes its pointers start at the contract.
pub fn of_both_schemas(
    contract: &Contract,
    check: impl Fn(&Value, Side) -> Vec<(String, String)>,
) -> Vec<(String, String)> {
    let of_side = |side: Side| {
        let mistakes = check(contract.schema(side), side).into_iter();
        mistakes.map(move |(pointer, message)| (format!("/{}{pointer}", side.key()), message))
    };
    Side::BOTH.into_iter().flat_map(of_side).collect()
}

fn no_object(schema: &Value, side: Side) -> Option<(String, String)> {
    let message = "the input schema must describe an object: take the value as a plain parameter, \
                   or wrap it in a struct";
    (side == Side::Input && schema["type"] != "object")
        .then(|| ("/type".to_owned(), message.to_owned()))
}

/// What is wrong with a normalised schema that does compile, each with its pointer.
pub fn check(schema: &Value, side: Side) -> Vec<(String, String)> {
    let describe = |pointer: String| {
        let part = schema.pointer(&pointer).filter(|_| !pointer.is_empty());
        let place = part.map(|part| format!(" at {pointer}: {part}")).unwrap_or_default();
        (pointer, format!("no value can satisfy the {side} schema{place}"))
    };
    let mut problems: Vec<_> = unsatisfiable(schema).into_iter().map(describe).collect();
    problems.extend(no_object(schema, side));
    problems.extend(ineffective_keywords(schema, side));
    problems.extend(locate(schema, formats_with(schema, |format| needs_idna(format, side))));
    problems
}

/// The keywords of a normalised schema that would not do what they say, each with its pointer.
/// The result does not depend on Cargo features, so `contract!` can report it at compile time.
pub fn ineffective_keywords(schema: &Value, side: Side) -> Vec<(String, String)> {
    const IN_OUTPUT: &str = "the output holds a `Secret` (`writeOnly`), which is never sent: \
        leave it out, or return the plain value";
    const IN_DEPENDENCIES: &str =
        "a secret (`writeOnly`) under `dependencies` cannot be hidden: write `dependentSchemas`";
    let all = walk::all(schema);
    let in_output = all.iter().copied().find(|it| side == Side::Output && walk::is_secret(it));
    let dependencies = all.iter().flat_map(|schema| walk::named(schema, "dependencies"));
    let in_dependencies =
        dependencies.flat_map(|it| walk::all(it.1)).find(|it| walk::is_secret(it));
    let mut found = Vec::from_iter(in_output.map(|it| (&it["writeOnly"], IN_OUTPUT.to_owned())));
    found.extend(in_dependencies.map(|it| (&it["writeOnly"], IN_DEPENDENCIES.to_owned())));
    found.extend(misplaced_media_types(schema));
    found.extend(formats_with(schema, |format| misspelt_format(format, side)));
    locate(schema, found)
}

/// Each place where `schema` breaks the meta-schema, as a pointer and the validator's message.
pub fn meta_schema_errors(schema: &Value) -> Vec<(String, String)> {
    let validator = draft202012::meta::validator();
    let errors = validator.iter_errors(schema);
    errors.map(|it| (it.instance_path().to_string(), it.to_string())).collect()
}

fn locate(root: &Value, findings: Vec<Finding<'_>>) -> Vec<(String, String)> {
    // Most schemas have no findings, and start-up should not index them.
    let pointers = std::cell::LazyCell::new(|| Pointers::new(root));
    findings.into_iter().map(|(value, text)| (pointers.of(value).to_owned(), text)).collect()
}

/// The defaults of a derived input that its own schema refuses. The function would receive them.
pub fn refused_defaults(schema: &Value) -> Vec<String> {
    let (names, holders): (Vec<_>, Vec<_>) = (walk::all(schema).into_iter())
        .flat_map(|schema| walk::named(schema, "properties"))
        .filter(|(_, field)| field.get("default").is_some_and(|default| !default.is_null()))
        .unzip();
    if holders.is_empty() {
        return Vec::new();
    }
    // The defaults are validated as one array inside the root, so that each `$ref` still resolves.
    let mut document = schema.clone();
    document["type"] = json!(["object", "array"]);
    document["prefixItems"] = json!(holders);
    let Ok(validator) = options().build(&document) else {
        return Vec::new();
    };
    // A default is written as its type serialises, which may differ in shape from what it reads.
    let about_shape = [["type", "required"], OTHER_FIELDS, UNIONS].concat();
    let defaults = holders.iter().map(|field| field["default"].clone()).collect();
    let refused = json::with_value(&defaults, |document| {
        let errors = validator.iter_errors(document.root());
        let errors = errors.filter(|error| !about_shape.contains(&error.kind().keyword()));
        let indexes = errors.filter_map(|it| pointer::segments(it.instance_path().as_str()).next());
        indexes.filter_map(|index| index.parse().ok()).collect::<Vec<usize>>()
    });
    let problem = |index: usize| {
        let (default, name) = (&holders[index]["default"], names[index]);
        format!("the default {default} of `{name}` breaks that field's constraints")
    };
    refused.unwrap_or_default().into_iter().map(problem).collect()
}

/// The pointers of the innermost subschemas that no value can satisfy.
pub fn unsatisfiable(schema: &Value) -> Vec<String> {
    // A schema that the analysis cannot model is assumed to be satisfiable.
    let Some([modelled]) = analysis::prepare([schema.clone()]) else { return Vec::new() };
    let found = analysis::options().prepare(&modelled).and_then(|it| it.unsatisfiable());
    let Ok(mut reasons) = found else { return Vec::new() };
    // In a foreign schema, such a part is a field or a form that cannot be used, and no more.
    if is_foreign(schema) && !reasons.contains_key("") {
        return Vec::new();
    }
    // `false` and `{"not": {}}` are intended. A parent is left out if its child is reported.
    reasons.retain(|pointer, reason| {
        let is_literal = matches!(reason, UnsatisfiableReason::Literal)
            || schema.pointer(pointer).is_some_and(|part| part["not"] == json!({}));
        pointer.is_empty() || !is_literal
    });
    let is_innermost =
        |pointer: &str| !reasons.keys().any(|other| other.starts_with(&format!("{pointer}/")));
    reasons.keys().filter(|pointer| is_innermost(pointer)).cloned().collect()
}

/// Each `format` in the schema for which `mistake` has a message. A foreign schema has none,
/// since any format that is not enforced there is an annotation.
fn formats_with(root: &Value, mistake: impl Fn(&str) -> Option<String>) -> Vec<Finding<'_>> {
    let own = walk::all(root).into_iter().filter(|_| !is_foreign(root));
    let formats = own.filter_map(|schema| schema.get("format"));
    formats.filter_map(|format| Some((format, mistake(format.as_str()?)?))).collect()
}

/// An unknown format is only an annotation, unless it resembles one that is enforced.
fn misspelt_format(format: &str, side: Side) -> Option<String> {
    let options = options();
    if options.is_known_format(DRAFT, format) || formats::NEED_IDNA.contains(&format) {
        return None;
    }
    let known = options.known_formats(DRAFT).into_iter();
    let meant = nearest(format, known.filter(|name| name.len().abs_diff(format.len()) < 2))?;
    Some(unenforced_format(format, side, &suggestion(meant)))
}

fn needs_idna(format: &str, side: Side) -> Option<String> {
    (formats::NEED_IDNA.contains(&format) && !options().is_known_format(DRAFT, format)).then(|| {
        unenforced_format(format, side, " without the `idna` feature of the jsonschema crate")
    })
}

fn unenforced_format(format: &str, side: Side, advice: &str) -> String {
    format!("the format `{format}` in the {side} schema cannot be enforced{advice}")
}

/// Each list of media types that stands on something other than a `Blob`, and so checks nothing.
pub fn misplaced_media_types(root: &Value) -> Vec<Finding<'_>> {
    let mut holders = walk::all(root);
    holders.retain(|schema| schema.get(media::KEYWORD).is_some());
    if holders.is_empty() {
        return Vec::new();
    }
    for schema in walk::all(root) {
        let parts = walk::in_place(root, [schema]);
        if parts.iter().any(|part| walk::is_blob(part)) {
            holders.retain(|holder| !walk::includes(&parts, holder));
        }
    }
    holders.into_iter().map(|it| (&it[media::KEYWORD], media::MISPLACED.to_owned())).collect()
}
