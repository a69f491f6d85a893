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
    let opened = fs::File::open(&path).and_then(|file| Ok((file, std::path::absolute(&path)?)));
    let read = opened
        .map_err(|error| {
            format!("{error}; write the path of a file, from the folder of this crate's Cargo.toml")
        })
        .and_then(|(file, absolute)| {
            let text = file::read_text(file, file::LARGEST).map_err(|error| error.to_string())?;
            Ok((text, absolute))
        });
    let (text, absolute) =
        read.map_err(|cause| errors.push(literal, format!("cannot read {given}: {cause}"))).ok()?;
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
