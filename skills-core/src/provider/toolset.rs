use ahash::AHashMap;
use serde_json::{Value, json};
use skills_schema::view::{Budget, tool_names};
use skills_schema::wording::over_result_limit;

use super::{Dialect, Tool};
use crate::{CallError, Contract, codes};

/// The tools that one request offers to a model, which can call no others. Resources and prompts
/// are no tools, and are left out.
///
/// ```
/// use serde_json::json;
/// use skills_core::Contract;
/// use skills_core::provider::{Dialect, Toolset};
///
/// let mut contract = Contract::new("event_log", "Stores an event.");
/// contract.input_schema = json!({"properties": {"details": {}}});
///
/// let tools = Toolset::new(Dialect::OpenAiResponses, [&contract]);
/// assert_eq!(tools.definitions()[0]["strict"], false);
/// assert_eq!(tools.notes(), ["`event_log` is not strict: `details` takes any value"]);
/// ```
#[derive(Clone, Debug)]
pub struct Toolset {
    pub(super) dialect: Dialect,
    sends_media: bool,
    result_limit: usize,
    tools: Vec<Tool>,
    positions: AHashMap<String, usize>,
}

impl Toolset {
    /// Makes each tool strict that can be. Where the provider has a budget for strict tools,
    /// it is spent in the order given.
    pub fn new<'a>(dialect: Dialect, contracts: impl IntoIterator<Item = &'a Contract>) -> Self {
        Self::with_budget(dialect, contracts, Budget::of(dialect.provider()))
    }

    /// Makes no tool strict, for a model or a server that has no strict mode.
    pub fn without_strict<'a>(
        dialect: Dialect,
        contracts: impl IntoIterator<Item = &'a Contract>,
    ) -> Self {
        Self::with_budget(dialect, contracts, None)
    }

    fn with_budget<'a>(
        dialect: Dialect,
        contracts: impl IntoIterator<Item = &'a Contract>,
        mut budget: Option<Budget>,
    ) -> Self {
        // Two selections that were chained may overlap, and providers refuse a repeated name.
        let mut seen = ahash::AHashSet::new();
        let contracts: Vec<_> =
            contracts.into_iter().filter(|it| it.is_tool() && seen.insert(it.id())).collect();
        let tools: Vec<_> = (tool_names(&contracts, |_| true).into_iter().zip(contracts))
            .map(|(name, contract)| Tool::new(dialect, name, contract, budget.as_mut()))
            .collect();
        let positions = tools.iter().map(|tool| tool.name.clone()).zip(0..).collect();
        Self { dialect, sends_media: true, result_limit: usize::MAX, tools, positions }
    }

    /// Sends no picture or PDF that a tool gives, for a model that takes only text. The model is
    /// told the file's type and size.
    #[must_use]
    pub fn without_media(self) -> Self {
        Self { sends_media: false, ..self }
    }

    /// Whether pictures and PDFs are sent, which is so unless [`without_media`](Self::without_media)
    /// was called.
    pub fn sends_media(&self) -> bool {
        self.sends_media
    }

    /// Keeps a result of more than this many bytes of text from filling the model's context. The
    /// model gets an error with the first part and the size, which says that the call succeeded.
    /// The program still gets the whole [`Reply`](crate::Reply), and the skill's health is untouched.
    ///
    /// Files of text count, and pictures and PDFs do not.
    ///
    /// ```
    /// use skills_core::provider::{Dialect, Toolset};
    ///
    /// let tools = Toolset::new(Dialect::Anthropic, []).result_limit(5);
    /// assert!(tools.check_result("short").is_ok());
    /// assert!(tools.check_result("a long text").unwrap_err().message().ends_with("a lon…"));
    /// ```
    #[must_use]
    pub fn result_limit(self, bytes: usize) -> Self {
        Self { result_limit: bytes, ..self }
    }

    /// Holds a result's text to the [limit](Self::result_limit), for a program that writes results
    /// itself after [`Tool::call`].
    ///
    /// # Errors
    ///
    /// `RESOURCE_EXHAUSTION`, which is to be sent to the model in place of the result.
    pub fn check_result(&self, text: &str) -> Result<(), CallError> {
        let message = over_result_limit(text, self.result_limit);
        message.map_or(Ok(()), |message| Err(CallError::new(codes::RESOURCE_EXHAUSTION, message)))
    }

    /// The value of the request's `tools` field.
    pub fn definitions(&self) -> Value {
        let definitions: Vec<_> = self.tools.iter().map(Tool::definition).collect();
        match self.dialect {
            Dialect::Gemini if !definitions.is_empty() => {
                json!([{"functionDeclarations": definitions}])
            }
            _ => definitions.into(),
        }
    }

    /// The tools, in the order given.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tool that a model calls by this name.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.positions.get(name).map(|&position| &self.tools[position])
    }

    /// For people: which tools are not strict and why, and which rules only a description states.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let (dialect, count) = (self.dialect, self.tools.len());
        if let Some(most) = dialect.most_tools().filter(|&most| count > most) {
            notes.push(format!(
                "{dialect} takes at most {most} tools, and these are {count}: offer a subset"
            ));
        }
        for Tool { name, not_strict_because, left_out, .. } in &self.tools {
            let reason = not_strict_because.iter();
            notes.extend(reason.map(|reason| format!("`{name}` is not strict: {reason}")));
            if !left_out.is_empty() {
                notes.push(format!("`{name}` says only in words that {}", left_out.join("; ")));
            }
        }
        notes
    }
}
