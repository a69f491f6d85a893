//! The name and description that a skill has in every interface for models.

use ahash::AHashMap;
use skills_contract::Contract;

/// The tool name of each contract. The newest major that `may_be_bare` has the
/// bare name, and any other is `name_v1`, which no skill may be called.
///
/// ```
/// use skills_schema::view::tool_names;
/// use skills_contract::{Contract, Version};
///
/// let old = Contract::new("text_count", "Counts words.");
/// let mut new = old.clone();
/// new.version = Version::new(2, 0, 0);
/// assert_eq!(tool_names(&[&old, &new], |_| true), ["text_count_v1", "text_count"]);
/// assert_eq!(tool_names(&[&new], |_| false), ["text_count_v2"]);
/// assert_eq!(tool_names(&[&old, &new], |it| *it == old), ["text_count", "text_count_v2"]);
/// ```
pub fn tool_names(contracts: &[&Contract], may_be_bare: impl Fn(&Contract) -> bool) -> Vec<String> {
    let mut bare = AHashMap::new();
    for Contract { name, version, .. } in contracts.iter().filter(|it| may_be_bare(it)) {
        let newest = bare.entry(name).or_insert(version.major);
        *newest = version.major.max(*newest);
    }
    let tool_name = |Contract { name, version, .. }: &&Contract| match version.major {
        major if bare.get(name) == Some(&major) => name.clone(),
        major => format!("{name}_v{major}"),
    };
    contracts.iter().map(tool_name).collect()
}

/// The description for a model. That of a deprecated skill begins by saying so.
pub fn tool_description(contract: &Contract) -> String {
    match &contract.deprecated {
        Some(advice) => format!("Deprecated: {advice}\n\n{}", contract.description),
        None => contract.description.clone(),
    }
}
