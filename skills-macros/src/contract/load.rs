//! From the path in the invocation to a contract without mistakes.

use std::path::Path;
use std::{env, fs};

use skills_contract::{Contract, file};
use syn::LitStr;

use super::schema;
use crate::errors::Errors;

pub(super) struct File {
    pub(super) contract: Contract,
    pub(super) absolute_path: String,
}

pub(super) fn load(literal: &LitStr, errors: &mut Errors) -> Option<File> {
    let given = literal.value();
    let path = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(&given);
    let advice = "write the path of a file, from the folder of this crate's Cargo.toml";
    let read = || -> Result<_, String> {
        let not_found = |error| format!("{error}; {advice}");
        let file = fs::File::open(&path).map_err(not_found)?;
        let absolute = std::path::absolute(&path).map_err(not_found)?;
        Ok((file::read_text(file, file::LARGEST).map_err(|error| error.to_string())?, absolute))
    };
    let (text, absolute) = read()
        .map_err(|cause| errors.push(literal, format!("cannot read {given}: {cause}")))
        .ok()?;
    match file::read_checked(&text, schema::mistakes) {
        Ok(contract) => Some(File { contract, absolute_path: absolute.display().to_string() }),
        Err(mistakes) => {
            for file::Mistake { line, message, .. } in mistakes {
                errors.push(literal, format!("{given}:{line}: {message}"));
            }
            None
        }
    }
}
