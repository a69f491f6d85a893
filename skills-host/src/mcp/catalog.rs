//! The skills on offer, as tools, resources and prompts.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::Tool;
use serde_json::Value;
use skills_contract::schema::walk;
use skills_contract::uri::UriTemplate;
use skills_core::extend::remote::may_come;
use skills_core::{Contract, Executor};
use skills_schema::attachments::has_blobs;
use skills_schema::view::{ResultForm, mcp_input_schema, mcp_output_schema, tool_names};

use super::Grant;
use crate::foreign;
use crate::mcp_headers::{self, ParamHeader, param_headers};
use crate::mcp_tools::{self, Outputs};
use crate::search::Index;

/// Tells our cursors from those of the handler that was given to `Server::beside`.
pub(super) const CURSOR_PREFIX: &str = "skills:";

/// Decides whether a skill is offered, given its contract and its name as a tool.
type Filter = Box<dyn Fn(&Contract, &str) -> bool + Send>;

/// The names and the values of the variables in a URI.
type Variables = Vec<(String, String)>;

/// Holds the current catalog, and rebuilds it when the executor's skills have changed.
pub(super) struct Catalogs(Mutex<(Arc<Catalog>, Filter)>);

pub(super) struct Catalog {
    /// The snapshot of the executor that `offers` was built from.
    pub(super) executor: Executor,
    offers: BTreeMap<String, Offer>,
    /// The URIs of the resources that are disabled or not served.
    withheld: Vec<UriTemplate>,
    /// The disabled skills that would otherwise be offered.
    disabled: Vec<Contract>,
    kinds: HashSet<Kind>,
    page_size: usize,
    form: ResultForm,
    index: OnceLock<Index>,
}

/// The list in which a skill is offered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Tool,
    Resource,
    Template,
    Prompt,
}

impl Kind {
    pub(super) const RESOURCES: &[Self] = &[Self::Resource, Self::Template];

    fn of(contract: &Contract) -> Self {
        match &contract.resource {
            Some(resource) if resource.uri.contains('{') => Self::Template,
            Some(_) => Self::Resource,
            None if contract.prompt => Self::Prompt,
            None => Self::Tool,
        }
    }

    /// The method that runs such a skill.
    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Tool => "tools/call",
            Self::Resource | Self::Template => "resources/read",
            Self::Prompt => "prompts/get",
        }
    }
}

pub(super) struct Offer {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// `name@major`, for the executor.
    pub(super) id: String,
    pub(super) contract: Contract,
    pub(super) form: ResultForm,
    pub(super) gives_blobs: bool,
    /// The skill may read the request's headers and `_meta`, and report progress.
    pub(super) takes_context: bool,
    pub(super) param_headers: Vec<ParamHeader>,
    uri: Option<UriTemplate>,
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

