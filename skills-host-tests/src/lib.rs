//! The Rust blocks of the README and the manual, as doc tests.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme = "README.md",
    calling = "docs/calling.md",
    command_line = "docs/command-line.md",
    defining = "docs/defining.md",
    fleet = "docs/fleet.md",
    getting_started = "docs/getting-started.md",
    isolation = "docs/isolation.md",
    pipelines = "docs/pipelines.md",
    guarding = "docs/guarding.md",
    health = "docs/health.md",
    mcp = "docs/mcp.md",
    providers = "docs/providers.md",
    reports = "docs/reports.md",
    routing = "docs/routing.md",
    testing = "docs/testing.md",
    policies = "docs/policies.md",
}
