//! The options of `#[skill(…)]` and `#[pipeline(…)]`.

use proc_macro2::TokenStream;
use skills_contract::{Contract, rules};
use syn::ext::IdentExt;
use syn::{LitStr, Meta, Path};

use super::Function;
use super::policy::{self, References};
use crate::attrs;
use crate::errors::{Errors, error};

const OPTIONS: &[&str] = &[
    "name",
    "version",
    "timeout",
    "tags",
    "scopes",
    "deprecated",
    "read_only",
    "idempotent",
    "destructive",
    "implements",
    "crate",
];

pub(super) struct Options {
    pub(super) krate: Path,
    /// The terms that options state. The description and the schemas come later.
    pub(super) contract: Contract,
    pub(super) docs: TokenStream,
    pub(super) implements: Option<Path>,
    pub(super) references: References,
}

impl Options {
    pub(super) fn parse(
        tokens: TokenStream,
        function: &Function,
        krate: Option<Path>,
        errors: &mut Errors,
    ) -> Self {
        let ident = &function.sig.ident;
        let mut options = Self {
            krate: krate.unwrap_or_else(attrs::default_crate),
            contract: Contract::new(ident.unraw().to_string(), ""),
            docs: attrs::docs(&function.attrs).unwrap_or_default(),
            implements: None,
            references: References::default(),
        };
        let mut own = Errors::default();
        let given = attrs::options(tokens, &[OPTIONS, policy::OPTIONS].concat(), &mut own);
        let are_all_known = errors.absorb(own);
        let find = |name: &str| given.iter().find(|(key, _)| key == name).map(|(_, meta)| meta);

        for (key, meta) in &given {
            if find("implements").is_some() && !matches!(key.as_str(), "implements" | "crate") {
                errors.push(
                    meta.path(),
                    format!("`{key}` contradicts `implements`: state it in the contract file"),
                );
            } else if !policy::OPTIONS.contains(&key.as_str()) {
                errors.keep(options.set(key, meta));
            }
        }
        // An unknown option may be the `name`, `implements` or description that seems to be missing.
        if find("implements").is_some() || !are_all_known {
            return options;
        }
        for (key, meta) in given.iter().filter(|(key, _)| policy::OPTIONS.contains(&key.as_str())) {
            options.references.set(key, meta, &mut options.contract, errors);
        }
        if let (Some(_), Some(destructive)) = (find("read_only"), find("destructive")) {
            errors.push(destructive, "`destructive` contradicts `read_only`: keep one");
        }
        if let (None, Err(message)) = (find("name"), rules::name(&options.contract.name)) {
            errors.push(
                ident,
                format!("{message}; to keep the function's name, add the option `name = \"…\"`"),
            );
        }
        if options.docs.is_empty() {
            errors.push(
                ident,
                "a skill needs a description: add a `///` doc comment that says what it does",
            );
        }
        options
    }

    fn set(&mut self, key: &str, meta: &Meta) -> syn::Result<()> {
        let contract = &mut self.contract;
        match key {
            "name" => contract.name = accepted(&attrs::string(meta, "text_repeat")?, rules::name)?,
            "version" => {
                contract.version = attrs::checked(&attrs::string(meta, "1.2.0")?, rules::version)?
            }
            "timeout" => contract.timeout_ms = milliseconds(meta)?,
            "tags" => contract.tags = distinct(&attrs::strings(meta, "finance")?, rules::tag)?,
            "scopes" => {
                contract.scopes = distinct(&attrs::strings(meta, "ledger:write")?, rules::scope)?
            }
            "deprecated" => {
                contract.deprecated =
                    Some(accepted(&attrs::string(meta, "Use other_skill.")?, says_something)?)
            }
            "read_only" => contract.read_only = attrs::flag(meta)?,
            "idempotent" => contract.idempotent = attrs::flag(meta)?,
            "destructive" => contract.destructive = attrs::flag(meta)?,
            "implements" => self.implements = Some(attrs::path(meta, "module")?),
            _ => self.krate = attrs::path(meta, "my_skills")?,
        }
        Ok(())
    }
}

pub(super) fn milliseconds(meta: &Meta) -> syn::Result<u64> {
    Ok(attrs::checked(&attrs::string(meta, "30s")?, rules::duration)?.as_millis() as u64)
}

fn accepted(text: &LitStr, rule: fn(&str) -> Result<(), String>) -> syn::Result<String> {
    attrs::checked(text, rule).map(|()| text.value())
}

fn distinct(texts: &[LitStr], rule: fn(&str) -> Result<(), String>) -> syn::Result<Vec<String>> {
    let mut values = Vec::new();
    for text in texts {
        let value = accepted(text, rule)?;
        if values.contains(&value) {
            return error(text, format!("{value:?} is listed twice: keep one"));
        }
        values.push(value);
    }
    Ok(values)
}

fn says_something(text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        Err("say what callers should use instead".to_owned())
    } else {
        Ok(())
    }
}
