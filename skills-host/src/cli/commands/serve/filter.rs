//! Which of the skills are served.

use skills_core::{Contract, Registry};

use crate::cli::{Failure, Result};
use crate::selection::{advice_on_tag, is_named, no_skills};

#[derive(Clone, clap::Args)]
#[group(skip)]
pub(super) struct Filter {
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

impl Filter {
    /// Whether the skill is served. `is_by_name` says that a bare name may stand for this major.
    pub(super) fn takes(&self, contract: &Contract, is_by_name: bool) -> bool {
        let names_it =
            |name: &String| is_named(contract, name) && (is_by_name || name.contains('@'));
        (self.only.is_empty() && is_by_name || self.only.iter().any(names_it))
            && (self.tag.is_empty() || self.tag.iter().any(|tag| contract.tags.contains(tag)))
            && (contract.read_only || !self.read_only)
    }

    /// Fails if a name or a tag is unknown, or if no skill is left.
    pub(super) fn check(
        &self,
        registry: &Registry,
        is_by_name: impl Fn(&Contract) -> bool,
    ) -> Result<()> {
        if registry.iter().len() == 0 {
            return Err(no_skills().into());
        }
        for name in &self.only {
            registry.get(name).map_err(|error| Failure::new(error.message()))?;
        }
        for tag in &self.tag {
            if let Some(advice) = advice_on_tag(tag, registry.iter()) {
                return Err(Failure::new(format!("no skill has the tag `{tag}`{advice}")));
            }
        }
        if !registry.iter().any(|contract| self.takes(contract, is_by_name(contract))) {
            return Err(Failure::new("no skill meets all of --tag, --only and --read-only"));
        }
        Ok(())
    }
}
