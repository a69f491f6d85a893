//! The options of `#[skill(…)]` and `#[pipeline(…)]`.

use proc_macro2::TokenStream;
use skills_contract::{Contract, rules};
use syn::ext::IdentExt;
use syn::{Meta, Path};

use super::policy::{self, References};
use super::{Function, goal, routing};
use crate::attrs;
use crate::errors::Errors;

const OPTIONS: &[&str] = &[
    "name",
    "version",
    "timeout",
    "tags",
    "scopes",
    "deprecated",
    "owner",
    "goal",
    "note",
    "read_only",
    "idempotent",
    "destructive",
    "accepts",
    "priority",
    "implements",
    "crate",
];

pub(super) struct Options {
    pub(super) krate: Path,
    /// The contract as far as the options state it. The description and schemas are added at
    /// start-up.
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
                let result = options.set(key, meta, errors);
                errors.keep(result);
            }
        }
        // An unknown option may be a misspelling of one that the checks below would miss.
        if find("implements").is_some() || !are_all_known {
            return options;
        }
        for (key, meta) in given.iter().filter(|(key, _)| policy::OPTIONS.contains(&key.as_str())) {
            options.references.set(key, meta, &mut options.contract, errors);
        }
        if let (Some(_), Some(destructive)) = (find("read_only"), find("destructive")) {
            errors.push(destructive, "`destructive` contradicts `read_only`: keep one");
        }
        if let (Some(priority), None) = (find("priority"), find("accepts"))
            && let Err(message) = options.contract.check_priority()
        {
            errors.push(priority, message);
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

    fn set(&mut self, key: &str, meta: &Meta, errors: &mut Errors) -> syn::Result<()> {
        let contract = &mut self.contract;
        match key {
            "name" => contract.name = attrs::text(meta, "text_repeat", rules::name)?,
            "version" => {
                contract.version = attrs::checked(&attrs::string(meta, "1.2.0")?, rules::version)?
            }
            "timeout" => contract.timeout_ms = milliseconds(meta)?,
            "tags" => contract.tags = attrs::distinct(meta, "finance", rules::tag)?,
            "scopes" => contract.scopes = attrs::distinct(meta, "ledger:write", rules::scope)?,
            "deprecated" => {
                let rule =
                    |text: &str| rules::not_blank(text, "say what callers should use instead");
                contract.deprecated = Some(attrs::text(meta, "Use other_skill.", rule)?)
            }
            "owner" => contract.owner = Some(attrs::text(meta, "finance-team", rules::owner)?),
            "goal" => contract.goal = Some(goal::parse(meta, errors)?),
            "note" => contract.note = Some(attrs::text(meta, "Tested on leap days.", rules::note)?),
            "accepts" => contract.accepts = Some(routing::accepts(meta, errors)?),
            "priority" => contract.priority = routing::priority(meta)?,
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
