//! The two changes to a schema that show in the arguments, and so have to be undone: other
//! names for fields, and `null` for a field that is left out.

use serde_json::{Value, json};
use skills_contract::Limits;
use skills_contract::schema::{Place, place, walk};

use super::{Keywords, Provider, Rules, describe, keywords_of, plain_name, take_list, take_named};
use crate::json::Tree;
use crate::repair::remove_forced_nulls;

/// How the arguments that a view asks for differ from the input that the contract wants.
#[derive(Clone, Debug)]
pub struct ArgumentMapping {
    /// The real name and the alias of each field that has one.
    aliases: Vec<(String, String)>,
    null_means_absent: bool,
    /// The view with its aliases, and without the nulls that were added.
    shape: Value,
}

impl ArgumentMapping {
    pub(super) fn apply(view: &mut Value, rules: Rules) -> Self {
        let aliases = aliases(view, rules.provider);
        if !aliases.is_empty() {
            for_each_object(view, &|object| rename_fields(object, &aliases));
        }
        let shape = view.clone();
        if rules.requires_every_field() {
            for_each_object(view, &require_every_field);
        }
        Self { aliases, null_means_absent: *view != shape, shape }
    }

    /// The arguments as the contract wants them. `None` if they need no change, or are unreadable.
    pub fn undo(&self, sent: &[u8], limits: &Limits) -> Option<Vec<u8>> {
        let has_nulls =
            self.null_means_absent && str::from_utf8(sent).is_ok_and(|text| text.contains("null"));
        if self.aliases.is_empty() && !has_nulls {
            return None;
        }
        let mut arguments = Tree::parse(sent, limits)?;
        if has_nulls {
            remove_forced_nulls(&mut arguments, &self.shape, limits);
        }
        if !self.aliases.is_empty() {
            self.restore_names(&mut arguments, &Place::root(&self.shape));
        }
        Some(arguments.to_json())
    }

    fn restore_names(&self, value: &mut Tree, place: &Place<'_>) {
        match value {
            Tree::Array(items) => {
                // A view has no tuples, so all items have the same place.
                let place = place.child("0");
                items.iter_mut().for_each(|item| self.restore_names(item, &place));
            }
            Tree::Object(members) => {
                for (key, member) in members {
                    self.restore_names(member, &place.child(key));
                    if let Some((real, _)) = self.aliases.iter().find(|(_, alias)| alias == key)
                        && place.keyword("properties").any(|fields| fields.get(&*key).is_some())
                    {
                        key.clone_from(real);
                    }
                }
            }
            _ => {}
        }
    }
}

fn aliases(view: &Value, provider: Provider) -> Vec<(String, String)> {
    let is_refused = |name: &str| match provider {
        Provider::Anthropic => plain_name(name, |_| false) != name,
        // llama-server takes it for a reference.
        Provider::OpenAi => name == "$ref",
        Provider::Gemini => false,
    };
    let fields = walk::all(view).into_iter().flat_map(|schema| walk::named(schema, "properties"));
    let names = place::sorted(fields.map(|(name, _)| name));
    let mut aliases = Vec::<(String, String)>::new();
    for &name in names.iter().filter(|name| is_refused(name)) {
        let alias = plain_name(name, |alias| {
            names.contains(&alias) || aliases.iter().any(|(_, used)| used == alias)
        });
        aliases.push((name.to_owned(), alias));
    }
    aliases
}

fn for_each_object(schema: &mut Value, change: &dyn Fn(&mut Keywords)) {
    walk::edit_each(std::slice::from_mut(schema), &mut |keywords| {
        if keywords.contains_key("properties") {
            change(keywords);
        }
    });
}

fn rename_fields(object: &mut Keywords, aliases: &[(String, String)]) {
    let mut fields = take_named(object, "properties");
    for (real, alias) in aliases {
        let Some(field) = fields.remove(real) else { continue };
        let mut field = keywords_of(field);
        describe(&mut field, &format!("Elsewhere this field is called `{real}`."));
        fields.insert(alias.clone(), field.into());
        if let Some(Value::Array(names)) = object.get_mut("required") {
            names.iter_mut().filter(|name| *name == real).for_each(|name| *name = json!(alias));
        }
    }
    object.insert("properties".to_owned(), fields.into());
}

fn require_every_field(object: &mut Keywords) {
    let required = take_list(object, "required");
    let mut fields = take_named(object, "properties");
    for (name, field) in &mut fields {
        if required.iter().any(|required| required == name)
            || Place::root(field).types().contains(&"null")
        {
            continue;
        }
        let mut plain = keywords_of(field.take());
        let is_scalar = |name: &Value| name.is_string() && name != "object" && name != "array";
        let has_choices = plain.contains_key("enum");
        // The shorter form, which OpenAI's SDK also writes for a scalar.
        if let Some(name) = plain.get_mut("type").filter(|name| is_scalar(name) && !has_choices) {
            *name = json!([name, "null"]);
            *field = plain.into();
            continue;
        }
        let mut nullable = Keywords::from_iter(plain.remove_entry("description"));
        nullable.extend(super::merge::any_of([plain.into(), json!({"type": "null"})]));
        *field = nullable.into();
    }
    // In the order in which JavaScript holds the keys, so that OpenAI's SDK changes nothing.
    let mut names: Vec<_> = fields.keys().cloned().collect();
    let as_index = |name: &str| name.parse::<u32>().ok().filter(|index| index.to_string() == name);
    names.sort_by_key(|name| as_index(name).unwrap_or(u32::MAX));
    object.insert("required".to_owned(), names.into());
    object.insert("properties".to_owned(), fields.into());
}
