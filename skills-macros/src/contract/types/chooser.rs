//! The type of a value, and the names of the types that it needs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Ident;
use serde_json::Value;
use skills_contract::Contract;
use skills_contract::schema::cases::Case;
use skills_contract::schema::{JsonType, Side, content, walk};
use skills_schema::validation::SubschemaValidators;

use super::case::{self, AllOf, Key};
use super::names::{self, Scope, Style};
use super::{Body, Definition, Type, Variant, integers, standalone};

/// The standard library implements its traits only for tuples up to this length.
const LONGEST_TUPLE: usize = 12;

/// Identifies a named type by its cases and, if it covers only one JSON type of theirs, that type.
type Identity = (Key, Option<JsonType>);

pub(super) struct Chooser<'a, 's> {
    pub(super) side: Side,
    pub(super) root: &'a Value,
    pub(super) validators: OnceCell<SubschemaValidators>,
    pub(super) definitions: Vec<Definition>,
    /// Keeps the names in the `$defs` of this side's standalone schemas apart from all others.
    prefix: String,
    scope: &'s mut Scope,
    /// The names that `$defs` gives.
    given: BTreeMap<Key, &'a str>,
    named: BTreeMap<Identity, Ident>,
    unfinished: Vec<Ident>,
    /// The lists and maps that have been entered since the last named type.
    anonymous: Vec<Identity>,
}

impl<'a, 's> Chooser<'a, 's> {
    pub(super) fn run(contract: &'a Contract, side: Side, scope: &'s mut Scope) -> Vec<Definition> {
        let root = contract.schema(side);
        let mut definitions =
            Vec::from_iter(walk::named(root, "$defs").chain(walk::named(root, "definitions")));
        // Later entries win, so a definition with a `type` names the Rust type before a mere alias.
        definitions
            .sort_by_key(|(name, part)| (part.get("type").is_some(), std::cmp::Reverse(*name)));
        let key_of = |part| case::key(&without_null(&case::cases(root, &[vec![part]])));
        let mut chooser = Self {
            side,
            root,
            validators: OnceCell::new(),
            definitions: Vec::new(),
            prefix: format!("{}.v{}.{}", contract.name, contract.version.major, side.key()),
            scope,
            given: definitions.into_iter().map(|(name, part)| (key_of(part), name)).collect(),
            named: BTreeMap::new(),
            unfinished: Vec::new(),
            anonymous: Vec::new(),
        };
        let name = chooser.root_name();
        let r#type = match side {
            Side::Output if content::is_content(root) => Type::Content,
            Side::Output if content::is_messages(root) => Type::List(Type::Message.into()),
            _ => chooser.type_of(&[vec![root]], name),
        };
        if !matches!(&r#type, Type::Named(defined) if defined == name) {
            chooser.definitions.push(Definition {
                name: names::ident(name),
                description: case::description([&root].into_iter()),
                schema: String::new(),
                body: Body::Alias(r#type),
            });
        }
        chooser.definitions
    }

