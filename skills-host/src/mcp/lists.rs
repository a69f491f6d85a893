//! Pages of the lists of tools, prompts, resources and templates.

use rmcp::ErrorData;
use rmcp::model::*;
use serde::de::DeserializeOwned;

use super::call::Request;
use super::catalog::{CURSOR_PREFIX, Kind, Offer, unknown_cursor};
use super::{NameTaken, search};
use crate::mcp_tools::{prompt_definition, resource_definition};

/// The result of a method that lists.
pub(super) trait List: Default {
    const KIND: Kind;
    type Entry: DeserializeOwned;

    fn fields(&mut self) -> (&mut Vec<Self::Entry>, &mut Option<Cursor>, &mut Option<CacheScope>);
    fn entry(offer: &Offer, request: &Request<'_>) -> Self::Entry;

    /// The skills from `from` on, and the cursor of the next page.
    fn skills(from: Option<&str>, request: &Request<'_>) -> Result<Page<Self>, ErrorData> {
        page_of_skills::<Self>(from, request)
    }

    fn as_tool(_: &Self::Entry) -> Option<&Tool> {
        None
    }
}

type Page<L> = (Vec<<L as List>::Entry>, Option<Cursor>);

fn page_of_skills<L: List>(
    from: Option<&str>,
    request: &Request<'_>,
) -> Result<Page<L>, ErrorData> {
    let (offers, next) = request.catalog.page(L::KIND, from, request.grant)?;
    Ok((offers.into_iter().map(|offer| L::entry(offer, request)).collect(), next))
}

/// The inner handler's entries come first, and the skills follow on its last page.
pub(super) async fn page<L: List>(
    request: &Request<'_>,
    cursor: Option<Cursor>,
    inner: impl Future<Output = Result<L, ErrorData>>,
    is_allowed: impl Fn(Option<&Tool>) -> bool,
) -> Result<L, ErrorData> {
    let from = cursor.as_deref().and_then(|cursor| cursor.strip_prefix(CURSOR_PREFIX));
    let is_declared = match L::KIND {
        Kind::Tool => true,
        Kind::Prompt => request.catalog.has_any(&[Kind::Prompt]),
        Kind::Resource | Kind::Template => request.catalog.has_any(Kind::RESOURCES),
    };
    let mut list = match if from.is_some() { Ok(L::default()) } else { inner.await } {
        Err(error) if error.code != ErrorCode::METHOD_NOT_FOUND || !is_declared => {
            return Err(error);
        }
        Err(_) if cursor.is_some() => return Err(unknown_cursor()),
        list => list.unwrap_or_default(),
    };
    let (entries, next, cache_scope) = list.fields();
    if let Some(tool) =
        entries.iter().filter_map(L::as_tool).find(|it| request.server.has_tool(&it.name))
    {
        return Err(ErrorData::internal_error(NameTaken(tool.name.to_string()).to_string(), None));
    }
    entries.retain(|entry| is_allowed(L::as_tool(entry)));
    if next.is_none() {
        let (skills, after) = L::skills(from, request)?;
        entries.extend(skills);
        *next = after;
    }
    // The list depends on the client's grant, so no page of it may be cached for others.
    *cache_scope = None;
    Ok(list)
}

impl List for ListToolsResult {
    const KIND: Kind = Kind::Tool;
    type Entry = Tool;

    fn fields(&mut self) -> (&mut Vec<Tool>, &mut Option<Cursor>, &mut Option<CacheScope>) {
        (&mut self.tools, &mut self.next_cursor, &mut self.cache_scope)
    }

    fn entry(offer: &Offer, request: &Request<'_>) -> Tool {
        offer.tool(request.outputs()).clone()
    }

    fn skills(from: Option<&str>, request: &Request<'_>) -> Result<Page<Self>, ErrorData> {
        match (request.server.0.offers_search, from) {
            (true, None) => Ok((search::tools(request), None)),
            (true, Some(_)) => Err(unknown_cursor()),
            (false, _) => page_of_skills::<Self>(from, request),
        }
    }

    fn as_tool(tool: &Tool) -> Option<&Tool> {
        Some(tool)
    }
}

/// Implements [`List`] for a result whose entries are made from their JSON.
macro_rules! list {
    ($result:ty, $kind:ident, $field:ident: $entry:ty = $definition:ident) => {
        impl List for $result {
            const KIND: Kind = Kind::$kind;
            type Entry = $entry;

            fn fields(
                &mut self,
            ) -> (&mut Vec<$entry>, &mut Option<Cursor>, &mut Option<CacheScope>) {
                (&mut self.$field, &mut self.next_cursor, &mut self.cache_scope)
            }

            fn entry(offer: &Offer, _: &Request<'_>) -> $entry {
                let definition = $definition(&offer.contract, &offer.name);
                serde_json::from_value(definition).expect("a definition has the entry's fields")
            }
        }
    };
}

list!(ListPromptsResult, Prompt, prompts: Prompt = prompt_definition);
list!(ListResourcesResult, Resource, resources: Resource = resource_definition);
list!(ListResourceTemplatesResult, Template, resource_templates: ResourceTemplate = resource_definition);
