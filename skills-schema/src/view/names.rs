//! The name and description that a skill has in every interface for models.

use ahash::AHashMap;
use skills_contract::Contract;

/// The tool name of each contract. The newest major among them has the bare
/// name, and an older one is `name_v1`, which no skill may be called.
///
/// ```
/// use skills_schema::view::tool_names;
/// use skills_contract::{Contract, Version};
///
/// let old = Contract::new("text_count", "Counts words.");
/// let mut new = old.clone();
/// new.version = Version::new(2, 0, 0);
/// assert_eq!(tool_names(&[&old, &new]), ["text_count_v1", "text_count"]);
/// ```
pub fn tool_names(contracts: &[&Contract]) -> Vec<String> {
    let mut newest = AHashMap::new();
    for Contract { name, version, .. } in contracts {
        let major = newest.entry(name).or_insert(version.major);
        *major = version.major.max(*major);
    }
    let tool_name = |Contract { name, version, .. }: &&Contract| match version.major {
        major if major == newest[name] => name.clone(),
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
