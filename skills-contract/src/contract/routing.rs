//! Finds the input field that gets a routed file, and checks `accepts` against the input.

use serde_json::Value;

use super::Contract;
use crate::routing::{FileField, check_pattern};
use crate::schema::{Place, walk};
use crate::{did_you_mean, media, rules};

impl Contract {
    /// Where a routed file goes, or why the input has no place for one.
    #[doc(hidden)]
    pub fn inlet(&self) -> Result<FileField<'_>, String> {
        let input = Place::root(&self.input_schema);
        let as_string = |field| {
            let place = input.child(field);
            place.types().contains(&"string").then(|| FileField { field, is_blob: place.is_blob() })
        };
        let strings = Vec::from_iter(input.field_names().into_iter().filter_map(as_string));

        if let Some(named) = self.accepts.as_ref().and_then(|accepts| accepts.field.as_deref()) {
            return strings.iter().copied().find(|inlet| inlet.field == named).ok_or_else(|| {
                let advice = did_you_mean(named, strings.iter().map(|inlet| inlet.field));
                format!(
                    "`accepts` names `{named}`, which is no `Blob` or string in the input{advice}"
                )
            });
        }
        let has_blob = strings.iter().any(|inlet| inlet.is_blob);
        let mut likely = (strings.iter())
            .filter(|inlet| if has_blob { inlet.is_blob } else { input.requires(inlet.field) });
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
        let root = &self.input_schema;
        let other_in = |schema| walk::required(schema).find(|name| *name != field);
        let decide = |schema: &Value| walk::required(schema).any(|it| it != field).then_some(true);
        let is_needed = walk::holds_always(root, root, &decide);
        match Place::root(root).schemas.into_iter().find_map(other_in).filter(|_| is_needed) {
            Some(other) => Err(format!(
                "a routed call has only the file, in `{field}`, so `{other}` cannot be required: \
                 give it a default, or remove `accepts`"
            )),
            None => Ok(()),
        }
    }
}
