//! The skills on offer, under their names as tools.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ListToolsResult, Tool};
use serde_json::Value;
use skills_core::{Contract, Executor};
use skills_schema::attachments::has_blobs;
use skills_schema::view::{ResultForm, mcp_output_schema, tool_names};

use super::Grant;
use crate::mcp_tools::{self, Outputs};
use crate::search::Index;

/// Tells our cursors from those of the handler that was given to `Server::beside`.
pub(super) const CURSOR_PREFIX: &str = "skills:";

/// Decides whether a skill is offered, given its contract and its name as a tool.
type Filter = Box<dyn Fn(&Contract, &str) -> bool + Send>;

/// Holds the current catalog, and rebuilds it when a fleet's skills have changed.
pub(super) struct Catalogs(Mutex<(Arc<Catalog>, Filter)>);

pub(super) struct Catalog {
    /// The snapshot of the executor that `offers` was built from.
    pub(super) executor: Executor,
    offers: BTreeMap<String, OfferedTool>,
    page_size: usize,
    form: ResultForm,
    index: OnceLock<Index>,
}

pub(super) struct OfferedTool {
    pub(super) name: String,
    /// `name@major`, for the executor.
    pub(super) id: String,
    pub(super) contract: Contract,
    pub(super) form: ResultForm,
    pub(super) gives_blobs: bool,
    /// Some arguments are repeated in HTTP headers, which must agree with them.
    pub(super) has_param_headers: bool,
    /// The tool's definition for each kind of [`Outputs`], built when it is first listed.
    tools: [OnceLock<Tool>; 2],
    output_view: OnceLock<Option<Value>>,
}

impl Catalogs {
    pub(super) fn new(
        executor: &Executor,
        is_offered: Filter,
        page_size: usize,
        form: ResultForm,
    ) -> Self {
        let catalog = Catalog::new(executor.clone(), &is_offered, page_size, form);
        Self(Mutex::new((Arc::new(catalog), is_offered)))
    }

    pub(super) fn current(&self) -> Arc<Catalog> {
        let (catalog, is_offered) = &mut *self.0.lock();
        if let Some(executor) = catalog.executor.newer() {
            *catalog =
                Arc::new(Catalog::new(executor, is_offered, catalog.page_size, catalog.form));
        }
        Arc::clone(catalog)
    }
}

impl Catalog {
    fn new(executor: Executor, is_offered: &Filter, page_size: usize, form: ResultForm) -> Self {
        let contracts: Vec<_> = executor.registry().iter().collect();
        let offers = (tool_names(&contracts).into_iter().zip(contracts))
            .filter(|(name, contract)| is_offered(contract, name))
            .map(|(name, contract)| (name.clone(), OfferedTool::new(name, contract, form)))
            .collect();
        Self { executor, offers, page_size, form, index: OnceLock::new() }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &OfferedTool> {
        self.offers.values()
    }

    pub(super) fn visible<'a>(&'a self, grant: &Grant) -> impl Iterator<Item = &'a OfferedTool> {
        self.all().filter(|offer| grant.allows(&offer.contract))
    }

    /// The best match first.
    pub(super) fn search<'a>(
        &'a self,
        words: &str,
        grant: &Grant,
    ) -> impl Iterator<Item = &'a OfferedTool> {
        let offers: Vec<_> = self.all().collect();
        let index = self.index.get_or_init(|| Index::new(self.all().map(|offer| &offer.contract)));
        let found = index.search(words).into_iter().map(move |position| offers[position]);
        found.filter(|offer| grant.allows(&offer.contract))
    }

    pub(super) fn get(&self, name: &str) -> Option<&OfferedTool> {
        self.offers.get(name)
    }

    /// As `get`, but a skill that the grant does not allow is treated as missing.
    pub(super) fn find(&self, name: &str, grant: &Grant) -> Option<&OfferedTool> {
        self.get(name).filter(|offer| grant.allows(&offer.contract))
    }

    pub(super) fn not_found(&self, name: &str, grant: &Grant) -> String {
        let names = self.visible(grant).map(|offer| offer.name.as_str());
        let shown = &name[..name.floor_char_boundary(100)];
        format!("there is no tool `{shown}`{}", skills_contract::did_you_mean(name, names))
    }

    /// The page that starts at the tool `from`, or the first one.
    pub(super) fn page(
        &self,
        from: Option<&str>,
        grant: &Grant,
        outputs: Outputs,
    ) -> Result<ListToolsResult, ErrorData> {
        if from.is_some_and(|name| self.find(name, grant).is_none()) {
            return Err(unknown_cursor());
        }
        let range = (from.map_or(Bound::Unbounded, Bound::Included), Bound::Unbounded);
        let rest = self.offers.range::<str, _>(range).map(|(_, offer)| offer);
        let mut rest = rest.filter(|offer| grant.allows(&offer.contract));
        let tools = rest.by_ref().take(self.page_size).map(|offer| offer.tool(outputs).clone());
        let mut page = ListToolsResult::with_all_items(tools.collect());
        page.next_cursor = rest.next().map(|offer| format!("{CURSOR_PREFIX}{}", offer.name));
        Ok(page)
    }
}

pub(super) fn unknown_cursor() -> ErrorData {
    ErrorData::invalid_params("the cursor is not one of this list's: start again without it", None)
}

impl OfferedTool {
    fn new(name: String, contract: &Contract, form: ResultForm) -> Self {
        Self {
            name,
            id: contract.id(),
            form,
            gives_blobs: has_blobs(&contract.output_schema),
            has_param_headers: has_key(&contract.input_schema, HEADER_KEYWORD),
            contract: contract.clone(),
            tools: Default::default(),
            output_view: OnceLock::new(),
        }
    }

    /// The output schema as MCP lists it. `None` for an output that is sent only as text.
    pub(super) fn output_view(&self) -> Option<&Value> {
        self.output_view.get_or_init(|| mcp_output_schema(&self.contract, self.form)).as_ref()
    }

    pub(super) fn tool(&self, outputs: Outputs) -> &Tool {
        self.tools[outputs as usize].get_or_init(|| {
            let tool = mcp_tools::definition_for(outputs, self.form, &self.contract, &self.name);
            serde_json::from_value(tool).expect("a definition has the fields of a tool")
        })
    }
}

pub(super) const HEADER_KEYWORD: &str = "x-mcp-header";

/// Whether `wanted` is a key anywhere in the schema. A field of that name is a harmless false positive.
fn has_key(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, wanted)),
        Value::Object(members) => {
            members.iter().any(|(key, member)| key == wanted || has_key(member, wanted))
        }
        _ => false,
    }
}
