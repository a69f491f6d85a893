//! Calls the tools of npm's `@modelcontextprotocol/server-filesystem` with types, in a pipeline
//! that undoes its first step if a later one fails.
//!
//! ```console
//! $ cargo run -p skills-examples --example foreign_tools -- npx -y @modelcontextprotocol/server-filesystem site
//! ```

use skills_core::prelude::*;
use skills_host::upstream::{Server, Upstream};

// `skills-cli import` wrote these files.
skills_core::contract!(mod move_file = "imported/move_file.v1.skill.yaml");
skills_core::contract!(mod read_text_file = "imported/read_text_file.v1.skill.yaml");

/// Gives the title of a page.
#[skill(read_only)]
fn page_read_title(text: &str) -> Result<String, Failed> {
    let title = text.lines().find_map(|line| line.strip_prefix("# "));
    title.map(str::to_owned).or_fail("the page has no title")
}

fn moving(source: &str, destination: &str) -> move_file::Input {
    let (source, destination) = (source.to_owned(), destination.to_owned());
    // The server takes fields that it does not list, and `extra` holds those.
    move_file::Input { source, destination, extra: Default::default() }
}

fn reading(path: String) -> read_text_file::Input {
    read_text_file::Input { path, head: None, tail: None, extra: Default::default() }
}

/// Moves `draft.md` to `index.md`, and back again if it has no title.
pub(crate) async fn publish(server: Server) -> Result<String, Box<dyn std::error::Error>> {
    let upstream = Upstream::start([server]).await?;
    let executor = upstream.attach(Executor::builder().only(["page_read_title"])).build()?;

    let pipeline = move_file::Client
        .map(|_| moving("index.md", "draft.md"))
        .undo(move_file::Client)
        .map(|moved| reading(moved.source))
        .then(read_text_file::Client)
        .map(|page| page.content)
        .then(PageReadTitleSkill);
    let title = pipeline.run(&executor, moving("draft.md", "index.md")).await;

    executor.drain().await;
    upstream.close().await;
    Ok(title?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut words = std::env::args().skip(1);
    let program = words.next().ok_or("give the command that starts the server")?;
    println!("published: {}", publish(Server::command(program, words)).await?);
    Ok(())
}
