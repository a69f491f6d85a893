//! Replaces the forms that clients refuse, or that models misread, with plain ones.

use serde_json::{Value, json};
use skills_contract::media;
use skills_contract::schema::keywords::{self, Bound, Role};
use skills_contract::schema::walk::{self, choices, rename};
use skills_contract::schema::{JsonType, Side, tighten};

use super::{Keywords, UNIONS, describe, has, keywords_of, list, merge, pattern, take_list};

/// The keywords under which every client accepts `true` and `false` as schemas.
const MAY_BE_BOOLEAN: [&str; 3] =
    ["additionalProperties", "unevaluatedProperties", "unevaluatedItems"];

pub(super) fn tidy(schema: &mut Value, side: Side) {
    let mut keywords = keywords_of(schema.take());
    fold_unit_variants(&mut keywords);
    if are_exclusive(list(&keywords, "oneOf")) && !keywords.contains_key("anyOf") {
        rename(&mut keywords, "oneOf", "anyOf");
    }
    respell_patterns(&mut keywords);
    if side == Side::Input {
        drop_needless_nulls(&mut keywords);
        split_type_list(&mut keywords);
    }
    round_integer_bounds(&mut keywords);

    let boolean =
        |keyword: &str| Some((keyword.to_owned(), keywords.get(keyword)?.as_bool()?.into()));
    let booleans: Keywords = MAY_BE_BOOLEAN.into_iter().filter_map(boolean).collect();
    // Conditions are tidied like outputs, because dropping `null` would change their result.
    walk::for_each_subschema(&mut keywords, |role, subschema| {
        tidy(subschema, if role == Role::Test { Side::Output } else { side })
    });
    keywords.extend(booleans);
    *schema = keywords.into();
}

fn respell_patterns(schema: &mut Keywords) {
    if let Some(Value::String(text)) = schema.get_mut("pattern")
        && let Some(plain) = pattern::respell(text)
    {
        *text = plain;
    }
    if let Some(Value::Object(by_key)) = schema.get_mut("patternProperties") {
        crate::pattern::respell_keys(by_key, pattern::respell);
    }
}

/// xgrammar refuses an integer whose bound is a fraction.
fn round_integer_bounds(schema: &mut Keywords) {
    if schema.get("type").is_none_or(|name| name != "integer") {
        return;
    }
    for keyword in ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"] {
        let bound = schema.get(keyword).and_then(Value::as_f64);
        if let Some(fraction) = bound.filter(|bound| bound.fract() != 0.0) {
            let (inclusive, whole) = match keywords::bound(keyword) == Some(Bound::Lower) {
                true => ("minimum", fraction.ceil()),
                false => ("maximum", fraction.floor()),
            };
            schema.remove(keyword);
            tighten(schema, inclusive, Some((whole as i64).into()));
        }
    }
}

/// Makes one `enum` of the alternatives that only name strings, and lists their descriptions.
pub(super) fn fold_unit_variants(schema: &mut Keywords) {
    let is_unit = |branch: &Value| {
        let is_plain =
            |key: &str| matches!(key, "type" | "const" | "enum" | "title" | "description");
        choices(branch).is_some_and(|choices| choices.iter().all(Value::is_string))
            && walk::has_only(branch, is_plain)
    };
    for union in UNIONS {
        if !list(schema, union).iter().any(is_unit) {
            continue;
        }
        let (units, mut others): (Vec<_>, Vec<_>) =
            take_list(schema, union).into_iter().partition(is_unit);
        let (mut names, mut lines) = (Vec::new(), Vec::new());
        for unit in &units {
            let own = choices(unit).unwrap_or_default();
            crate::list::add_new(&mut names, own);
            lines.extend(unit["description"].as_str().map(|text| match own {
                [name] => format!("{name}: {text}"),
                _ => text.to_owned(),
            }));
        }
        let mut folded = keywords_of(json!({"type": "string", "enum": names}));
        if others.is_empty() {
            merge::exactly(schema, folded);
            lines.iter().for_each(|line| describe(schema, line));
        } else {
            lines.iter().for_each(|line| describe(&mut folded, line));
            others.insert(0, folded.into());
            schema.insert(union.to_owned(), others.into());
        }
    }
}

