//! The command line with no skills of its own, for the tools of other MCP servers and for contract files.

fn main() -> std::process::ExitCode {
    skills_host::App::new("skills-cli", env!("CARGO_PKG_VERSION")).run()
}
