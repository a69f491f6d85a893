//! The source of the three crates. They share their types and bodies, and differ in the glue.
//!
//! Each is a program that takes a tool's name and its input, and prints the output.

use serde::Serialize;
use serde_json::{Value, json};

pub const TOOLS_PER_MODULE: usize = 10;

/// The tool that edits change, and that is called to check each build.
pub const EDITED_TOOL: &str = "tool_0";

/// What turns the functions into tools.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Glue {
    Bare,
    Rmcp,
    Skills,
}

/// How often the edited tool has changed. Both counts show in its output.
#[derive(Clone, Copy, Default)]
pub struct Edits {
    /// A constant in the body.
    pub body: usize,
    /// The name of a field in the input and in the output.
    pub field: usize,
}

impl Edits {
    /// An input for the edited tool, and the output that only an up-to-date build gives.
    pub fn call(self) -> (Value, Value) {
        let flag = format!("flag_{}", self.field);
        (
            json!({"id": "AB-1", "title": "Bolts", "count": 2, "tags": ["steel"], &flag: true}),
            json!({"id": "AB-1", "total": 3 + self.body, "summary": "Bolts", &flag: true}),
        )
    }
}

impl Glue {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Rmcp => "rmcp",
            Self::Skills => "skills",
        }
    }

    /// Each file's path and text.
    pub fn files(self, modules: usize, edits: Edits) -> Vec<(String, String)> {
        let mut files = vec![
            ("Cargo.toml".into(), self.manifest()),
            ("src/main.rs".into(), self.main(modules)),
        ];
        files.extend((0..modules).map(|n| (format!("src/group_{n}.rs"), self.module(n, edits))));
        files
    }

    fn manifest(self) -> String {
        let tokio = r#"tokio = { version = "1", features = ["macros", "rt", "time"] }"#;
        let glue = match self {
            Self::Bare => String::new(),
            Self::Rmcp => format!("{tokio}\nrmcp = \"=3.17.1\""),
            Self::Skills => {
                format!("{tokio}\nskills-core = {{ path = \"../../../../skills-core\" }}")
            }
        };
        include_str!("templates/manifest.toml.in")
            .replace("$NAME", self.name())
            .replace("$GLUE", &glue)
    }

    fn main(self, modules: usize) -> String {
        let each = |line: &str| repeat(0..modules, |n| line.replace("$N", &n.to_string()));
        let main = match self {
            Self::Bare => include_str!("templates/bare_main.rs.in")
                .replace("$GROUPS", &each("group_$N::tools(), ")),
            Self::Rmcp => include_str!("templates/rmcp_main.rs.in")
                .replace("$GROUPS", &each(" + Server::group_$N()")),
            Self::Skills => include_str!("templates/skills_main.rs.in").into(),
        };
        each("mod group_$N;\n") + "\n" + &main
    }

    fn module(self, module: usize, edits: Edits) -> String {
        let each = |template: &str| {
            repeat(module * TOOLS_PER_MODULE..(module + 1) * TOOLS_PER_MODULE, |n| {
                let edits = if n == 0 { edits } else { Edits::default() };
                template
                    .replace("$BODY", include_str!("templates/body.rs.in").trim_end())
                    .replace("$OFFSET", &edits.body.to_string())
                    .replace("$FLAG", &format!("flag_{}", edits.field))
                    .replace("$N", &n.to_string())
            })
        };
        let types = each(include_str!("templates/types.rs.in"));
        let imports = "use schemars::JsonSchema;\nuse serde::{Deserialize, Serialize};\n";
        let tools = match self {
            Self::Bare => format!(
                "{}pub fn tools() -> Vec<crate::Tool> {{ vec![{}] }}",
                each("/// Sums up order $N.\nfn tool_$N(input: Input$N) -> Output$N { $BODY }\n\n"),
                each("crate::tool(\"tool_$N\", tool_$N), "),
            ),
            Self::Rmcp => format!(
                "use rmcp::{{Json, handler::server::wrapper::Parameters, tool, tool_router}};\n\n\
                 #[tool_router(router = group_{module}, vis = \"pub\")]\nimpl crate::Server {{\n{}}}",
                each(
                    "/// Sums up order $N.\n#[tool]\n\
                     async fn tool_$N(&self, Parameters(input): Parameters<Input$N>) -> Json<Output$N> \
                     { Json($BODY) }\n\n"
                ),
            ),
            Self::Skills => format!(
                "use skills_core::skill;\n\n{}",
                each(
                    "/// Sums up order $N.\n#[skill]\n\
                     async fn tool_$N(#[input] input: Input$N) -> Output$N { $BODY }\n\n"
                ),
            ),
        };
        format!("{imports}\n{types}{tools}\n")
    }
}

fn repeat(numbers: std::ops::Range<usize>, text: impl Fn(usize) -> String) -> String {
    numbers.map(text).collect()
}
