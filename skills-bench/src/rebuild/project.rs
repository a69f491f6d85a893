//! One generated crate on disk, with a target folder of its own.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::source::{EDITED_TOOL, Edits, Glue};

pub struct Project {
    pub glue: Glue,
    modules: usize,
    root: PathBuf,
}

/// One build whose program gave the right answer.
pub struct Build {
    pub seconds: f64,
    /// The packages that went into the program, itself included.
    pub crates: usize,
}

/// What we read of a line of cargo's JSON messages.
#[derive(Deserialize)]
struct Message {
    package_id: Option<String>,
    executable: Option<PathBuf>,
}

impl Project {
    pub fn create(glue: Glue, modules: usize) -> Result<Self> {
        let bench = Path::new(env!("CARGO_MANIFEST_DIR"));
        let root = bench.join("target/rebuild").join(glue.name());
        fs::create_dir_all(root.join("src"))?;
        // Starting from our lock file gives all three the same serde and schemars.
        fs::copy(bench.join("Cargo.lock"), root.join("Cargo.lock"))?;
        Ok(Self { glue, modules, root })
    }

    /// Throws away all that was built.
    pub fn clean(&self) -> Result<()> {
        stdout(self.cargo().arg("clean")).map(drop)
    }

    /// Brings the source to `edits`, builds it, and checks that the program has the edits.
    pub fn build(&self, edits: Edits) -> Result<Build> {
        self.write(edits)?;
        let start = Instant::now();
        let messages =
            stdout(self.cargo().args(["build", "--message-format=json-render-diagnostics"]))?;
        let seconds = start.elapsed().as_secs_f64();

        let messages = serde_json::Deserializer::from_slice(&messages).into_iter();
        let messages: Vec<Message> = messages.collect::<Result<_, _>>()?;
        let program = messages.iter().find_map(|message| message.executable.as_ref());
        self.check(program.context("cargo built no program")?, edits)?;
        let packages: BTreeSet<_> =
            messages.iter().flat_map(|message| &message.package_id).collect();
        Ok(Build { seconds, crates: packages.len() })
    }

    /// Downloads the dependencies, so that no timed build has to.
    pub fn fetch(&self) -> Result<()> {
        self.write(Edits::default())?;
        stdout(self.cargo().arg("fetch")).map(drop)
    }

    /// Touches only the files that differ, as an editor would.
    fn write(&self, edits: Edits) -> Result<()> {
        for (path, text) in self.glue.files(self.modules, edits) {
            let path = self.root.join(path);
            if !fs::read_to_string(&path).is_ok_and(|old| old == text) {
                fs::write(path, text)?;
            }
        }
        Ok(())
    }

    fn check(&self, program: &Path, edits: Edits) -> Result<()> {
        let (input, expected) = edits.call();
        let output = stdout(Command::new(program).args([EDITED_TOOL, &input.to_string()]))?;
        let output: Value = serde_json::from_slice(&output)?;
        ensure!(output == expected, "{}: expected {expected}, got {output}", self.glue.name());
        Ok(())
    }

    fn cargo(&self) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", self.root.join("target"))
            // As at a desk, even where CI has turned it off.
            .env("CARGO_INCREMENTAL", "1");
        cargo
    }
}

fn stdout(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}
