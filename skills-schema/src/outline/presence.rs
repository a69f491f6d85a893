//! How a field relates to the variants of its object.

use serde_json::Value;
use skills_contract::schema::place::sorted;
use skills_contract::schema::{Place, tag};

use crate::wording::either;

/// Such as `required if kind is "circle", else absent`, from an object's [`Place::forms`].
pub(super) fn presence(alternatives: &[Vec<Place<'_>>], field: &str) -> Option<String> {
    alternatives.iter().find_map(|forms| {
        let (with, without): (Vec<_>, Vec<_>) =
            forms.iter().partition(|form| form.field_names().contains(&field));
        let (required, optional): (Vec<_>, Vec<_>) =
            with.iter().partition(|form| form.requires(field));
        if with.is_empty() || without.is_empty() && (required.is_empty() || optional.is_empty()) {
            return None;
        }
        let Some(tag) = tag::find(forms, forms.first()?.field_names(), only_value) else {
            return excluding_fields(&with, &without);
        };
        let clause = |(word, forms): (_, Vec<&Place<'_>>)| {
            let names = forms.iter().filter_map(|form| only_value(form, tag));
            let names: Vec<_> = names.map(Value::to_string).collect();
            (!names.is_empty()).then(|| format!("{word} if {tag} is {}", either(&names)))
        };
        let clauses = [("required", required), ("optional", optional)].map(clause);
        let otherwise = (!without.is_empty()).then(|| "else absent".to_owned());
        Some(clauses.into_iter().chain([otherwise]).flatten().collect::<Vec<_>>().join(", "))
    })
}

/// The tag of each set of variants, and the other field if they have only one beside it.
pub(super) fn tags_and_contents<'a>(alternatives: &[Vec<Place<'a>>]) -> Vec<&'a str> {
    let of_variants = |forms: &Vec<Place<'a>>| {
        let tag = tag::find(forms, forms[0].field_names(), only_value)?;
        let names = sorted(forms.iter().flat_map(Place::field_names));
        Some(if names.len() == 2 { names } else { vec![tag] })
    };
    alternatives.iter().filter(|forms| forms.len() > 1).filter_map(of_variants).flatten().collect()
}

fn only_value<'a>(form: &Place<'a>, field: &str) -> Option<&'a Value> {
    let field = form.child(field);
    let mut values = field.choices();
    values.next().filter(|_| values.next().is_none())
}

/// For variants without a tag: names the fields that cannot be sent together with this one.
fn excluding_fields(with: &[&Place<'_>], without: &[&Place<'_>]) -> Option<String> {
    let is_elsewhere = |name: &&str| !with.iter().any(|form| form.field_names().contains(name));
    let names = sorted(without.iter().flat_map(|form| form.field_names()).filter(is_elsewhere));
    (!names.is_empty()).then(|| format!("not with {}", either(&names)))
}
