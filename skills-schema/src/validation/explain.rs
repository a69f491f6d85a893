//! Turns the validator's errors into details that a model can act on: the
//! path, the rule and what was sent.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::json;
use skills_contract::schema::{Place, Side, keywords, pointer};
use skills_contract::{Detail, Violations, suggestion};

use super::alternatives::{self, Diagnosis};
use super::{Validator, media, tape};
use crate::json::{Node, Unreadable, View};
use crate::wording::{self, either, shorten};

const MOST_DETAILS: usize = 100;

impl Validator {
    #[cold]
    pub(super) fn explain_unreadable(&self, unreadable: &Unreadable) -> Violations {
        let detail = |rule| self.detail("", rule, unreadable.to_string());
        match unreadable {
            Unreadable::BadKeys(keys) => {
                let details = keys.iter().map(|(at, what)| self.detail(at, "key", (*what).into()));
                Violations { details: details.collect(), is_partial: false }
            }
            Unreadable::Syntax(_) => detail("syntax").into(),
            _ => detail("limit").into(),
        }
    }

    #[cold]
    pub(super) fn explain(&self, root: Node<'_>) -> Violations {
        // Each error holds its path, so long keys must mean fewer errors.
        const PATH_BYTES: usize = 16 << 20;
        let budget = (PATH_BYTES / (root.longest_pointer() + 1)).clamp(1, 5_000);
        let explainer = self.explainer();
        let (errors, cut_short) =
            tape::with_error_budget(budget, || explainer.iter_errors(root).collect::<Vec<_>>());
        let mut details = self.details(root, &errors);
        let is_partial = cut_short || details.len() > MOST_DETAILS;
        details.truncate(MOST_DETAILS);
        if details.is_empty() {
            details.push(self.detail("", "schema", "does not meet the schema".to_owned()));
        }
        Violations { details, is_partial }
    }

    /// Builds a detail that reveals nothing from inside a secret, not even its keys.
    pub fn detail(&self, pointer: &str, rule: &'static str, mut message: String) -> Detail {
        let mut path = String::new();
        let mut place = self.has_secrets.then(|| Place::root(&self.schema));
        for segment in pointer::segments(pointer) {
            if place.as_ref().is_some_and(Place::is_secret) {
                message = format!("holds a value that is not valid (rule: {rule})");
                break;
            }
            pointer::push(&mut path, &shorten(&segment, 100));
            place = place.map(|place| place.child(&segment));
        }
        Detail::new(path, rule, message)
    }

