//! From the path in the invocation to a contract without mistakes.

use std::io::{self, Read};
use std::path::Path;
use std::{env, fs};

use encoding_rs_io::DecodeReaderBytesBuilder;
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
    let (text, absolute) =
        match read_text(&path).and_then(|text| Ok((text, std::path::absolute(&path)?))) {
            Ok(read) => read,
            Err(error) => {
                let advice = match error.kind() {
                    io::ErrorKind::InvalidData => "save it as UTF-8",
                    _ => "write the path of a file, from the folder of this crate's Cargo.toml",
                };
                errors.push(literal, format!("cannot read {given}: {error}; {advice}"));
                return None;
            }
        };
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

fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    let mut decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).build(fs::File::open(path)?);
    decoder.read_to_string(&mut text)?;
    Ok(text)
}
