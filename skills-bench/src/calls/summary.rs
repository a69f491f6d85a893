//! The report on calls, and the targets that apply to it.

use std::fmt;

use serde::Serialize;

use super::{ROUND_TRIP, TYPED, case::on_two_threads, rounds::Row};
use crate::{
    report::{Bound, Targets, table},
    stacks::{Bare, Ours, Stack, Usual},
};

#[derive(Serialize)]
pub struct Summary {
    rounds: usize,
    /// Whether a dependency has turned on serde_json's `preserve_order`, which changes `Value`.
    preserve_order: bool,
    rows: Vec<Compared>,
    large_peak_heap_bytes: usize,
    ten_times_large_peak_heap_bytes: usize,
    targets: Targets,
}

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    row: Row,
    /// This row's time over that of our `call_json` on the same workload.
    time_over_ours: f64,
}

impl Summary {
    pub fn new(rounds: usize, rows: Vec<Row>, [large, ten_times]: [usize; 2]) -> Self {
        let compare = |row: &Row| Compared {
            row: row.clone(),
            time_over_ours: row.time_over(find(&rows, Ours::NAME, row.workload)),
        };
        Self {
            rounds,
            preserve_order: preserves_order(),
            rows: rows.iter().map(compare).collect(),
            large_peak_heap_bytes: large,
            ten_times_large_peak_heap_bytes: ten_times,
            targets: Targets::default(),
        }
    }

    pub fn judged(self) -> Self {
        let rows = self.rows.iter().map(|compared| &compared.row);
        let row = |stack: &str, workload: &str| find(rows.clone(), stack, workload);
        let mut targets = Targets::default();
        for (workload, bound) in [
            ("tiny", Bound::Above(1.0)),
            ("typical", Bound::AtLeast(2.0)),
            ("large", Bound::AtLeast(2.5)),
        ] {
            let speed = row(Usual::NAME, workload).time_over(row(Ours::NAME, workload));
            targets.judge(
                format!("call_json's speed over the usual stack's, {workload}"),
                speed,
                bound,
            );
        }
        for workload in ["tiny", "typical", "large"] {
            let time = row(TYPED, workload).time_over(row(ROUND_TRIP, workload));
            let what = format!("typed call's time over that by way of JSON, {workload}");
            targets.judge(what, time, Bound::AtMost(1.0));
        }
        for workload in ["tiny", "typical", "large"] {
            let gain =
                |stack| row(stack, workload).time_over(row(&on_two_threads(stack), workload));
            let ceiling = gain(Bare::NAME);
            let what = format!("two threads over one, {workload} ({}: {ceiling:.2})", Bare::NAME);
            targets.judge(what, gain(Ours::NAME), Bound::AtLeast(1.8));
        }
        let growth = |stack| row(stack, "10 x large").time_over(row(stack, "large"));
        let what = format!("time for 10 x the payload ({}: {:.2})", Bare::NAME, growth(Bare::NAME));
        targets.judge(what, growth(Ours::NAME), Bound::AtMost(11.0));
        let memory =
            self.ten_times_large_peak_heap_bytes as f64 / self.large_peak_heap_bytes as f64;
        targets.judge("peak heap for 10 x the payload".into(), memory, Bound::AtMost(11.0));
        Self { targets, ..self }
    }
}

fn find<'a>(rows: impl IntoIterator<Item = &'a Row>, stack: &str, workload: &str) -> &'a Row {
    let row = rows.into_iter().find(|row| row.stack == stack && row.workload == workload);
    row.expect("every case that is compared is measured")
}

fn preserves_order() -> bool {
    serde_json::json!({"b": 0, "a": 0}).to_string().starts_with(r#"{"b""#)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Workload", "Stack", "ns a call", "Spread", "Allocations", "Time over ours"];
        let rows = self.rows.iter().map(|Compared { row, time_over_ours }| {
            vec![
                format!("{} ({} B)", row.workload, row.input_bytes),
                row.stack.clone(),
                format!("{:.0}", row.ns),
                format!("{:.0}%", row.spread * 100.0),
                row.allocations.map(|count| format!("{count:.0}")).unwrap_or_default(),
                format!("{time_over_ours:.2}"),
            ]
        });
        writeln!(f, "Calls in process. Interleaved rounds: {}.\n", self.rounds)?;
        writeln!(f, "{}\n", table(2, &header, rows))?;
        writeln!(
            f,
            "Peak heap of our first call: {} kB on large, {} kB on 10 x large.",
            self.large_peak_heap_bytes / 1000,
            self.ten_times_large_peak_heap_bytes / 1000,
        )?;
        if self.preserve_order {
            writeln!(
                f,
                "serde_json's `preserve_order` is on, which distorts the usual stack and rmcp."
            )?;
        }
        if !cfg!(feature = "rig") {
            writeln!(
                f,
                "rig is left out, since it changes serde_json for all. Add it with `--features rig`."
            )?;
        }
        write!(f, "\n{}", self.targets)
    }
}
