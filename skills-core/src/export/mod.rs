//! Contracts as text. The same contract always gives the same bytes.
//!
//! ```
//! use skills_core::Contract;
//! use skills_core::export::Format;
//!
//! let contract = Contract::new("clock_read_time", "Tells the time.");
//! assert_eq!(Format::Yaml.file_name(&contract), "clock_read_time.v1.skill.yaml");
//! assert!(Format::Yaml.render(&contract).contains("\ntimeout_ms: 30000\n"));
//! ```

mod markdown;
mod summary;

pub use self::markdown::{Example, page_with_examples};
pub use self::summary::summary;
use crate::Contract;

/// A way to write a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A contract file in YAML.
    Yaml,
    /// A contract file in JSON.
    Json,
    /// A page for people to read.
    Markdown,
}

impl Format {
    /// The name of the contract's file, such as `text_repeat.v1.skill.yaml`.
    pub fn file_name(self, contract: &Contract) -> String {
        let extension = match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Markdown => "md",
        };
        format!("{}.v{}.skill.{extension}", contract.name, contract.version.major)
    }

    /// The text of the contract's file.
    pub fn render(self, contract: &Contract) -> String {
        match self {
            Self::Yaml => serde_saphyr::to_string(contract).expect("YAML holds any JSON"),
            Self::Json => pretty_json(contract),
            Self::Markdown => markdown::page(contract),
        }
    }

    /// Several contracts in one text: YAML documents, a JSON array or one page.
    pub fn render_all(self, contracts: &[&Contract]) -> String {
        let each = || contracts.iter().map(|contract| self.render(contract)).collect::<Vec<_>>();
        match self {
            Self::Yaml => each().join("---\n"),
            Self::Json => pretty_json(&contracts),
            Self::Markdown => each().join("\n"),
        }
    }
}

fn pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a contract has only string keys") + "\n"
}
