use std::collections::HashMap;

use skills_core::Registry;
use skills_core::export::Format;

use crate::cli::{self, Export};
use crate::failure::Failure;
use crate::{files, output};

pub(super) fn run(registry: &Registry, arguments: &Export, as_json: bool) -> Result<(), Failure> {
    let contracts = super::select(registry, &arguments.selection);
    if contracts.is_empty() {
        return Err(Failure::new("there is nothing to export"));
    }
    registry.verify(contracts.iter().copied())?;
    let format = match arguments.format {
        Some(cli::Format::Json) => Format::Json,
        Some(cli::Format::Markdown) => Format::Markdown,
        None if as_json && arguments.out.is_none() => Format::Json,
        Some(cli::Format::Yaml) | None => Format::Yaml,
    };
    let Some(folder) = &arguments.out else {
        return output::print(format.render_all(&contracts));
    };

    // On many systems, names that differ only in letter case are one file.
    let mut names = HashMap::new();
    for contract in &contracts {
        if let Some(other) = names.insert(contract.id().to_lowercase(), contract.id()) {
            return Err(Failure::new(format!(
                "`{other}` and `{}` would share a file: rename one",
                contract.id()
            )));
        }
    }
    let mut paths = Vec::new();
    for contract in contracts {
        let path = folder.join(format.file_name(contract));
        files::replace(&path, &format.render(contract))?;
        paths.push(path.display().to_string());
    }
    if as_json {
        output::print_json(&paths)
    } else {
        output::print(paths.iter().map(|path| format!("{path}\n")).collect::<String>())
    }
}
