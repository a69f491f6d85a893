//! Finds two resources with one URI.

use skills_contract::uri::UriTemplate;

use crate::{Contract, Registry};

/// Says which other skill has this one's URI, or a template that differs only in its variables'
/// names. The majors of one skill may share a URI, since a server offers only one of them there.
pub(super) fn clash(contract: &Contract, registry: &Registry) -> Option<String> {
    let uri = &contract.resource.as_ref()?.uri;
    let template = UriTemplate::parse(uri).ok()?;
    // Comparing the start first saves parsing each pair of a long list.
    let is_same = |other: &str| {
        other.split('{').next() == uri.split('{').next()
            && UriTemplate::parse(other).is_ok_and(|other| other.is_equivalent(&template))
    };
    let (other, entry) = registry.iter().zip(&registry.entries).find(|(other, _)| {
        other.name != contract.name && other.resource.as_ref().is_some_and(|it| is_same(&it.uri))
    })?;
    let (id, location) = (other.id(), entry.location);
    Some(format!("`{id}` at {location} also has the URI {uri}: give one of them another"))
}
