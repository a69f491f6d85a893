//! The Rust blocks of the README and the manual, as doc tests. The pages on contract files and on
//! moving are those of skills-contract-tests and skills-bench, which have what they need.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme = "README.md",
    access = "docs/access.md",
    architecture = "docs/architecture.md",
    asking = "docs/asking.md",
    calling = "docs/calling.md",
    command_line = "docs/command-line.md",
    comparison = "docs/comparison.md",
    defining = "docs/defining.md",
    extending = "docs/extending.md",
    fleet = "docs/fleet.md",
    gateway = "docs/gateway.md",
    getting_started = "docs/getting-started.md",
    guarding = "docs/guarding.md",
    health = "docs/health.md",
    isolation = "docs/isolation.md",
    journal = "docs/journal.md",
    mcp = "docs/mcp.md",
    overrides = "docs/overrides.md",
    performance = "docs/performance.md",
    pipelines = "docs/pipelines.md",
    policies = "docs/policies.md",
    programs = "docs/programs.md",
    providers = "docs/providers.md",
    reports = "docs/reports.md",
    routing = "docs/routing.md",
    steering = "docs/steering.md",
    testing = "docs/testing.md",
    traces = "docs/tracing.md",
    violations = "docs/violations.md",
}
