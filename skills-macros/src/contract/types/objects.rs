//! The type of an object: a struct, a map, or an enum where the cases can be told apart.

use std::iter::zip;

use super::case;
use super::chooser::Chooser;
use super::fields::Layout;
use super::names::{Scope, Style};
use super::{Body, Field, Fields, Presence, Type, Variant};
use skills_contract::schema::cases::Case;
use skills_contract::schema::{JsonType, Side, tag};

/// Under these keywords, filling in a default for an absent field could make the object invalid.
const DEPEND_ON_PRESENCE: [&str; 5] =
    ["dependentRequired", "dependentSchemas", "if", "maxProperties", "not"];

impl<'a> Chooser<'a, '_> {
    pub(super) fn object(&mut self, cases: &[Case<'a>], name: &str, is_alone: bool) -> Type {
        let layouts: Vec<_> =
            cases.iter().map(|case| Layout::of(self.root, case, self.side)).collect();
        let merged = Layout::merge(&layouts);
        if merged.fields.is_empty() && !merged.others.is_empty() {
            return self.inline(cases, JsonType::Object, |chooser| {
                Type::Map(chooser.element(&merged.others, &format!("{name}Value")).into())
            });
        }
        self.define(cases, Some(JsonType::Object), name, is_alone, |chooser, name| match cases {
            [case] => Body::Struct(chooser.fields(&merged, name, takes_defaults(case))),
            _ => match tag::find(&layouts, merged.required.clone(), |it, key| {
                it.constant(chooser.root, key)
            }) {
                None if !differ_in_fields(cases, &layouts) => {
                    Body::Struct(chooser.fields(&merged, name, false))
                }
                tag => chooser.variants(cases, layouts, tag, name),
            },
        })
    }

    fn variants(
        &mut self,
        cases: &[Case<'a>],
        layouts: Vec<Layout<'a>>,
        tag: Option<&str>,
        parent: &str,
    ) -> Body {
        let common = Layout::merge(&layouts).required;
        let key = |layout: &Layout<'a>| match tag.and_then(|tag| layout.constant(self.root, tag)) {
            Some(constant) => constant,
            None => layout.required.difference(&common).next().copied().unwrap_or("other"),
        };
        let keys: Vec<_> = layouts.iter().map(key).collect();
        let names = Scope::reserving(["Self"]).name_all(keys.iter().copied(), Style::Variant);
        let shared = case::shared(cases);

        let mut variants = Vec::new();
        for ((name, key), (case, mut layout)) in zip(zip(names, keys), zip(cases, layouts)) {
            layout.fields.retain(|&field, _| Some(field) != tag);
            // Without a tag, a field that is filled in could make it another variant.
            let takes_defaults = tag.is_some() && takes_defaults(case);
            let content = self.fields(&layout, &format!("{parent}{name}"), takes_defaults);
            let description = case::own_description(case, &shared);
            variants.push(Variant { name, key: key.to_owned(), description, content });
        }
        Body::Objects { tag: tag.map(str::to_owned), variants }
    }

    fn fields(&mut self, layout: &Layout<'a>, parent: &str, takes_defaults: bool) -> Fields {
        let mut scope = Scope::default();
        let names = scope.name_all(layout.fields.keys().copied(), Style::Field);
        let mut fields = Vec::new();
        for (name, (&key, sources)) in names.into_iter().zip(&layout.fields) {
            let r#type = self.type_of(sources, &format!("{parent}{}", Style::Type.spell(key)));
            let shared = case::shared(&case::cases(self.root, sources));
            let presence = if layout.required.contains(key) {
                Presence::Required
            } else if takes_defaults && self.side == Side::Input {
                self.default(&shared, &r#type).map_or(Presence::Optional, Presence::Defaulted)
            } else {
                Presence::Optional
            };
            let description = case::description(sources.iter().flatten().chain(&shared));
            fields.push(Field { name, key: key.to_owned(), description, r#type, presence });
        }
        let others = (!layout.others.is_empty()).then(|| {
            let r#type = self.element(&layout.others, &format!("{parent}Extra"));
            (scope.take("extra", Style::Field), r#type)
        });
        Fields { fields, others, refuses_others: layout.is_closed }
    }
}

fn takes_defaults(case: &Case<'_>) -> bool {
    !DEPEND_ON_PRESENCE.iter().any(|keyword| case.has(keyword))
}

/// Whether the names of an object's fields tell which case it is.
fn differ_in_fields(cases: &[Case<'_>], layouts: &[Layout<'_>]) -> bool {
    let stands_alone =
        |case: &Case<'_>| !case.overlaps || case.has_value("additionalProperties", false);
    let differs_from_earlier = |(index, layout): (usize, &Layout<'_>)| {
        layouts[..index]
            .iter()
            .all(|earlier| layout.needs_more_than(earlier) || earlier.needs_more_than(layout))
    };
    cases.iter().all(stands_alone)
        && layouts.iter().all(|layout| layout.is_closed)
        && layouts.iter().enumerate().all(differs_from_earlier)
}