/// Whether no value can fit two of the alternatives, as with the variants of a tagged enum.
fn are_exclusive(branches: &[Value]) -> bool {
    let excludes = |one: &Value, other: &Value| {
        let tells_apart = |name: &str| match other["properties"].get(name) {
            Some(theirs) => (choices(&one["properties"][name]).zip(choices(theirs)))
                .is_some_and(|(ours, theirs)| !ours.iter().any(|tag| theirs.contains(tag))),
            None => {
                other["additionalProperties"] == false && other.get("patternProperties").is_none()
            }
        };

        match (one["type"].as_str(), other["type"].as_str()) {
            (Some("object"), Some("object")) => walk::required(one).any(tells_apart),
            (Some("integer" | "number"), Some("integer" | "number")) => false,
            (Some(one), Some(other)) => one != other,
            _ => false,
        }
    };
    branches.iter().enumerate().all(|(index, one)| {
        branches[..index].iter().all(|other| excludes(one, other) || excludes(other, one))
    })
}

/// Removes `null` from optional fields for which it means the same as leaving them out.
fn drop_needless_nulls(schema: &mut Keywords) {
    let required = list(schema, "required").to_vec();
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, field) in fields.into_iter().flatten() {
        if !required.iter().any(|required| required == name)
            && !gives_null_a_meaning(field)
            && let Some(field) = field.as_object_mut()
        {
            drop_null(field);
        }
    }
}

/// Whether `null` differs from absence. No keyword tells `Option<Option<T>>` from `Option<T>`, so
/// this goes by the default and by whether the description mentions null.
fn gives_null_a_meaning(field: &Value) -> bool {
    let description = field["description"].as_str().unwrap_or_default();
    let mut words = description.split(|c: char| !c.is_alphanumeric());
    !field["default"].is_null() || words.any(|word| word.eq_ignore_ascii_case("null"))
}

fn drop_null(field: &mut Keywords) {
    if field.get("default").is_some_and(Value::is_null) {
        field.remove("default");
    }
    for keyword in ["type", "enum", "anyOf", "oneOf"] {
        let is_null = |one: &Value| match keyword {
            "type" => one == "null",
            "enum" => one.is_null(),
            _ => one["type"] == "null",
        };
        let all = list(field, keyword);
        if all.iter().all(is_null) || !all.iter().any(is_null) {
            continue;
        }
        let mut rest = take_list(field, keyword);
        rest.retain(|one| !is_null(one));
        match keyword {
            "type" => _ = field.insert(keyword.to_owned(), merge::one_or_list(rest)),
            "anyOf" | "oneOf" if rest.len() == 1 => {
                merge::exactly(field, keywords_of(rest.remove(0)))
            }
            _ => _ = field.insert(keyword.to_owned(), rest.into()),
        }
    }
}

/// Turns a list of types into alternatives, each with the keywords that are about its type.
pub(super) fn split_type_list(schema: &mut Keywords) {
    if list(schema, "type").is_empty() || has(schema, &UNIONS) {
        return;
    }
    let values = schema.remove("enum");
    let mut branches = Vec::new();
    for name in take_list(schema, "type") {
        let mut branch: Keywords = (schema.iter())
            .filter(|(keyword, _)| is_about(keyword, name.as_str().unwrap_or_default()))
            .map(|(keyword, value)| (keyword.clone(), value.clone()))
            .collect();
        if let Some(Value::Array(values)) = &values {
            let fits = |value: &&Value| {
                name == walk::type_of(value) || name == "number" && value.is_number()
            };
            match values.iter().filter(fits).cloned().collect::<Vec<_>>() {
                own if own.is_empty() => continue,
                _ if name == "null" => {}
                own => _ = branch.insert("enum".to_owned(), own.into()),
            }
        }
        branch.insert("type".to_owned(), name);
        branches.push(Value::from(branch));
    }
    schema.retain(|keyword, _| branches.iter().all(|branch| branch.get(keyword).is_none()));
    merge::exactly(schema, merge::any_of(branches));
}

/// Removes what is said about the insides of arrays or objects, where the one type is another.
pub(super) fn drop_foreign_keywords(schema: &mut Keywords) {
    let Some(Value::String(own)) = schema.get("type").cloned() else { return };
    for other in ["array", "object"].into_iter().filter(|&other| other != own) {
        schema.retain(|keyword, _| !is_about(keyword, other));
    }
    if own != "array" {
        schema.remove("unevaluatedItems");
    }
}

/// Whether the keyword constrains only values of this type, and may move to an alternative for it.
fn is_about(keyword: &str, type_name: &str) -> bool {
    // These work together with the keywords beside them, so they stay in the outer schema.
    let stays = ["unevaluated", "dependent"].iter().any(|start| keyword.starts_with(start))
        || matches!(keyword, "contains" | "minContains" | "maxContains" | media::KEYWORD);
    let type_name = if type_name == "integer" { "number" } else { type_name };
    !stays && keywords::get(keyword).about.map(JsonType::name) == Some(type_name)
}
