//! The options of `#[skill(…)]`, `#[resource(…)]`, `#[prompt(…)]` and `#[pipeline(…)]`.

use proc_macro2::TokenStream;
use skills_contract::uri::UriTemplate;
use skills_contract::{Contract, Resource, confirm, rules};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Meta, Path};

use super::{Function, Kind, declared, display, goal, policy, routing};
use crate::attrs;
use crate::errors::{Errors, error};

const OPTIONS: &[&str] = &[
    "name",
    "title",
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
    "open_world",
    "confirm",
    "errors",
    "icon",
    "meta",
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
    /// The skill in `fallback`.
    pub(super) fallback: Option<Path>,
    /// The error variants in `on`. The contract holds their names, which start-up replaces with codes.
    pub(super) trigger_variants: Vec<Ident>,
    /// The variants in `errors`.
    pub(super) declared: Option<Vec<Ident>>,
    pub(super) uri: Option<LitStr>,
    pub(super) confirm: Option<LitStr>,
}

impl Options {
    pub(super) fn parse(
        kind: Kind,
        mut tokens: TokenStream,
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
            fallback: None,
            trigger_variants: Vec::new(),
            declared: None,
            uri: None,
            confirm: None,
        };
        (options.contract.read_only, options.contract.prompt) =
            (kind != Kind::Tool, kind == Kind::Prompt);
        let mut known = [OPTIONS, policy::OPTIONS].concat();
        if kind == Kind::Resource {
            let Some(rest) = options.take_uri(tokens, errors) else { return options };
            tokens = rest;
            known.push("mime");
        }
        let mut own = Errors::default();
        let given = attrs::options(tokens, &known, &mut own);
        let are_all_known = errors.absorb(own);
        let find = |name: &str| given.iter().find(|(key, _)| key == name).map(|(_, meta)| meta);

        for (key, meta) in &given {
            if let Some(refusal) = kind.refusal(key) {
                errors.push(meta.path(), refusal);
            } else if find("implements").is_some()
                && !matches!(key.as_str(), "implements" | "crate")
            {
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
            let result = options.set_policy(key, meta, errors);
            errors.keep(result);
        }
        if let (Some(_), Some(destructive)) = (find("read_only"), find("destructive"))
            && options.contract.destructive
        {
            errors.push(destructive, "`destructive` contradicts `read_only`: keep one");
        }
        // `read_only` says as much, and one meaning should have one contract.
        options.contract.non_destructive &= !options.contract.read_only;
        if let Some(declared) = &options.declared {
            for variant in options.trigger_variants.iter().filter(|it| !declared.contains(it)) {
                errors.push(variant, format!("`errors` leaves out `{variant}`: add it there"));
            }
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

    /// Reads the URI that a resource's options begin with, and gives the other options.
    fn take_uri(&mut self, tokens: TokenStream, errors: &mut Errors) -> Option<TokenStream> {
        let Ok((uri, rest)) = attrs::string_and_rest.parse2(tokens.clone()) else {
            errors.push(tokens, "begin with the resource's URI: `#[resource(\"notes://{name}\")]`");
            return None;
        };
        errors.keep(attrs::checked(&uri, UriTemplate::parse));
        self.contract.resource = Some(Resource::new(uri.value()));
        self.uri = Some(uri);
        Some(rest)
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
            "destructive" => {
                contract.destructive = boolean(meta)?;
                contract.non_destructive = !contract.destructive;
            }
            "open_world" => contract.open_world = boolean(meta)?,
            "confirm" => {
                let text = attrs::string(meta, "Delete {name}?")?;
                attrs::checked(&text, |text| confirm::parse(text).map(drop))?;
                (contract.confirm, self.confirm) = (Some(text.value()), Some(text));
            }
            "title" => contract.title = Some(attrs::text(meta, "Delete a note", rules::title)?),
            "icon" => contract.icons.push(display::icon(meta, errors)?),
            "meta" => contract.meta = display::meta(meta)?,
            "errors" => self.declared = Some(declared::parse(meta)?),
            "mime" => {
                let mime = attrs::text(meta, "text/markdown", rules::media_type)?;
                contract.resource.as_mut().expect("only a resource has `mime`").mime = Some(mime);
            }
            "implements" => self.implements = Some(attrs::path(meta, "module")?),
            _ => self.krate = attrs::path(meta, "my_skills")?,
        }
        Ok(())
    }
}

/// A bare word, which is true, or `key = false`.
fn boolean(meta: &Meta) -> syn::Result<bool> {
    match (meta, attrs::value(meta, "false")) {
        (Meta::Path(_), _) => Ok(true),
        (_, Ok(Expr::Lit(ExprLit { lit: Lit::Bool(value), .. }))) => Ok(value.value),
        _ => error(meta, format!("write `{0}`, or `{0} = false` without quotes", attrs::key(meta))),
    }
}

pub(super) fn milliseconds(meta: &Meta) -> syn::Result<u64> {
    Ok(attrs::checked(&attrs::string(meta, "30s")?, rules::duration)?.as_millis() as u64)
}
