//! The pipeline of foreign tools, against the real server.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/foreign_tools.rs"]
mod foreign_tools;

use std::fs;

use skills_host::upstream::Server;

#[tokio::test]
#[ignore = "needs Node 24"]
async fn a_draft_is_published_or_moved_back() {
    let site = tempfile::tempdir().unwrap();
    let [draft, index] = ["draft.md", "index.md"].map(|name| site.path().join(name));
    let program = "/../tests/skills-host-tests/outside/node_modules/.bin/mcp-server-filesystem";
    let server = Server::command(crate::ROOT.to_owned() + program, [site.path().to_str().unwrap()]);

    fs::write(&draft, "Tea").unwrap();
    let error = foreign_tools::publish(server.clone()).await.unwrap_err().to_string();
    assert!(error.contains("the page has no title"), "{error}");
    assert_eq!([draft.exists(), index.exists()], [true, false]);

    fs::write(&draft, "# Tea").unwrap();
    assert_eq!(foreign_tools::publish(server).await.unwrap(), "Tea");
    assert_eq!([draft.exists(), index.exists()], [false, true]);
}
