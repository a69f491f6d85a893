//! Inputs and outputs that are unlike the invoice, each with a skill that takes or gives it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skills_core::prelude::*;

use crate::stacks::Usual;
use crate::workload::{self, Invoice, Workload};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Edit {
    Insert { at: u32, text: String },
    Delete { from: u32, to: u32 },
    Style { at: u32, bold: bool },
    Undo,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Edits {
    edits: Vec<Edit>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    #[schemars(length(max = 40))]
    label: String,
    children: Vec<Tree>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Text {
    #[schemars(length(max = 1_000_000))]
    text: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Upload {
    file: Blob,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Lines {
    lines: u32,
}

fn count_edits(input: Edits) -> usize {
    input.edits.len()
}

fn count_nodes(tree: Tree) -> usize {
    1 + tree.children.into_iter().map(count_nodes).sum::<usize>()
}

fn measure_text(input: Text) -> usize {
    input.text.len()
}

fn measure_file(input: Upload) -> usize {
    input.file.len()
}

fn make_invoice(input: Lines) -> Invoice {
    workload::invoice(input.lines)
}

/// Gives each body a skill, and the usual stack a tool, of the body's name.
macro_rules! tools {
    ($($body:ident($input:ty) -> $output:ty;)*) => {
        mod skills {
            use super::*;
            $(
                /// One of the shapes.
                #[skill]
                async fn $body(#[input] input: $input) -> $output {
                    super::$body(input)
                }
            )*
        }

        pub const NAMES: &[&str] = &[$(stringify!($body)),*];

        pub fn add_to(usual: &mut Usual) -> Result<()> {
            $(usual.add(stringify!($body), $body)?;)*
            Ok(())
        }
    };
}

tools! {
    count_edits(Edits) -> usize;
    count_nodes(Tree) -> usize;
    measure_text(Text) -> usize;
    measure_file(Upload) -> usize;
    make_invoice(Lines) -> Invoice;
}

pub fn workloads() -> Result<Vec<Workload>> {
    let edit = |at| match at % 4 {
        0 => Edit::Insert { at, text: format!("word {at}") },
        1 => Edit::Delete { from: at, to: at + 3 },
        2 => Edit::Style { at, bold: true },
        _ => Edit::Undo,
    };
    let edits = Edits { edits: (0..200).map(edit).collect() };
    let text = Text { text: "Grüße aus Köln, 你好世界, привет 🌍\n".repeat(5_000) };
    let upload = Upload {
        file: (0..10 << 20)
            .map(|at: u32| at.wrapping_mul(2_654_435_761).to_be_bytes()[0])
            .collect::<Vec<_>>()
            .into(),
    };
    Ok(vec![
        Workload::answered("200 tagged variants", "count_edits", edits, count_edits)?,
        Workload::answered("tree of 1,093", "count_nodes", tree(6, 3), count_nodes)?,
        Workload::answered("chain of 60", "count_nodes", tree(59, 1), count_nodes)?,
        Workload::answered("non-ASCII text", "measure_text", text, measure_text)?,
        Workload::answered("10 MiB blob", "measure_file", upload, measure_file)?,
        Workload::answered(
            "1,000 lines out",
            "make_invoice",
            Lines { lines: 1_000 },
            make_invoice,
        )?,
    ])
}

fn tree(depth: u32, branches: u32) -> Tree {
    let children = (0..branches).filter(|_| depth > 0).map(|_| tree(depth - 1, branches));
    Tree { label: format!("level {depth}"), children: children.collect() }
}
