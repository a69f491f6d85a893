use std::borrow::Cow;

use serde_json::Value;
use skills_schema::results::OutputForm;
use skills_schema::view::{ArgumentMapping, Budget, ProviderView};

use super::Dialect;
use crate::define::call::Json;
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
    output_form: OutputForm,
    dialect: Dialect,
    mapping: ArgumentMapping,
}

impl Tool {
    /// Without a budget, it is not strict.
    pub(super) fn new(
        dialect: Dialect,
        name: String,
        contract: &Contract,
        budget: Option<&mut Budget>,
    ) -> Self {
        let view = ProviderView::new(dialect.provider(), contract, budget);
        Self {
            name,
            skill: contract.id(),
            description: view.description,
            parameters: view.parameters,
            is_strict: view.is_strict,
            not_strict_because: view.not_strict_because,
            left_out: view.left_out,
            is_read_only: contract.read_only,
            output_form: OutputForm::of(contract),
            dialect,
            mapping: view.mapping,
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
        let input = self.input(arguments, origin.options().executor.limits());
        Call::new(origin, Json { name: &self.skill, input }).lenient()
    }

    /// For skills-host, which writes rig's results.
    #[doc(hidden)]
    pub fn output_form(&self) -> &OutputForm {
        &self.output_form
    }

    /// The arguments as the contract wants them.
    pub(super) fn input<'a>(&self, arguments: &'a str, limits: &Limits) -> Cow<'a, [u8]> {
        let sent = arguments.as_bytes();
        self.mapping.undo(sent, limits).map_or(Cow::Borrowed(sent), Cow::Owned)
    }
}
