use std::num::NonZeroUsize;

use super::list;
use crate::cli::args::{self, Selection};
use crate::cli::overrides::OverridesFlag;
use crate::cli::{Remote, Result};
use crate::search::Index;
use crate::stderr::note;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to look for in names, tags, descriptions and fields
    #[arg(required = true)]
    words: Vec<String>,
    /// Show at most this many skills
    #[arg(long, short = 'n', value_name = "N", default_value = "10", value_parser = args::count)]
    limit: NonZeroUsize,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    overrides_flag: OverridesFlag,
}

pub(super) fn run(arguments: &Arguments, remote: &Remote, as_json: bool) -> Result<()> {
    let registry =
        arguments.overrides_flag.enabled(arguments.selection.source.registry(remote)?)?;
    let contracts = super::select(&registry, &arguments.selection);
    let found = Index::new(contracts.iter().copied()).search(&arguments.words.join(" "));
    let best: Vec<_> =
        found.iter().take(arguments.limit.get()).map(|&position| contracts[position]).collect();
    list::run(&best, as_json)?;
    if found.is_empty() && !contracts.is_empty() {
        note!("no skill has any of these words");
    } else if found.len() > best.len() {
        note!("the best {} of {}; `--limit` shows more", best.len(), found.len());
    }
    Ok(())
}
