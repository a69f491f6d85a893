//! The options that say which files are routed to a skill.

use skills_contract::routing::{self, Accepts, Magic};
use skills_contract::{media, rules};
use syn::{Expr, ExprLit, Lit, Meta};

use crate::attrs;
use crate::errors::{Errors, at, error};

pub(super) fn accepts(meta: &Meta, errors: &mut Errors) -> syn::Result<Accepts> {
    const OPTIONS: &[&str] = &["mime", "magic", "pattern", "tags", "field"];
    let mut accepts = Accepts::default();
    let mut own = Errors::default();
    for (key, option) in attrs::options(attrs::nested(meta)?, OPTIONS, &mut own) {
        own.keep(set(&mut accepts, &key, &option));
    }
    if errors.absorb(own) {
        at(meta, accepts.check_conditions())?;
    }
    Ok(accepts)
}

fn set(accepts: &mut Accepts, key: &str, meta: &Meta) -> syn::Result<()> {
    match key {
        "mime" => accepts.mime = attrs::some_of(meta, "text/csv", media::check)?,
        "magic" => accepts.magic = signatures(meta)?,
        "pattern" => accepts.pattern = Some(attrs::text(meta, "^From: ", routing::check_pattern)?),
        "tags" => accepts.tags = attrs::some_of(meta, "scanned", rules::tag)?,
        _ => accepts.field = Some(attrs::string(meta, "file")?.value()),
    }
    Ok(())
}

fn signatures(meta: &Meta) -> syn::Result<Vec<Magic>> {
    let signature = |expr: &Expr| {
        let bytes = match attrs::ungroup(expr) {
            Expr::Lit(ExprLit { lit: Lit::ByteStr(bytes), .. }) => bytes.value(),
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => text.value().into_bytes(),
            _ => {
                let usage =
                    r#"write the file's first bytes, or a list of choices: `magic = b"\x89PNG"`"#;
                return error(expr, usage);
            }
        };
        at(expr, Magic::new(bytes))
    };
    match attrs::value(meta, r#"b"%PDF-""#)? {
        Expr::Array(list) if !list.elems.is_empty() => list.elems.iter().map(signature).collect(),
        one => Ok(vec![signature(one)?]),
    }
}

pub(super) fn priority(meta: &Meta) -> syn::Result<i32> {
    let value = attrs::value(meta, "10")?;
    attrs::number(value).map_or_else(|| error(value, "write a whole number: `priority = 10`"), Ok)
}
