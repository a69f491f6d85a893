//! Validates JSON text against a schema and the limits, and describes what is wrong with it.

mod alternatives;
pub(crate) mod analysis;
mod backtracking;
mod explain;
pub(crate) mod formats;
mod media;
mod optimize;
mod tags_first;
mod tape;
mod uri;

use std::sync::{Arc, LazyLock, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{
    Draft, PatternOptions, Retrieve, ValidationError, ValidationOptions, ValidatorMap,
};
use serde_json::Value;
use skills_contract::schema::pointer::Pointers;
use skills_contract::schema::{Side, content, is_foreign, walk};
use skills_contract::{Detail, Limits, Violations};

use self::backtracking::{Bound, TOO_COSTLY};
use self::optimize::optimize;
use self::tape::Tape;
use crate::json::{self, Arguments, Document, Node, ReadError};
use crate::wording::shorten;

pub(crate) const DRAFT: Draft = Draft::Draft202012;

const NO_PATTERN: &str = "is not an ECMA-262 regular expression, or is too large";

type Options = ValidationOptions<'static, Arc<dyn Retrieve>, Tape>;

/// The start of a message that comes from deserialising the input, and not from its schema.
pub const TYPE_REFUSES: &str = "is not valid: ";

/// A compiled schema.
#[derive(Debug)]
pub struct Validator {
    compiled: jsonschema::Validator<Tape>,
    /// Finds the errors in nested variants. It is compiled at the first refusal.
    explainer: OnceLock<Option<Box<jsonschema::Validator<Tape>>>>,
    schema: Arc<Value>,
    side: Side,
    has_secrets: bool,
    /// The verdict on `null`, which is all that a skill without an output ever gives.
    accepts_null: bool,
    bound: Option<Bound>,
}

/// How much is said about an input that its schema refuses.
#[derive(Clone, Copy, Debug)]
pub enum Wording {
    /// Each violation.
    Full,
    /// Nothing, which is much quicker.
    None,
}

impl Validator {
    /// Compiles a schema as it stands. Its violations quote values, as those of an input do.
    pub fn new(schema: &Value) -> Result<Self, String> {
        Self::compile(schema, Side::Input).map_err(|(_, message)| message)
    }

    /// Compiles one side of a contract. The error is a pointer into the schema, and a message.
    pub fn compile(schema: &Value, side: Side) -> Result<Self, (String, String)> {
        Self::of_content(schema, side).map_or_else(|| Self::build(schema, side), Ok)
    }

    /// Shares the one validator of `Content`. It is large, and a gateway may have thousands of
    /// tools that give one.
    fn of_content(schema: &Value, side: Side) -> Option<Self> {
        static CONTENT: LazyLock<Validator> = LazyLock::new(|| {
            Validator::build(&content::content(), Side::Output).expect("it is a valid schema")
        });
        let mut rules = content::is_content(schema).then(|| schema.clone())?;
        walk::remove(&mut rules, &["$schema", "description"]);
        let Self { compiled, schema, .. } = &*CONTENT;
        let (compiled, schema) = (compiled.clone(), Arc::clone(schema));
        (rules == *schema).then_some(Self {
            compiled,
            explainer: OnceLock::new(),
            schema,
            side,
            has_secrets: false,
            accepts_null: false,
            bound: None,
        })
    }

    fn build(schema: &Value, side: Side) -> Result<Self, (String, String)> {
        let (options, bound) = options_for(schema);
        let compiled = options.build(&optimize(schema)).map_err(|error| invalid(&error, side))?;
        let has_secrets = walk::all(schema).into_iter().any(walk::is_secret);
        let accepts_null = compiled.is_valid(Node::NULL);
        let (schema, explainer) = (Arc::new(schema.clone()), OnceLock::new());
        Ok(Self { compiled, explainer, schema, side, has_secrets, accepts_null, bound })
    }

    /// The validator whose errors explain a refusal. It never decides whether a value is valid.
    fn explainer(&self) -> &jsonschema::Validator<Tape> {
        let compile = || {
            let rewritten = tags_first::rewrite(&optimize(&self.schema))?;
            // This fails if a `$ref` points into a variant, which the rewriting moves.
            options_for(&self.schema).0.build(&rewritten).ok().map(Box::new)
        };
        self.explainer.get_or_init(compile).as_deref().unwrap_or(&self.compiled)
    }

    /// The schema, if it has a secret.
    #[inline]
    pub fn schema_with_secrets(&self) -> Option<&Arc<Value>> {
        self.has_secrets.then_some(&self.schema)
    }

    /// Parses an input once, validates the tape, and lets `read` deserialise from it.
    #[inline]
    pub fn read_input<T>(
        &self,
        input: &[u8],
        limits: &Limits,
        wording: Wording,
        read: impl Fn(Arguments<'_>) -> Result<T, ReadError>,
    ) -> Result<T, Violations> {
        self.with_valid(input, limits.input_bytes, limits, wording, |document| {
            let mut result = read(document.arguments());
            // `7.0` becomes `7` only on a second try, so that a float field gets it as sent.
            if result.is_err() && document.restore_integers() {
                result = read(document.arguments());
            }
            result.map_err(|error| {
                let message = format!("{TYPE_REFUSES}{}", shorten(&error.to_string(), 200));
                self.detail(&error.pointer(document.root()), "type", message).into()
            })
        })
    }

    /// Validates the text of an output.
    pub fn check_output(&self, output: &[u8], limits: &Limits) -> Result<(), Violations> {
        if self.accepts_null && output == b"null" && output.len() <= limits.output_bytes {
            return Ok(());
        }
        self.with_valid(output, limits.output_bytes, limits, Wording::Full, |_| Ok(()))
    }

    /// Whether the schema accepts the value, within the default limits.
    pub fn accepts(&self, value: &Value) -> bool {
        let (text, limits) = (value.to_string(), Limits::default());
        self.read_input(text.as_bytes(), &limits, Wording::None, |_| Ok(())).is_ok()
    }

    /// What is wrong with the value. It is empty for a valid one.
    pub fn violations(&self, value: &Value) -> Vec<Detail> {
        let checked = self.check_output(value.to_string().as_bytes(), &Limits::default());
        checked.err().map(|violations| violations.details).unwrap_or_default()
    }

    #[inline(always)]
    fn with_valid<T>(
        &self,
        json: &[u8],
        max_bytes: usize,
        limits: &Limits,
        wording: Wording,
        use_document: impl FnOnce(&mut Document<'_>) -> Result<T, Violations>,
    ) -> Result<T, Violations> {
        json::with_document(json, max_bytes, limits, |document| {
            let root = document.root();
            match (bounded(&self.bound, root, || self.compiled.is_valid(root)), wording) {
                (Some(true), _) => use_document(document),
                (_, Wording::None) => Err(Violations { details: Vec::new(), is_partial: true }),
                (is_valid, Wording::Full) => Err(is_valid
                    .and_then(|_| bounded(&self.bound, root, || self.explain(root)))
                    .unwrap_or_else(|| self.detail("", "limit", TOO_COSTLY.to_owned()).into())),
            }
        })
        .unwrap_or_else(|unreadable| Err(self.explain_unreadable(&unreadable)))
    }
}

/// A validator for each subschema of one schema.
#[derive(Debug)]
pub struct SubschemaValidators(Option<ValidatorMap<Tape>>, Pointers, Option<Bound>);

impl SubschemaValidators {
    /// If `root` does not compile, no subschema accepts anything.
    pub fn new(root: &Value) -> Self {
        let mut schema = root.clone();
        // The executor reads every schema as 2020-12, whatever draft it names.
        walk::remove(&mut schema, &["$schema"]);
        let (options, bound) = options_for(root);
        Self(options.build_map(&schema).ok(), Pointers::new(root), bound)
    }

    /// Whether `subschema`, which must be borrowed from the root, accepts the value.
    pub fn accepts(&self, subschema: &Value, value: &Value) -> bool {
        let validator =
            self.0.as_ref().and_then(|all| all.get(&format!("#{}", self.1.of(subschema))));
        let accepts = |root: Node<'_>| {
            validator.and_then(|own| bounded(&self.2, root, || own.is_valid(root))) == Some(true)
        };
        json::with_value(value, |document| accepts(document.root())).unwrap_or(false)
    }
}

#[inline(always)]
fn bounded<T>(bound: &Option<Bound>, root: Node<'_>, validate: impl FnOnce() -> T) -> Option<T> {
    match bound {
        None => Some(validate()),
        Some(bound) => bound.run(root, validate),
    }
}

/// The options for this schema, and the bound under which its validator must run.
fn options_for(schema: &Value) -> (Options, Option<Bound>) {
    let (mut options, bound) = (options(), Bound::of(schema));
    for (name, check) in formats::FOREIGN.into_iter().filter(|_| is_foreign(schema)) {
        options = options.with_format(name, check);
    }
    (if bound.is_some() { Bound::configure(options) } else { options }, bound)
}

pub(crate) fn options() -> Options {
    let options = jsonschema::options_for::<Tape>()
        // Another crate may have switched on the fetching of references.
        .offline()
        .with_draft(DRAFT)
        .with_pattern_options(PatternOptions::regex())
        .with_keyword(media::KEYWORD, media::compile)
        .with_format("uri", uri::is_valid)
        .should_validate_formats(true);
    (formats::EXTRA.into_iter())
        .fold(options, |options, (name, check)| options.with_format(name, check))
}

pub(crate) fn invalid(error: &ValidationError<'_>, side: Side) -> (String, String) {
    let pointer = error.instance_path().to_string();
    let place = if pointer.is_empty() { String::new() } else { format!(" at {pointer}") };
    let cause = match error.kind() {
        Kind::Format { format } if format == "regex" => {
            format!("{} {NO_PATTERN}", error.instance())
        }
        _ => error.to_string(),
    };
    (pointer, format!("the {side} schema is invalid{place}: {cause}"))
}
