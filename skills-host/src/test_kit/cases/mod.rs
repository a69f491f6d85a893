//! Example cases: a folder for each skill, with an input and an expected answer for each case.

mod compare;
mod expected;
mod folder;

use std::path::{Path, PathBuf};

use serde_json::Value;
use skills_core::Contract;
use skills_core::export::{Example, page_with_examples};
use skills_schema::validation::Validator;

use crate::call_input;
use crate::error::{Error, Result};
pub(super) use compare::{Tolerances, excerpt};
pub(crate) use expected::CaseAnswer;
pub(super) use expected::Expected;
pub(crate) use folder::{FOLDER, root};
pub(super) use folder::{check_folders, list};

/// The files of one case.
pub(super) struct Case {
    pub(super) name: String,
    /// The input files with the case's name. A valid case has exactly one.
    inputs: Vec<PathBuf>,
    /// The path of the file with the expected answer, which may not exist yet.
    pub(super) expected: PathBuf,
}

/// What the files of a case hold.
pub(super) struct Loaded {
    /// JSON text.
    pub(super) input: String,
    /// The arguments that give `call` the same input.
    pub(super) arguments: Vec<String>,
    pub(super) expected: Expected,
    /// The field that a raw file goes to.
    field: Option<String>,
}

impl Case {
    pub(super) fn load(&self, contract: &Contract, limit: usize) -> Result<Loaded> {
        let mistake = |text: &str| Error::file("use", &self.expected, text);
        let [path] = &self.inputs[..] else {
            let needed = "it needs one input file of the same name";
            return Err(mistake(&format!("{needed}, and has {}", self.inputs.len())));
        };
        let expected = Expected::read(&self.expected)?;
        let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let field = match &expected.field {
            None if is_json && expected.arguments.is_empty() => None,
            None if is_json => {
                return Err(mistake("`arguments` go with a raw file: name its `field`"));
            }
            None => {
                let unclear =
                    |_| mistake("name the input field that gets the raw file, as `field`");
                Some(contract.inlet().map_err(unclear)?.field.to_owned())
            }
            named => named.clone(),
        };
        let key = field.as_ref().map(|field| format!("{field}=")).unwrap_or_default();
        let arguments = [&[format!("{key}@{}", path.display())], &expected.arguments[..]].concat();
        let input = call_input::assemble(&arguments, &contract.input_schema, limit)?;
        let input = String::from_utf8(input).expect("JSON is made of text");
        Ok(Loaded { input, arguments, expected, field })
    }

    /// The case as an example for the documentation, unless it no longer fits the contract.
    fn example(
        &self,
        contract: &Contract,
        [input, output]: &[Validator; 2],
    ) -> Result<Option<Example>> {
        let loaded = self.load(contract, skills_core::Limits::default().input_bytes)?;
        let answer = match loaded.expected.answer() {
            Some(CaseAnswer::Output(value)) if output.accepts(&value) => Ok(value),
            Some(CaseAnswer::Code(code)) if contract.error_code(&code).is_some() => Err(code),
            _ => return Ok(None),
        };
        // An invalid input is not shown, since the schema cannot tell which part of it is a secret.
        let value = serde_json::from_str::<Value>(&loaded.input).ok();
        Ok(value.filter(|value| input.accepts(value)).map(|mut input| {
            let file = self.inputs[0].file_name().unwrap_or_default().display();
            let place = loaded.field.and_then(|field| input.get_mut(field));
            place.into_iter().for_each(|place| *place = format!("@{file}").into());
            Example { name: self.name.clone(), input, answer }
        }))
    }
}

/// Writes a new case under `root`, and gives the path of its input. It replaces no other case.
pub(crate) fn add(
    root: &Path,
    contract: &Contract,
    name: &str,
    input: &Value,
    answer: CaseAnswer,
    checked_by: Option<&str>,
) -> Result<PathBuf> {
    let taken: Vec<_> = list(root, contract)?.iter().map(|case| case.name.to_lowercase()).collect();
    let stem = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let mut names = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}-{n}")));
    let name = names.find(|name| !taken.contains(&name.to_lowercase())).unwrap_or_default();

    let folder = folder::of(root, contract)?;
    let path = folder.join(format!("{name}.json"));
    crate::files::replace(&path, &format!("{input:#}\n"))?;
    let mut expected = Expected::default();
    expected.record(answer, checked_by);
    expected.metadata.scenario = Some(name.clone());
    expected.write(&folder.join(name + folder::EXPECTED), contract)?;
    Ok(path)
}

/// The contract's Markdown page, with its first cases as examples. Those with outputs come first.
pub(crate) fn page(contract: &Contract, folder: Option<&Path>) -> Result<String> {
    const MOST_EXAMPLES: usize = 12;
    let validator = |schema| Validator::new(schema).map_err(Error::new);
    let validators = [validator(&contract.input_schema)?, validator(&contract.output_schema)?];
    let mut examples = Vec::new();
    for case in list(root(folder)?, contract)? {
        examples.extend(case.example(contract, &validators)?);
        examples.sort_by_key(|example| example.answer.is_err());
        examples.truncate(MOST_EXAMPLES);
    }
    Ok(page_with_examples(contract, &examples))
}