    fn root_name(&self) -> &'static str {
        match self.side {
            Side::Input => "Input",
            Side::Output => "Output",
        }
    }

    /// The type of a value that meets one of `sources`. Any new type is named after `name`.
    pub(super) fn type_of(&mut self, sources: &[AllOf<'a>], name: &str) -> Type {
        let all = case::cases(self.root, sources);
        let is_secret = all.iter().any(|case| case.has_value("writeOnly", true));
        let kinds: Option<Vec<_>> = all.iter().map(Case::meant_types).collect();
        // An untagged enum must try its variants in this sorted order, because serde also reads a
        // struct from an array, and a unit variant from an object.
        let mut kinds: BTreeSet<_> = kinds.into_iter().flatten().flatten().collect();
        if name == "Input" {
            kinds = [JsonType::Object].into();
        }
        let is_nullable = kinds.len() > 1 && kinds.remove(&JsonType::Null);
        if kinds.contains(&JsonType::Number) {
            kinds.remove(&JsonType::Integer);
        }
        // The root's name goes to the `Option` or `Secret` around the type, which needs another.
        let name = match name == self.root_name() && (is_secret || is_nullable) {
            true => &format!("{name}Value"),
            false => name,
        };
        let cases = without_null(&all);
        let mut r#type = match Vec::from_iter(kinds)[..] {
            [] => Type::Json,
            [kind] => self.of_kind(&cases, kind, name, true),
            ref kinds => self.define(&cases, None, name, true, |chooser, name| {
                chooser.kinds(&cases, kinds, name)
            }),
        };
        if is_nullable {
            r#type = Type::Nullable(r#type.into());
        }
        if is_secret {
            r#type = Type::Secret(r#type.into());
        }
        r#type
    }

    /// The type of the values of one JSON type. `is_alone` if they can have no other.
    fn of_kind(&mut self, cases: &[Case<'a>], kind: JsonType, name: &str, is_alone: bool) -> Type {
        let cases: Vec<_> = cases.iter().filter(|case| case.is_meant_for(kind)).cloned().collect();
        match kind {
            JsonType::Null => Type::Null,
            JsonType::Boolean => Type::Bool,
            JsonType::Number => Type::Float,
            JsonType::Integer => integers::type_of(&cases),
            JsonType::String => self.string(&cases, name, is_alone),
            JsonType::Array => self.inline(&cases, kind, |chooser| chooser.array(&cases, name)),
            JsonType::Object => self.object(&cases, name, is_alone),
        }
    }

    fn kinds(&mut self, cases: &[Case<'a>], kinds: &[JsonType], parent: &str) -> Body {
        let variant = |&kind: &JsonType| {
            let word = format!("{kind:?}");
            Variant {
                name: names::ident(&word),
                key: word.to_lowercase(),
                description: String::new(),
                content: self.of_kind(cases, kind, &format!("{parent}{word}"), false),
            }
        };
        Body::Kinds(kinds.iter().map(variant).collect())
    }

    fn string(&mut self, cases: &[Case<'a>], name: &str, is_alone: bool) -> Type {
        if cases.iter().all(|case| case.has_value("format", "byte")) {
            return Type::Blob;
        }
        let shared = case::shared(cases);
        let mut choices = Vec::<(String, String)>::new();
        for case in cases {
            let Some(values) = case.choices() else { return Type::String };
            for text in values.iter().filter_map(|value| value.as_str()) {
                if choices.iter().all(|(earlier, _)| *earlier != text) {
                    choices.push((text.to_owned(), case::own_description(case, &shared)));
                }
            }
        }
        let names = Scope::reserving(["Self"])
            .name_all(choices.iter().map(|(text, _)| text.as_str()), Style::Variant);
        let variant = |(name, (key, description))| Variant { name, key, description, content: () };
        let body = Body::Choices(names.into_iter().zip(choices).map(variant).collect());
        self.define(cases, Some(JsonType::String), name, is_alone, |_, _| body)
    }

    fn array(&mut self, cases: &[Case<'a>], name: &str) -> Type {
        if let [case] = cases
            && let Some(positions) = tuple_positions(case)
        {
            let positions = positions.iter().enumerate();
            let types = positions
                .map(|(index, part)| self.type_of(&[vec![part]], &format!("{name}Item{index}")));
            return Type::Tuple(types.collect());
        }
        let mut sources = Vec::new();
        for case in cases {
            if !case.has("prefixItems") {
                sources.push(case.keyword("items").collect());
            }
            for part in case.schemas.iter().filter(|part| part.get("prefixItems").is_some()) {
                sources
                    .extend(walk::list(part, "prefixItems").iter().map(|position| vec![position]));
                sources.push(Vec::from_iter(part.get("items")));
            }
        }
        Type::List(self.element(&sources, &format!("{name}Item")).into())
    }

    /// The type of what a list or a map holds, which needs no box.
    pub(super) fn element(&mut self, sources: &[AllOf<'a>], name: &str) -> Type {
        match self.type_of(sources, name) {
            Type::Boxed(name) => Type::Named(name),
            other => other,
        }
    }

    /// Builds a list or a map. It has no name to refer to itself by, so recursion gives `Json`.
    pub(super) fn inline(
        &mut self,
        cases: &[Case<'a>],
        kind: JsonType,
        build: impl FnOnce(&mut Self) -> Type,
    ) -> Type {
        let identity = (case::key(cases), Some(kind));
        if self.anonymous.contains(&identity) {
            return Type::Json;
        }
        self.anonymous.push(identity);
        let r#type = build(self);
        self.anonymous.pop();
        r#type
    }

    /// The named type for these cases. `build` runs the first time only.
    pub(super) fn define(
        &mut self,
        cases: &[Case<'a>],
        kind: Option<JsonType>,
        suggested: &str,
        is_alone: bool,
        build: impl FnOnce(&mut Self, &str) -> Body,
    ) -> Type {
        let identity = (case::key(cases), kind);
        match self.named.get(&identity) {
            Some(name) if self.unfinished.contains(name) => return Type::Boxed(name.clone()),
            Some(name) => return Type::Named(name.clone()),
            None => {}
        }
        let is_root = suggested == self.root_name();
        let given = self.given.get(&identity.0).filter(|_| is_alone);
        let name = match given.map(|given| Style::Type.spell(given)) {
            _ if is_root => names::ident(suggested),
            Some(given) if self.scope.has(&given) => {
                self.scope.take(&format!("{}{given}", self.root_name()), Style::Type)
            }
            Some(given) => self.scope.take(&given, Style::Type),
            None => self.scope.take(suggested, Style::Type),
        };
        self.named.insert(identity, name.clone());

        self.unfinished.push(name.clone());
        let outer = std::mem::take(&mut self.anonymous);
        let body = build(self, &name.to_string());
        self.anonymous = outer;
        self.unfinished.pop();

        let schema = match is_root {
            true => standalone::of_schema(self.root, self.root, &self.prefix),
            false => standalone::of_cases(self.root, cases, &self.prefix),
        };
        let description = case::description(case::shared(cases).iter().rev());
        self.definitions.push(Definition { name: name.clone(), description, schema, body });
        Type::Named(name)
    }
}

fn without_null<'a>(cases: &[Case<'a>]) -> Vec<Case<'a>> {
    let is_null = |case: &&Case<'_>| case.meant_types() == Some(vec![JsonType::Null]);
    cases.iter().filter(|case| !is_null(case)).cloned().collect()
}

/// The schema of each position, if the array has a fixed length.
fn tuple_positions<'a>(case: &Case<'a>) -> Option<&'a [Value]> {
    let part = case.schemas.iter().find(|part| part.get("prefixItems").is_some())?;
    let positions = walk::list(part, "prefixItems");
    let length = positions.len();
    let ends = case.has_value("maxItems", length) || part["items"] == false;
    (ends && case.has_value("minItems", length) && length <= LONGEST_TUPLE).then_some(positions)
}
