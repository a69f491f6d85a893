//! The option `goal(…)`.

use skills_contract::{Goal, rules};
use syn::Meta;

use crate::attrs;
use crate::errors::{Errors, at, error};

const USAGE: &str = "state the goal, what a successful call is worth, and in what: \
                     `goal(\"Saves typing.\", value = 4, unit = \"minutes\")`";

pub(super) fn parse(meta: &Meta, errors: &mut Errors) -> syn::Result<Goal> {
    let Ok((words, settings)) =
        meta.require_list().and_then(|it| it.parse_args_with(attrs::string_and_rest))
    else {
        return error(meta, USAGE);
    };
    let mut goal = Goal::new(words.value(), 0.0, "");
    let mut own = Errors::default();
    own.keep(attrs::checked(&words, rules::goal));
    let options = attrs::options(settings, &["value", "unit"], &mut own);
    for (key, option) in &options {
        own.keep(match key.as_str() {
            "value" => value(option).map(|value| goal.value = value),
            _ => attrs::text(option, "minutes", rules::unit).map(|unit| goal.unit = unit),
        });
    }
    if errors.absorb(own) && options.len() < 2 {
        return error(meta, USAGE);
    }
    Ok(goal)
}

fn value(meta: &Meta) -> syn::Result<f64> {
    let expr = attrs::value(meta, "4")?;
    let Some(value) = attrs::number(expr) else {
        return error(expr, "write a number: `value = 4`");
    };
    at(expr, rules::worth(value)).map(|()| value)
}
