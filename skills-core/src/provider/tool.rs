use std::borrow::Cow;

use serde_json::Value;

use super::Dialect;
use super::attachments::has_blobs;
use super::names::tool_description;
use super::view::{self, Budget, Disguise, Lowered, Rules};
use crate::call::Json;
use crate::schema::Side;
use crate::{Call, Contract, Limits, Origin};

/// One skill as a provider is told of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// What the model calls it by.
    pub name: String,
    /// The skill that runs, as `name@major`.
    pub skill: String,
    /// The skill's description, and the rules about the input as a whole.
    pub description: String,
    /// The view of the input schema.
    pub parameters: Value,
    /// Whether the provider is asked to hold the model to the schema.
    pub is_strict: bool,
    /// Why it is not, where it could have been asked.
    pub not_strict_because: Option<String>,
    /// The rules that the dialect cannot state. They are in descriptions, and still enforced.
    pub left_out: Vec<String>,
    pub(super) is_read_only: bool,
    /// The output schema, if an output may hold a `Blob`.
    pub(super) output_with_blobs: Option<Value>,
    dialect: Dialect,
    disguise: Disguise,
}

impl Tool {
    /// Without a budget, it is not strict.
    pub(super) fn new(
        dialect: Dialect,
        name: String,
        contract: &Contract,
        budget: Option<&mut Budget>,
    ) -> Self {
        let portable = view::portable(&contract.input_schema, Side::Input);
        let lower = |is_strict| view::lower(&portable, Rules { dialect, is_strict });
        let strict = budget.map(|budget| {
            let lowered = lower(true);
            budget.admit(&lowered).map(|()| lowered)
        });
        let (Lowered { mut schema, left_out, .. }, is_strict, not_strict_because) = match strict {
            Some(Ok(lowered)) => (lowered, true, None),
            refused => (lower(false), false, refused.and_then(Result::err)),
        };

        // Not every provider shows the model the description of a schema's root.
        let mut description = tool_description(contract);
        if let Some(Value::String(more)) =
            schema.as_object_mut().and_then(|root| root.remove("description"))
            && more != contract.description
        {
            description = format!("{}\n\n{more}", description.trim_end());
        }
        let disguise = Disguise::apply(&mut schema, Rules { dialect, is_strict });
        Self {
            name,
            skill: contract.id(),
            description,
            parameters: schema,
            is_strict,
            not_strict_because,
            left_out,
            is_read_only: contract.read_only,
            output_with_blobs: Some(&contract.output_schema).filter(|it| has_blobs(it)).cloned(),
            dialect,
            disguise,
        }
    }

    /// The tool in the provider's format.
    pub fn definition(&self) -> Value {
        self.dialect.definition(self)
    }

    /// Makes one lenient call with the JSON text that a model wrote for this tool. It is for
    /// streams and client libraries, where there is no whole response to give to
    /// [`call_tools`](crate::Executor::call_tools).
    pub fn call<'a>(
        &'a self,
        origin: impl Into<Origin<'a>>,
        arguments: &'a str,
    ) -> Call<'a, Json<'a, Cow<'a, [u8]>>> {
        let origin = origin.into();
        let input = self.input(arguments, origin.executor.limits());
        Call::new(origin, Json { name: &self.skill, input }).lenient()
    }

    /// The arguments as the contract wants them.
    pub(super) fn input<'a>(&self, arguments: &'a str, limits: &Limits) -> Cow<'a, [u8]> {
        let sent = arguments.as_bytes();
        self.disguise.undo(sent, limits).map_or(Cow::Borrowed(sent), Cow::Owned)
    }
}