    fn details(&self, root: Node<'_>, errors: &[ValidationError<'_>]) -> Vec<Detail> {
        let mut details = Vec::new();
        for error in errors {
            for detail in self.details_of(root, error, errors) {
                if !details.contains(&detail) {
                    details.push(detail);
                }
            }
            if details.len() > MOST_DETAILS {
                break;
            }
        }
        details
    }

    fn details_of(
        &self,
        root: Node<'_>,
        error: &ValidationError<'_>,
        all: &[ValidationError<'_>],
    ) -> Vec<Detail> {
        let pointer = error.instance_path().as_str();
        match error.kind() {
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                self.unmatched(root, error, context)
            }
            Kind::Custom { keyword, .. } if keyword == "pattern" => {
                vec![self.broken(root, pointer, "pattern", &demand(error).1)]
            }
            Kind::Custom { message, .. } => {
                let message = media::reword(message, self.is_secret(pointer));
                vec![self.detail(pointer, media::KEYWORD, message)]
            }
            _ if !tape::found_before_cut(error) => Vec::new(),
            Kind::AdditionalProperties { unexpected } => {
                self.unknown_fields(pointer, unexpected, true)
            }
            // jsonschema also reports the known fields of a failed subschema as unevaluated.
            Kind::UnevaluatedProperties { unexpected } => {
                let is_inside = |other: &&ValidationError<'_>| {
                    other.instance_path().as_str().starts_with(pointer)
                };
                self.unknown_fields(pointer, unexpected, all.iter().filter(is_inside).count() == 1)
            }
            Kind::Required { property } => {
                let pointer = pointer::child(pointer, property.as_str().unwrap_or_default());
                vec![self.detail(&pointer, "required", "is required".to_owned())]
            }
            _ => {
                let (rule, demand) = demand(error);
                vec![self.broken(root, pointer, rule, &demand)]
            }
        }
    }

    fn unmatched(
        &self,
        root: Node<'_>,
        error: &ValidationError<'_>,
        branches: &[Vec<ValidationError<'static>>],
    ) -> Vec<Detail> {
        let pointer = error.instance_path().as_str();
        if !tape::found_before_cut(error) {
            // The error budget ran out here, in the branch that has the most errors.
            let each = branches.iter().map(|branch| self.details(root, branch));
            return each.max_by_key(Vec::len).unwrap_or_default();
        }
        let is_tag = |field: &str| {
            let values = Vec::from_iter(self.place(field).choices());
            values.iter().any(|value| *value != values[0])
        };
        match alternatives::diagnose(pointer, branches, is_tag) {
            Diagnosis::Closest(branch) => self.details(root, branch),
            Diagnosis::NoMatch(pointer, wanted) => {
                vec![self.broken(root, pointer, "enum", &format!("must be {}", either(&wanted)))]
            }
            Diagnosis::Tied(branches) => self
                .tied(pointer, branches.iter().map(|branch| self.details(root, branch)).collect()),
        }
    }

    /// What is wrong for every alternative, or else what each would need.
    fn tied(&self, pointer: &str, branches: Vec<Vec<Detail>>) -> Vec<Detail> {
        let is_shared = |detail: &&Detail| branches.iter().all(|branch| branch.contains(detail));
        let mut details: Vec<_> =
            branches.iter().take(1).flatten().filter(is_shared).cloned().collect();
        let need = |branch: &Vec<Detail>| {
            let own = branch.iter().find(|detail| !is_shared(detail))?;
            Some(format!("({})", shorten(&own.to_string(), 200)))
        };
        if let Some(needs) = branches.iter().map(need).collect::<Option<Vec<_>>>() {
            let message = format!("fits none of its forms: {}", either(&needs));
            details.push(self.detail(pointer, "anyOf", message));
        }
        details
    }

    fn unknown_fields(&self, pointer: &str, names: &[String], known_ones_too: bool) -> Vec<Detail> {
        let known = self.place(pointer).field_names();
        let advice = |name: &str| {
            if known.contains(&name) {
                return known_ones_too
                    .then(|| "does not go with the other fields that were sent".to_owned());
            }
            Some(match skills_contract::nearest(name, known.iter().copied()) {
                Some(meant) => format!("is not a known field{}", suggestion(meant)),
                None if known.is_empty() => "is not a known field".to_owned(),
                None => {
                    let known: Vec<_> = known.iter().map(|name| format!("`{name}`")).collect();
                    format!("is not a known field; use {}", either(&known))
                }
            })
        };
        let detail = |name: &String| {
            Some(self.detail(&pointer::child(pointer, name), "additionalProperties", advice(name)?))
        };
        names.iter().filter_map(detail).take(MOST_DETAILS + 1).collect()
    }

    fn broken(&self, root: Node<'_>, pointer: &str, rule: &'static str, demand: &str) -> Detail {
        let node = pointer::segments(pointer).try_fold(root, |node, segment| node.child(&segment));
        // An output is never quoted, because its violations go to the log.
        let sent = node.filter(|_| self.side == Side::Input && !self.is_secret(pointer));
        let mut message = match sent.and_then(|node| self.quote(node, rule)) {
            Some(sent) => format!("{demand}, got {sent}"),
            None => demand.to_owned(),
        };
        if let (Some(View::String(text)), "type" | "enum") = (sent.map(Node::view), rule) {
            message.extend(wording::form_wanted(text, &self.place(pointer).types()));
        }
        if let (Some(View::String(text)), "format") = (node.map(Node::view), rule)
            && !self.has_secrets
            && self.place(pointer).keyword("format").any(|format| format == "uri")
            && let Some(character) = super::uri::bad_character(text)
        {
            message += &format!("; {character:?} is not allowed where it stands");
        }
        self.detail(pointer, rule, message)
    }

    fn quote(&self, node: Node<'_>, rule: &str) -> Option<String> {
        let is_about_type = matches!(rule, "type" | "enum");
        Some(match node.view() {
            View::String(text) if rule.ends_with("Length") => text.chars().count().to_string(),
            View::Array(elements) if matches!(rule, "minItems" | "maxItems") => {
                elements.left.to_string()
            }
            View::Object(members) if rule.ends_with("Properties") => members.left.to_string(),
            // A secret that was sent in the wrong place is still a secret.
            View::String(_) if self.has_secrets => {
                (rule == "type").then(|| "a string".to_owned())?
            }
            View::String(text) => json!(shorten(text, 60)).to_string(),
            View::Array(_) => is_about_type.then(|| "an array".to_owned())?,
            View::Object(_) => is_about_type.then(|| "an object".to_owned())?,
            View::Null => "null".to_owned(),
            View::Bool(value) => value.to_string(),
            View::Unsigned(_) | View::Signed(_) | View::Float(_) => node.number()?.to_string(),
        })
    }

    fn place(&self, pointer: &str) -> Place<'_> {
        pointer::segments(pointer).fold(Place::root(&self.schema), |place, key| place.child(&key))
    }

    fn is_secret(&self, pointer: &str) -> bool {
        self.has_secrets && self.place(pointer).is_secret()
    }
}

