//! Finds the input field that gets a routed file, and checks `accepts` against the input.

use serde_json::Value;

use super::Contract;
use crate::routing::{FileField, check_pattern};
use crate::schema::walk;
use crate::{did_you_mean, media, rules};

impl Contract {
    /// Where a routed file goes, or why the input has no place for one.
    #[doc(hidden)]
    pub fn inlet(&self) -> Result<FileField<'_>, String> {
        let root = &self.input_schema;
        let objects = parts(root, root);
        let fields = objects.iter().flat_map(|object| walk::named(object, "properties"));
        let strings: Vec<_> = fields
            .filter_map(|(field, schema)| {
                let parts = parts(root, schema);
                let is_blob = parts.iter().any(|part| walk::is_blob(part));
                let is_string =
                    parts.iter().any(|part| walk::types(part).any(|name| name == "string"));
                is_string.then_some(FileField { field, is_blob })
            })
            .collect();

        if let Some(named) = self.accepts.as_ref().and_then(|accepts| accepts.field.as_deref()) {
            return strings.iter().copied().find(|inlet| inlet.field == named).ok_or_else(|| {
                let advice = did_you_mean(named, strings.iter().map(|inlet| inlet.field));
                format!(
                    "`accepts` names `{named}`, which is no `Blob` or string in the input{advice}"
                )
            });
        }
        let has_blob = strings.iter().any(|inlet| inlet.is_blob);
        let is_required = |field| objects.iter().any(|object| walk::requires(object, field));
        let mut likely = (strings.iter())
            .filter(|inlet| if has_blob { inlet.is_blob } else { is_required(inlet.field) });
        match (likely.next(), likely.next()) {
            (Some(&only), None) => Ok(only),
            _ if strings.is_empty() => {
                Err("`accepts` needs an input field for the file: add a `Blob` or a string".into())
            }
            _ => Err("it is not clear which input field gets the file: name it with `field` in `accepts`".into()),
        }
    }

    /// Checks that a priority has something to rank.
    #[doc(hidden)]
    pub fn check_priority(&self) -> Result<(), String> {
        let advice = "`priority` ranks the skills that accept a file: add `accepts`, or remove it";
        rules::ensure(self.priority == 0 || self.accepts.is_some(), advice)
    }

    pub(super) fn check_routing(&self, check: &mut impl FnMut(&str, Result<(), String>)) {
        check("/priority", self.check_priority());
        let Some(accepts) = &self.accepts else { return };
        check("/accepts", accepts.check_conditions());
        for (index, name) in accepts.mime.iter().enumerate() {
            check(&format!("/accepts/mime/{index}"), media::check(name));
        }
        for (index, tag) in accepts.tags.iter().enumerate() {
            check(&format!("/accepts/tags/{index}"), rules::tag(tag));
        }
        check("/accepts/pattern", accepts.pattern.as_deref().map_or(Ok(()), check_pattern));
        let pointer = if accepts.field.is_some() { "/accepts/field" } else { "/accepts" };
        check(pointer, self.inlet().and_then(|inlet| self.check_other_fields(inlet)));
    }

    fn check_other_fields(&self, FileField { field, .. }: FileField<'_>) -> Result<(), String> {
        let objects = parts(&self.input_schema, &self.input_schema);

        match objects.into_iter().flat_map(walk::required).find(|name| *name != field) {
            Some(other) => Err(format!(
                "a routed call has only the file, in `{field}`, so `{other}` cannot be required: \
                 give it a default, or remove `accepts`"
            )),
            None => Ok(()),
        }
    }
}

/// `schema`, and the schemas that it refers to or is composed of.
fn parts<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    walk::follow([schema], |part| {
        let members = walk::list(part, "allOf").iter().chain(walk::list(part, "anyOf"));
        members.chain(walk::target(root, part))
    })
}
