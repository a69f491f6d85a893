//! A server of notes, which are Markdown files in a folder.
//!
//! `cargo run -p skills-examples --bin notes -- serve --root ~/notes`

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use skills_core::prelude::*;
use skills_host::clap;

#[derive(clap::Args)]
struct Notes {
    /// The folder that holds the notes
    #[arg(long, env = "NOTES_ROOT")]
    root: PathBuf,
}

/// A note's name, which is also that of its file.
#[payload]
struct Name(#[schemars(regex(pattern = "^[a-z0-9-]{1,60}$"))] String);

#[payload]
enum Tone {
    Kind,
    Blunt,
}

#[derive(Debug, thiserror::Error, SkillError)]
enum NoteError {
    /// No note has this name.
    #[error("there is no such note")]
    NoteMissing,
    /// A note has this name already.
    #[error("there is a note of this name already")]
    NoteExists,
    #[error(transparent)]
    #[skill_error(internal)]
    Disk(io::Error),
}

impl From<io::Error> for NoteError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::NoteMissing,
            ErrorKind::AlreadyExists => Self::NoteExists,
            _ => Self::Disk(error),
        }
    }
}

#[skills]
impl Notes {
    fn path(&self, name: &Name) -> PathBuf {
        self.root.join(format!("{}.md", name.0))
    }

    /// Adds a note. Its author is the one that the request names, or else the caller.
    #[skill(title = "Add a note", destructive = false, open_world = false, errors = [NoteExists])]
    fn note_add(
        &self,
        name: Name,
        text: &str,
        #[inject] cx: &Context,
    ) -> Result<Content, NoteError> {
        let in_meta = cx.meta().get("com.example/author").and_then(|author| author.as_str());
        let author = cx.header("x-author").or(in_meta).unwrap_or(cx.caller().id());
        let mut file = tempfile::NamedTempFile::new_in(&self.root).map_err(NoteError::Disk)?;
        write!(file, "{text}\n\nBy {author}\n")?;
        file.persist_noclobber(self.path(&name)).map_err(io::Error::from)?;
        announce(&name, cx);
        Ok(Content::text("The note was added.").with(Block::link(uri(&name), name.0).for_user()))
    }

    /// Deletes a note.
    #[skill(title = "Delete a note", destructive, open_world = false, errors = [NoteMissing],
            icon = "https://example.com/bin.png", scopes = ["notes:delete"],
            confirm = "Delete the note {name}?")]
    fn note_delete(&self, name: Name, #[inject] cx: &Context) -> Result<(), NoteError> {
        fs::remove_file(self.path(&name))?;
        announce(&name, cx);
        Ok(())
    }

    /// The names of all notes.
    #[resource("notes://index", title = "All notes")]
    fn note_index(&self) -> Result<Vec<String>, Internal> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.root)? {
            let file = entry?.file_name();
            names.extend(file.to_str().and_then(|it| it.strip_suffix(".md")).map(String::from));
        }
        names.sort();
        Ok(names)
    }

    /// A note's text.
    #[resource("notes://note/{name}", mime = "text/markdown", errors = [NoteMissing])]
    fn note_text(&self, name: Name) -> Result<String, NoteError> {
        Ok(fs::read_to_string(self.path(&name))?)
    }

    /// Asks for a review of a note.
    #[prompt(title = "Review a note")]
    fn note_review(&self, name: Name, tone: Option<Tone>) -> Result<Vec<Message>, Failed> {
        let text = fs::read_to_string(self.path(&name)).or_fail("the note cannot be read")?;
        let request = match tone {
            Some(Tone::Blunt) => "Say plainly what is wrong with this note.",
            Some(Tone::Kind) | None => "Suggest how this note could be better.",
        };
        Ok(vec![Message::user(Block::text_resource(uri(&name), text)), Message::user(request)])
    }
}

fn uri(name: &Name) -> String {
    format!("notes://note/{}", name.0)
}

fn announce(name: &Name, cx: &Context) {
    cx.resource_changed(uri(name));
    cx.resource_changed("notes://index");
}

fn main() -> ExitCode {
    skills_host::App::new("notes", env!("CARGO_PKG_VERSION"))
        .instructions("Read notes://index to learn which notes there are.")
        .pass_headers(["x-author"])
        .setup_with(async |notes: Notes| {
            fs::create_dir_all(&notes.root)?;
            Ok(Executor::builder().provide(notes))
        })
        .run()
}
