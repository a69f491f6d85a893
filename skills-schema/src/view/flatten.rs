//! Makes one object of a schema that is put together from parts and alternatives.

use serde_json::{Value, json};
use skills_contract::schema::keywords::{self, Class};
use skills_contract::schema::{tag, walk};

use super::tidy::fold_unit_variants;
use super::{Keywords, UNIONS, describe, keywords_of, merge, take_list, take_named};
use crate::wording::sentence;

/// How many definitions may be merged in. This ends a cycle before the result is too deep to parse.
const MOST_REFERENCES: usize = 48;

/// The root as one object, whose description says which fields go together.
pub(super) fn one_object(root: Value) -> Value {
    let mut flattener = Flattener::new(&root);
    let mut object = flattener.flatten(keywords_of(root.clone()));
    flattener.notes.iter().for_each(|note| describe(&mut object, &sentence(note)));
    object.into()
}

pub(super) struct Flattener<'a> {
    root: &'a Value,
    references_left: usize,
    /// What the flat schemas no longer say, in sentences.
    pub(super) notes: Vec<String>,
}

impl<'a> Flattener<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, references_left: MOST_REFERENCES, notes: Vec::new() }
    }

    /// Merges `allOf` and `$ref` into `schema`, and takes out each `anyOf` and `oneOf`.
    pub(super) fn gather(&mut self, schema: &mut Keywords) -> Vec<(&'static str, Vec<Value>)> {
        let mut unions = Vec::new();
        let mut waiting = vec![std::mem::take(schema)];
        while let Some(mut part) = waiting.pop() {
            waiting.extend(take_list(&mut part, "allOf").into_iter().rev().map(keywords_of));
            if let Some(reference) = part.remove("$ref") {
                let target = reference.as_str().and_then(|text| walk::resolve(self.root, text));
                if let Some(target) = target.filter(|_| self.references_left > 0) {
                    self.references_left -= 1;
                    waiting.push(keywords_of(target.clone()));
                } else {
                    // The target's fields are unknown here, so the object must stay open to them.
                    part.remove("unevaluatedProperties");
                    schema.remove("unevaluatedProperties");
                }
            }
            unions.extend(UNIONS.map(|union| (union, take_list(&mut part, union))));
            let clashes = merge::loosely(schema, part);
            self.notes.extend((!clashes.is_empty()).then(|| must_fit(clashes)));
        }
        unions.retain(|(_, branches)| !branches.is_empty());
        unions
    }

    fn flatten(&mut self, mut schema: Keywords) -> Keywords {
        let unions = self.gather(&mut schema);
        self.flatten_gathered(schema, unions)
    }

    pub(super) fn flatten_gathered(
        &mut self,
        mut schema: Keywords,
        unions: Vec<(&'static str, Vec<Value>)>,
    ) -> Keywords {
        for (union, branches) in unions {
            let forms: Vec<_> = branches.into_iter().map(|branch| self.form(branch)).collect();
            let how_many = if union == "oneOf" { "exactly one" } else { "one" };
            let lines: String = forms
                .iter()
                .map(|it| format!("\n- {}", summary(it, own_rules(it, &forms, &schema))))
                .collect();
            self.notes.push(format!("must take {how_many} of {} forms:{lines}", forms.len()));
            add_alternatives(&mut schema, &forms);
        }
        // A condition may bring in fields of its own.
        let dependent = schema.get("dependentSchemas").and_then(Value::as_object);
        let conditional = ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
        let conditional: Vec<_> =
            conditional.chain(dependent.into_iter().flat_map(Keywords::values)).cloned().collect();
        let forms: Vec<_> = conditional.into_iter().map(|branch| self.form(branch)).collect();
        add_fields(&mut schema, &forms);

        if let Some(rest) = schema.remove("unevaluatedProperties") {
            schema.entry("additionalProperties").or_insert(rest);
        }
        schema
    }

    /// One alternative as a flat object. The rules that flattening loses go into its description.
    fn form(&mut self, branch: Value) -> Value {
        let earlier = self.notes.len();
        let mut form = self.flatten(keywords_of(branch));
        self.notes.drain(earlier..).for_each(|note| describe(&mut form, &sentence(&note)));
        form.into()
    }
}