/// The keyword that was broken, and what it asks for.
fn demand(error: &ValidationError<'_>) -> (&'static str, String) {
    if let Some(wanted) = alternatives::wanted(error) {
        let rule = if matches!(error.kind(), Kind::Type { .. }) { "type" } else { "enum" };
        return (rule, format!("must be {}", either(&wanted)));
    }
    let limit = match error.kind() {
        Kind::Minimum { limit } | Kind::ExclusiveMinimum { limit } => limit.clone(),
        Kind::Maximum { limit } | Kind::ExclusiveMaximum { limit } => limit.clone(),
        Kind::MinLength { limit } | Kind::MaxLength { limit } => json!(limit),
        Kind::MinItems { limit } | Kind::MaxItems { limit } => json!(limit),
        Kind::MinProperties { limit } | Kind::MaxProperties { limit } => json!(limit),
        Kind::MultipleOf { multiple_of } => json!(multiple_of),
        Kind::UniqueItems => json!(true),
        Kind::Pattern { pattern: text } | Kind::Format { format: text } => json!(text),
        Kind::Custom { keyword, message } if keyword == "pattern" => json!(message),
        Kind::PropertyNames { error } => {
            return ("propertyNames", format!("has a key that {}", demand(error).1));
        }
        Kind::OneOfMultipleValid { .. } => {
            return ("oneOf", "must fit only one of its forms".to_owned());
        }
        Kind::FalseSchema => return ("false", "is not allowed".to_owned()),
        Kind::Not { schema } if let Some(reason) = schema["description"].as_str() => {
            return ("not", format!("is refused: {}", shorten(reason, 200)));
        }
        Kind::Not { schema } => {
            return ("not", format!("must not match {}", shorten(&schema.to_string(), 200)));
        }
        other => return ("schema", format!("breaks the schema's `{}` rule", other.keyword())),
    };
    let rule = keywords::get(error.kind().keyword()).name;
    let (verb, phrase) = wording::constraint(rule, &limit).unwrap_or_default();
    (rule, format!("{verb} {phrase}"))
}
