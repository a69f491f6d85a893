//! Attributes that serde and schemars take, but that would not do what they say.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Meta};

use super::constraint;
use crate::attrs;
use crate::errors::Errors;

/// Validation crates whose rules schemars reads in part, and the executor never runs.
pub(crate) const VALIDATORS: [&str; 2] = ["validate", "garde"];

/// In `#[schemars]`, these would make the schema differ from what serde reads.
const SERDE_OPTIONS: &[&str] = &[
    "rename",
    "rename_all",
    "rename_all_fields",
    "tag",
    "content",
    "untagged",
    "default",
    "skip",
    "skip_serializing",
    "skip_serializing_if",
    "skip_deserializing",
    "flatten",
    "transparent",
    "from",
    "try_from",
    "into",
];

/// What else `#[schemars]` takes. An option that is near none of them is left to the derive.
const SCHEMARS_OPTIONS: &[&str] = &[
    "title",
    "description",
    "example",
    "extend",
    "transform",
    "with",
    "schema_with",
    "required",
    "inline",
    "bound",
    "crate",
    "deny_unknown_fields",
    "remote",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Item,
    Variant,
    Field,
}

/// Reports each such attribute and removes it, so that no derive reports it again.
pub(super) fn remove(attrs: &mut Vec<Attribute>, place: Place, errors: &mut Errors) {
    attrs.retain_mut(|attr| {
        let name = attrs::key(&attr.meta);
        if VALIDATORS.contains(&name.as_str()) {
            let message = format!(
                "the executor does not run the rules of `#[{name}]`: state them in `#[schemars(…)]`, or check them in the function"
            );
            errors.push(attr.path(), message);
            return false;
        }
        let Meta::List(list) = &mut attr.meta else {
            return true;
        };
        match name.as_str() {
            "cfg_attr" if names_a_helper(list.tokens.clone()) => {
                let message = "an attribute inside `cfg_attr` cannot be checked: write it outside, \
                               or write the field twice, each with a `#[cfg]`";
                errors.push(&list.path, message);
                false
            }
            "serde" | "schemars" => {
                let mut options = errors.keep(parse(list.tokens.clone())).unwrap_or_default();
                options.retain(|option| {
                    let problem = problem(&name, option, place);
                    problem.map(|message| errors.push(option.path(), message)).is_none()
                });
                list.tokens = quote!(#(#options),*);
                true
            }
            _ => true,
        }
    });
}

fn parse(tokens: TokenStream) -> syn::Result<Vec<Meta>> {
    let mut starts_option = true;
    for token in tokens.clone() {
        let is = |wanted| matches!(&token, TokenTree::Punct(punct) if punct.as_char() == wanted);
        if starts_option && is('!') {
            let message = "`!` makes the schema differ from what serde reads: \
                           remove it, or name the schema's type in `with = \"…\"`";
            return Err(syn::Error::new(token.span(), message));
        }
        starts_option = is(',');
    }
    attrs::parse_list(tokens)
}

/// Whether the arguments of a `cfg_attr` hold an attribute for the derives.
fn names_a_helper(tokens: TokenStream) -> bool {
    let metas = attrs::parse_list(tokens).unwrap_or_default();
    metas.iter().skip(1).any(|meta| match (attrs::key(meta).as_str(), meta) {
        ("cfg_attr", Meta::List(list)) => names_a_helper(list.tokens.clone()),
        ("serde" | "schemars", _) => true,
        (name, _) => VALIDATORS.contains(&name),
    })
}

fn problem(attribute: &str, option: &Meta, place: Place) -> Option<String> {
    let key = attrs::key(option);
    Some(match (attribute, key.as_str()) {
        ("serde", "alias") => {
            "the schema does not list an alias, so no caller could use it: remove it, or use `rename`".to_owned()
        }
        ("serde", "other") => {
            "the schema refuses unknown variants, so `other` would catch none: remove it, or take a `String`".to_owned()
        }
        ("serde", _) if constraint::is_constraint(option) => {
            format!("`{key}` is a constraint: write it in `#[schemars(…)]`")
        }
        // On an item, `rename` only names the schema, which is harmless.
        ("schemars", "rename") if place == Place::Item => return None,
        ("schemars", key) if SERDE_OPTIONS.contains(&key) => format!(
            "here `{key}` changes the schema, but not what is read and written: move it to `#[serde(…)]`"
        ),
        ("schemars", _) if place != Place::Field && constraint::is_constraint(option) => {
            format!("`{key}` constrains a field: move it to the field itself")
        }
        ("schemars", key) if !constraint::is_constraint(option) && !SCHEMARS_OPTIONS.contains(&key) => {
            let known = constraint::NAMES.iter().chain(SCHEMARS_OPTIONS);
            let meant = skills_contract::nearest(key, known.copied())?;
            format!("unknown option `{key}`{}", skills_contract::suggestion(meant))
        }
        _ => return None,
    })
}