/// The last resort, for a rule that has no plainer words.
pub(super) fn must_fit(rule: Keywords) -> String {
    format!("must fit the JSON Schema {}", Value::from(rule))
}

fn add_alternatives(schema: &mut Keywords, forms: &[Value]) {
    add_fields(schema, forms);
    let names = forms.iter().take(1).flat_map(walk::required);
    let required: Vec<_> =
        names.filter(|name| forms.iter().all(|form| walk::requires(form, name))).collect();
    if !required.is_empty() {
        merge::loosely(schema, keywords_of(json!({"required": required})));
    }
    if forms.iter().all(|form| form["additionalProperties"] == false) {
        schema.insert("additionalProperties".to_owned(), false.into());
    } else if forms.iter().any(|form| form["additionalProperties"].is_object()) {
        schema.remove("unevaluatedProperties");
    }
}

/// Offers each field of the forms that the schema does not have itself.
fn add_fields(schema: &mut Keywords, forms: &[Value]) {
    let listed = || forms.iter().filter_map(|form| form["properties"].as_object());
    let mut fields = take_named(schema, "properties");
    for name in listed().flat_map(Keywords::keys) {
        fields.entry(name).or_insert_with(|| {
            let mut field = merge::any_of(listed().filter_map(|own| own.get(name).cloned()));
            fold_unit_variants(&mut field);
            field.into()
        });
    }
    schema.insert("properties".to_owned(), fields.into());
}

/// The rules of one of the `forms` that the object with all their fields cannot state. Among them
/// are its fields to which `shared` or another form gives other rules.
fn own_rules(form: &Value, forms: &[Value], shared: &Keywords) -> Keywords {
    let mut rules = keywords_of(form.clone());
    rules.retain(|keyword, value| match keyword.as_str() {
        "type" | "properties" | "required" => false,
        "additionalProperties" => value.is_object(),
        _ => keywords::get(keyword).class != Class::Annotation,
    });
    let bare = |field: &Value| {
        let mut field = field.clone();
        walk::remove(&mut field, &merge::NOTES);
        field
    };
    let lists =
        || forms.iter().filter_map(|it| it.get("properties")).chain(shared.get("properties"));
    let differs = |(name, own): &(&str, Value)| {
        tag::constant(own).is_none()
            && *own != json!({})
            && lists().filter_map(|fields| fields.get(name)).any(|other| bare(other) != *own)
    };
    let fields = walk::named(form, "properties").map(|(name, field)| (name, bare(field)));
    let fields = Value::from_iter(fields.filter(differs));
    rules.extend((fields != json!({})).then(|| ("properties".to_owned(), fields)));
    rules
}

/// Such as `` `kind` = "circle", `radius`, optionally `label`: A round shape. ``
fn summary(form: &Value, rules: Keywords) -> String {
    let term = |name: &str| match tag::constant(&form["properties"][name]) {
        Some(only) => format!("`{name}` = {only}"),
        _ => format!("`{name}`"),
    };
    let required: Vec<_> = walk::required(form).collect();
    let fields = walk::named(form, "properties").map(|(name, _)| name);
    let optional = fields.filter(|name| !required.contains(name));
    let terms: Vec<_> = (required.iter().map(|name| term(name)))
        .chain(optional.map(|name| format!("optionally {}", term(name))))
        .collect();
    let mut terms = if terms.is_empty() { "no further field".to_owned() } else { terms.join(", ") };
    terms.extend((!rules.is_empty()).then(|| format!(" ({})", must_fit(rules))));
    match form["description"].as_str() {
        Some(description) => format!("{terms}: {}", description.replace('\n', "\n  ")),
        None => terms,
    }
}
