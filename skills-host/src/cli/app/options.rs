//! The options of a program's set-up, as part of the stock commands.

use std::ffi::{OsStr, OsString};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command};

use crate::cli::{Failure, Result};

/// Only the arguments and their groups are kept, so that the doc comment of the user's struct does
/// not replace the description of each command.
#[derive(Default)]
pub(super) struct Options {
    arguments: Vec<Arg>,
    groups: Vec<ArgGroup>,
}

impl Options {
    /// The options without which the set-up cannot run, in Markdown.
    pub(super) fn required(&self) -> Vec<String> {
        let describe = |argument: &Arg| {
            let flag = flags(argument).next().unwrap_or_default();
            let variable =
                argument.get_env().map(|it| format!(" or the variable `{}`", it.display()));
            format!("`{flag}`{}", variable.unwrap_or_default())
        };
        self.arguments.iter().filter(|it| it.is_required_set()).map(describe).collect()
    }

    /// Adds a tip to the error for one of these options that stands before the command.
    pub(super) fn suggest_place(&self, mut error: clap::Error) -> clap::Error {
        let given = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        if error.kind() == ErrorKind::UnknownArgument
            && self.arguments.iter().flat_map(flags).any(|flag| flag == given)
        {
            let tip =
                format!("write '{given}' after the command, which must be one that runs skills");
            error.remove(ContextKind::SuggestedArg);
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error
    }

    pub(super) fn of<O: Args>() -> Self {
        let command = O::augment_args(Command::new("").next_help_heading("Set-up"));
        // A variable may hold a secret, which `--help` would print.
        let arguments = command.get_arguments().map(|it| it.clone().hide_env_values(true));
        Self { arguments: arguments.collect(), groups: command.get_groups().cloned().collect() }
    }

    /// Adds the options to the subcommand `name`, if the program has it.
    pub(super) fn add_to(&self, root: Command, name: &str) -> Result<Command> {
        let Some(command) = root.find_subcommand(name).filter(|_| !self.arguments.is_empty())
        else {
            return Ok(root);
        };
        if let Some(positional) = self.arguments.iter().find(|it| it.is_positional()) {
            return Err(Failure::new(format!(
                "the set-up's option `{}` has no flag, so `call` could not tell it from an input: add `#[arg(long)]`",
                positional.get_id()
            )));
        }
        let taken = [names(command.get_arguments(), command.get_groups()), global_names(&root)];
        if let Some(clash) = clash(names(&self.arguments, &self.groups), &taken.concat()) {
            return Err(Failure::new(format!(
                "the set-up's options and `{name}` both have {clash}"
            )));
        }
        // `mut_subcommand` would move it to the end of the list.
        Ok(root.mut_subcommands(|command| match command.get_name() == name {
            true => command.args(&self.arguments).groups(&self.groups),
            false => command,
        }))
    }

    /// Each option with its values, wherever they came from.
    pub(super) fn values(&self, matches: &ArgMatches) -> String {
        let of = |id: &str| Some(format!("{id}={:?}\n", Vec::from_iter(matches.get_raw(id)?)));
        self.arguments.iter().filter_map(|argument| of(argument.get_id().as_str())).collect()
    }

    /// Words that give another process of this program the same options. Those from the environment
    /// are left out, since it inherits them.
    pub(super) fn words(&self, matches: &ArgMatches) -> Vec<OsString> {
        let mut words = Vec::new();
        for argument in &self.arguments {
            let (id, flag) =
                (argument.get_id().as_str(), flags(argument).next().unwrap_or_default());
            match argument.get_action() {
                _ if matches.value_source(id) != Some(ValueSource::CommandLine) => {}
                ArgAction::Count => words.extend(vec![flag.into(); matches.get_count(id).into()]),
                action if !action.takes_values() => words.push(flag.into()),
                _ => {
                    for values in matches.get_raw_occurrences(id).into_iter().flatten() {
                        words.extend(occurrence(argument, &flag, &values.collect::<Vec<_>>()));
                    }
                }
            }
        }
        words
    }
}

/// One use of a flag. Where it can, it joins the value with `=`, since that may begin with a dash.
fn occurrence(argument: &Arg, flag: &str, values: &[&OsStr]) -> Vec<OsString> {
    let delimiter = argument.get_value_delimiter().map(String::from);
    if values.is_empty() || values.len() > 1 && delimiter.is_none() {
        return [&[OsStr::new(flag)], values].concat().into_iter().map(OsString::from).collect();
    }
    let mut word = OsString::from(format!("{flag}="));
    word.push(values.join(OsStr::new(&delimiter.unwrap_or_default())));
    vec![word]
}

/// What two arguments of one command must not share. clap would panic on it, or take the wrong one.
#[derive(Clone, PartialEq)]
pub(super) enum Name {
    Flag(String),
    /// The name of a field, or of a struct.
    Id(String),
}

fn flags(argument: &Arg) -> impl Iterator<Item = String> {
    let longs =
        argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
    let shorts = argument
        .get_short()
        .into_iter()
        .chain(argument.get_all_short_aliases().unwrap_or_default());
    longs.map(|long| format!("--{long}")).chain(shorts.map(|short| format!("-{short}")))
}

pub(super) fn names<'a>(
    arguments: impl IntoIterator<Item = &'a Arg>,
    groups: impl IntoIterator<Item = &'a ArgGroup>,
) -> Vec<Name> {
    let of = |it: &'a Arg| flags(it).map(Name::Flag).chain([Name::Id(it.get_id().to_string())]);
    let of_groups = groups.into_iter().map(|group| Name::Id(group.get_id().to_string()));
    arguments.into_iter().flat_map(of).chain(of_groups).collect()
}

/// The names that every subcommand has.
pub(super) fn global_names(root: &Command) -> Vec<Name> {
    let help = Arg::new("help").long("help").short('h');
    names(root.get_arguments().chain([&help]), [])
}

/// The first of the names that is taken, with advice.
pub(super) fn clash(names: Vec<Name>, taken: &[Name]) -> Option<String> {
    Some(match names.into_iter().find(|name| taken.contains(name))? {
        Name::Flag(flag) => format!("the flag `{flag}`: give yours another name"),
        Name::Id(id) => format!("a field or a struct named `{id}`: rename yours"),
    })
}
