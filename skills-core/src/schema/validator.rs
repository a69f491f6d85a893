use std::sync::Arc;

use jsonschema::canonical;
use jsonschema::{Draft, PatternOptions, Retrieve, ValidationOptions};
use serde_json::Value;
pub(crate) use skills_contract::schema::Side;

use super::explain::Explainer;
use super::flaws::invalid;
use super::streamline::streamline;
use super::tape::{self, Tape};
use super::{formats, place, walk};
use crate::Detail;
use crate::error::Mistakes;
use crate::json::Node;

pub(super) const DRAFT: Draft = Draft::Draft202012;

pub(crate) struct Validator {
    compiled: jsonschema::Validator<Tape>,
    pub(crate) schema: Arc<Value>,
    side: Side,
    pub(crate) has_secrets: bool,
}

impl Validator {
    pub(crate) fn compile(schema: &Value, side: Side) -> Result<Self, String> {
        Self::try_compile(schema, side).map_err(|(_, message)| message)
    }

    /// The error has a pointer into the schema as well.
    pub(crate) fn try_compile(schema: &Value, side: Side) -> Result<Self, (String, String)> {
        let compiled =
            options().build(&streamline(schema)).map_err(|error| invalid(&error, side))?;
        let has_secrets = walk::all(schema).into_iter().any(place::is_secret);
        Ok(Self { compiled, schema: Arc::new(schema.clone()), side, has_secrets })
    }

    #[inline]
    pub(crate) fn accepts(&self, root: Node<'_>) -> bool {
        self.compiled.is_valid(root)
    }

    #[cold]
    pub(crate) fn explain(&self, root: Node<'_>) -> Mistakes {
        // Each error holds its path, so long keys must mean fewer errors.
        const PATH_BYTES: usize = 16 << 20;
        let budget = (PATH_BYTES / (root.longest_pointer() + 1)).clamp(1, 5_000);
        let (errors, cut_short) =
            tape::with_error_budget(budget, || self.compiled.iter_errors(root).collect::<Vec<_>>());
        self.explainer().explain(root, &errors, cut_short)
    }

    /// A mistake that was found by other means, with no secret in it.
    pub(crate) fn detail(&self, pointer: &str, rule: &'static str, message: String) -> Detail {
        self.explainer().detail(pointer, rule, message)
    }

    fn explainer(&self) -> Explainer<'_> {
        Explainer {
            schema: &self.schema,
            has_secrets: self.has_secrets,
            quotes_values: self.side == Side::Input,
        }
    }
}

pub(super) fn options() -> ValidationOptions<'static, Arc<dyn Retrieve>, Tape> {
    let options = jsonschema::options_for::<Tape>()
        // Another crate may have switched on the fetching of references.
        .offline()
        .with_draft(DRAFT)
        .with_pattern_options(PatternOptions::regex())
        .with_keyword(super::media::KEYWORD, super::media::compile)
        .with_format("uri", super::uri::is_valid)
        .should_validate_formats(true);
    (formats::EXTRA.into_iter())
        .fold(options, |options, (name, check)| options.with_format(name, check))
}

pub(super) fn analysis() -> canonical::CanonicalizeOptions<'static> {
    let options = canonical::options().offline().with_draft(DRAFT).should_validate_formats(true);
    // Beside a list of values, it would drop a format that it has not been told of.
    formats::EXTRA.into_iter().fold(options, |options, (name, _)| options.with_custom_format(name))
}
