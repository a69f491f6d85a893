//! Calls a second through a gateway, beside other proxies for the same server.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::client::{self, Client};
use crate::report::{Bound, Targets, median, table};
use crate::workload::Workload;

const OURS: &str = "skills, validating";
const DIRECT: &str = "none";

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    targets: Targets,
}

#[derive(Serialize)]
struct Row {
    upstream: &'static str,
    workload: &'static str,
    gateway: &'static str,
    calls_a_second: f64,
}

/// A gateway's name, its client, and whether it gives the tools a prefix.
type Gateway = (&'static str, Client, bool);

/// `server` is the upstream's command, or its URL.
fn start(server: &[&str]) -> Result<Vec<Gateway>> {
    let peer = |kind: &[&str]| Client::stdio(&[&["peer"], kind, &["--"], server].concat(), false);
    let quoted = Vec::from_iter(server.iter().map(|word| format!("'{word}'"))).join(" ");
    let flag = if server.len() == 1 { server[0] } else { &quoted };
    #[allow(unused_mut, reason = "a feature adds more")]
    let mut gateways = vec![
        // This program has skills of the same names.
        (OURS, Client::stdio(&["serve", "--mcp", flag], false)?, true),
        ("FastMCP", peer(&["fastmcp-proxy"])?, false),
    ];
    #[cfg(feature = "tower")]
    if server.len() > 1 {
        gateways.push(("tower-mcp, all cores", peer(&["tower-proxy"])?, true));
        gateways.push(("tower-mcp, one thread", peer(&["tower-proxy", "--one-thread"])?, true));
    }
    Ok(gateways)
}

pub fn run(quick: bool) -> Result<Report> {
    let (rounds, batch) = if quick { (1, Duration::ZERO) } else { (7, Duration::from_millis(250)) };
    let (program, variable) = (std::env::current_exe()?, format!("{}=", crate::host::SKILLS));
    let command = ["env", &variable, &program.to_string_lossy(), "serve", "--no-history"];
    let on_http = Client::http(&["serve", "--http", "0"])?;
    let url = format!("http://{}/mcp", on_http.address()?);

    let mut report = Report { rows: Vec::new(), targets: Targets::default() };
    for (upstream, server) in [("stdio", &command[..]), ("HTTP", &[&*url])] {
        let mut gateways = start(server)?;
        if upstream == "stdio" {
            gateways.push((DIRECT, Client::stdio(&["serve"], false)?, false));
        }
        let large = (!quick).then(Workload::large).transpose()?;
        for workload in [Workload::tiny()?, Workload::typical()?].into_iter().chain(large) {
            let tool = if workload.tool == "add" { "server1_add" } else { "server1_total" };
            let prefixed = Workload { tool, ..workload.clone() };
            let mut samples = vec![Vec::new(); gateways.len()];
            for _ in 0..rounds {
                for ((_, client, has_prefix), samples) in gateways.iter_mut().zip(&mut samples) {
                    let workload = if *has_prefix { &prefixed } else { &workload };
                    samples.push(client.calls_a_second(workload, batch)?);
                }
            }
            let all = || gateways.iter().map(|gateway| gateway.0).zip(&samples);
            let over = |rival: &[f64]| median(samples[0].iter().zip(rival).map(|(a, b)| a / b));
            let rivals = all().filter(|(name, _)| ![OURS, DIRECT].contains(name));
            let lead = rivals.map(|(_, rival)| over(rival)).fold(f64::INFINITY, f64::min);
            if !quick {
                let what =
                    format!("{upstream}, {}: our speed over the best proxy's", workload.name);
                report.targets.judge(what, lead, Bound::AtLeast(2.0));
            }
            report.rows.extend(all().map(|(gateway, samples)| {
                let calls_a_second = median(samples.iter().copied());
                Row { upstream, workload: workload.name, gateway, calls_a_second }
            }));
        }
    }
    Ok(report)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let figure = format!("{:.0}", row.calls_a_second);
            [row.upstream, row.workload, row.gateway, &figure].map(String::from).into()
        });
        writeln!(
            f,
            "Calls a second through a gateway on stdio, {} in flight.\n",
            client::IN_FLIGHT
        )?;
        writeln!(
            f,
            "{}\n",
            table(3, &["Upstream", "Workload", "Gateway", "Calls a second"], rows)
        )?;
        write!(f, "{}", self.targets)
    }
}