    /// Whether the filter would let a skill with this contract be offered.
    pub(super) fn would_offer(&self, contract: &Contract) -> bool {
        self.0.lock().1(contract, &contract.name)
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
        let is_promoted = |contract: &Contract| !executor.registry().awaits_promotion(contract);
        let mut offers: Vec<_> = (tool_names(&contracts, is_promoted).into_iter().zip(contracts))
            .map(|(name, contract)| (as_its_server_names_it(name, contract, &executor), contract))
            .filter(|(name, contract)| is_offered(contract, name))
            .map(|(name, contract)| Offer::new(name, contract, form, &executor))
            .collect();
        // A URI can name only one major, which is the newest on offer that is promoted.
        let mut uris = HashSet::new();
        offers.sort_by_key(|offer| is_promoted(&offer.contract));
        offers.reverse();
        offers.retain(|it| {
            it.contract.resource.as_ref().is_none_or(|it| uris.insert(it.uri.clone()))
        });
        let offers = offers.into_iter().map(|offer| (offer.name.clone(), offer)).collect();
        let all = executor.with_disabled();
        let withheld = (all.registry().iter().filter_map(|it| it.resource.as_ref()))
            .filter(|resource| !uris.contains(&resource.uri))
            .filter_map(|resource| UriTemplate::parse(&resource.uri).ok())
            .collect();
        let kinds = all.registry().iter().map(Kind::of).collect();
        let disabled = executor.registry().disabled();
        let disabled = disabled.filter(|it| is_offered(it, &it.name)).cloned().collect();
        Self {
            executor,
            offers,
            withheld,
            disabled,
            kinds,
            page_size,
            form,
            index: OnceLock::new(),
        }
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Offer> {
        self.offers.values().filter(move |offer| offer.kind == kind)
    }

    /// Whether the program has such a skill, even one that is withheld for now.
    pub(super) fn has_any(&self, kinds: &[Kind]) -> bool {
        self.kinds.iter().any(|kind| kinds.contains(kind))
    }

    pub(super) fn visible<'a>(
        &'a self,
        kind: Kind,
        grant: &Grant,
    ) -> impl Iterator<Item = &'a Offer> {
        self.all(kind).filter(|offer| grant.allows(&offer.contract))
    }

    /// The tools that match, the best first.
    pub(super) fn search<'a>(
        &'a self,
        words: &str,
        grant: &Grant,
    ) -> impl Iterator<Item = &'a Offer> {
        let tools: Vec<_> = self.all(Kind::Tool).collect();
        let index = self.index.get_or_init(|| Index::new(tools.iter().map(|tool| &tool.contract)));
        let found = index.search(words).into_iter().map(move |position| tools[position]);
        found.filter(|offer| grant.allows(&offer.contract))
    }

    pub(super) fn get(&self, kind: Kind, name: &str) -> Option<&Offer> {
        self.offers.get(name).filter(|offer| offer.kind == kind)
    }

    /// As `get`, but a skill that the grant does not allow is treated as missing.
    pub(super) fn find(&self, kind: Kind, name: &str, grant: &Grant) -> Option<&Offer> {
        self.get(kind, name).filter(|offer| grant.allows(&offer.contract))
    }

    /// The resource at `uri`, and the values of its variables. Of several templates that match, it
    /// is the one whose variables take the least of the URI. If that one is withheld, there is
    /// none, or a wider template would give away what it guards.
    pub(super) fn resource(&self, uri: &str) -> Option<(&Offer, Variables)> {
        let length = |values: &Variables| values.iter().map(|(_, it)| it.len()).sum::<usize>();
        let matching =
            self.offers.values().filter_map(|it| Some((it, it.uri.as_ref()?.matches(uri)?)));
        let (offer, values) = matching.min_by_key(|(_, values)| length(values))?;
        let mut withheld = self.withheld.iter().filter_map(|template| template.matches(uri));
        withheld.all(|other| length(&other) >= length(&values)).then_some((offer, values))
    }

    /// As `resource`, but one that the grant does not allow is treated as missing.
    pub(super) fn readable(&self, uri: &str, grant: &Grant) -> Option<(&Offer, Variables)> {
        self.resource(uri).filter(|(offer, _)| grant.allows(&offer.contract))
    }

    /// `would_offer` is the server's filter.
    pub(super) fn not_found(
        &self,
        kind: Kind,
        name: &str,
        grant: &Grant,
        would_offer: impl Fn(&Contract) -> bool,
    ) -> String {
        // A name that is right would be taken for a slip, and the model sent to another tool.
        // A hidden tool must look like one that does not exist, so only a caller from whom none
        // is hidden is spared the suggestion for one that is withheld.
        let (registry, seen) = (self.executor.registry(), self.visible(kind, grant).count());
        let disabled = || self.disabled.iter().filter(|it| grant.allows(it));
        let sees_all = grant.is_for_all_skills()
            && registry.iter().filter(|it| Kind::of(it) == kind).count() == seen
            && registry.disabled().count() == disabled().count();
        let is_withheld =
            || may_come(&self.executor, name) && would_offer(&Contract::new(name, ""));
        let is_right = disabled().any(|it| it.name == name) || sees_all && is_withheld();
        let names = self.visible(kind, grant).filter(|_| !is_right).map(|it| it.name.as_str());
        let shown = &name[..name.floor_char_boundary(100)];
        let noun = if kind == Kind::Prompt { "prompt" } else { "tool" };
        format!("there is no {noun} `{shown}`{}", skills_contract::did_you_mean(name, names))
    }

    /// The page that starts at the skill `from`, or the first one, and the cursor of the next.
    pub(super) fn page(
        &self,
        kind: Kind,
        from: Option<&str>,
        grant: &Grant,
    ) -> Result<(Vec<&Offer>, Option<String>), ErrorData> {
        if from.is_some_and(|name| self.find(kind, name, grant).is_none()) {
            return Err(unknown_cursor());
        }
        let range = (from.map_or(Bound::Unbounded, Bound::Included), Bound::Unbounded);
        let rest = self.offers.range::<str, _>(range).map(|(_, offer)| offer);
        let mut rest = rest.filter(|offer| offer.kind == kind && grant.allows(&offer.contract));
        let page = rest.by_ref().take(self.page_size).collect();
        Ok((page, rest.next().map(|offer| format!("{CURSOR_PREFIX}{}", offer.name))))
    }
}

/// A skill cannot have every name that a tool can, but a gateway's clients know the tool's.
fn as_its_server_names_it(name: String, contract: &Contract, executor: &Executor) -> String {
    let registry = executor.registry();
    let is_foreign = name == contract.name && contract.is_foreign();
    // `name_v1` may also stand for an older major of another skill.
    let is_free = |own: &&str| {
        own.rsplit_once("_v")
            .is_none_or(|(name, major)| registry.get(&format!("{name}@{major}")).is_err())
    };
    foreign::own_name(contract).filter(|own| is_foreign && is_free(own)).map_or(name, str::to_owned)
}

pub(super) fn unknown_cursor() -> ErrorData {
    ErrorData::invalid_params("the cursor is not one of this list's: start again without it", None)
}

impl Offer {
    fn new(name: String, contract: &Contract, form: ResultForm, executor: &Executor) -> Self {
        let uri = contract.resource.as_ref().and_then(|it| UriTemplate::parse(&it.uri).ok());
        // Clients find the headers in the view of the schema, which takes a while to make.
        let has_headers = walk::all(&contract.input_schema)
            .iter()
            .any(|it| it.get(mcp_headers::KEYWORD).is_some());
        let view = has_headers.then(|| mcp_input_schema(contract));
        Self {
            kind: Kind::of(contract),
            name,
            id: contract.id(),
            form,
            gives_blobs: has_blobs(&contract.output_schema),
            takes_context: executor.takes_context(&contract.id()),
            param_headers: view.map(|view| param_headers(&view, &[])).unwrap_or_default(),
            uri,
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
