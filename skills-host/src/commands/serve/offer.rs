//! Which of the skills are served.

use skills_core::{Contract, Registry};

use crate::failure::Failure;

#[derive(Clone, clap::Args)]
pub(super) struct Offer {
    /// Only skills with one of these tags
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Only these skills, each as `name` or `name@major`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Only skills that are read_only
    #[arg(long)]
    read_only: bool,
}

impl Offer {
    /// Whether the skill is served. `is_by_name` says that a bare name may stand for this major.
    pub(super) fn takes(&self, contract: &Contract, is_by_name: bool) -> bool {
        let is_named = self.only.is_empty() || self.only.contains(&contract.name);
        (is_named && is_by_name || self.only.contains(&contract.id()))
            && (self.tag.is_empty() || self.tag.iter().any(|tag| contract.tags.contains(tag)))
            && (contract.read_only || !self.read_only)
    }

    /// Finds what is misspelt, and a choice of nothing.
    pub(super) fn check(
        &self,
        registry: &Registry,
        is_by_name: impl Fn(&Contract) -> bool,
    ) -> Result<(), Failure> {
        if registry.iter().len() == 0 {
            return Err(Failure::new(format!("no skills: {}", Registry::LINKING_ADVICE)));
        }
        for name in &self.only {
            registry.get(name).map_err(|error| Failure::new(error.message()))?;
        }
        if let Some(tag) = self.tag.iter().find(|tag| registry.with_tag(tag).next().is_none()) {
            let tags = registry.iter().flat_map(|contract| &contract.tags).map(String::as_str);
            let advice = skills_contract::did_you_mean(tag, tags);
            return Err(Failure::new(format!("no skill has the tag `{tag}`{advice}")));
        }
        if !registry.iter().any(|contract| self.takes(contract, is_by_name(contract))) {
            return Err(Failure::new("no skill meets all of --tag, --only and --read-only"));
        }
        Ok(())
    }
}
