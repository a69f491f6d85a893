//! A skill's versions side by side, for `fleet` and for the passport.

use skills_core::health::Light;

use crate::cli::{humanize, output};
use crate::fleet::{SkillStatus, Terms, VersionStatus};
use crate::text::{HEADING, printable};

const HEADINGS: [&str; 11] = [
    "VERSION",
    "ROLE",
    "WORKERS",
    "SHARE",
    "LIGHT",
    "CALLS",
    "FAULTS",
    "COMPLIANCE",
    "ACCURACY",
    "P50",
    "P99",
];

pub(super) fn skills(statuses: &[SkillStatus]) -> String {
    let section = |status: &SkillStatus| {
        let name = |status: &SkillStatus| status.skill.split('@').next().map(str::to_owned);
        let has_other_majors = statuses.iter().filter(|it| name(it) == name(status)).count() > 1;
        let remark =
            if status.has_bare_name && has_other_majors { "  has the bare name" } else { "" };
        format!("{HEADING}{}{HEADING:#}{remark}\n{}", status.skill, versions(status))
    };
    Vec::from_iter(statuses.iter().map(section)).join("\n")
}

/// The table, and a line for each thing that its figures do not say.
pub(crate) fn versions(status: &SkillStatus) -> String {
    let rows = status.versions.iter().map(|version| row(status, version));
    let rows = [HEADINGS.map(String::from)].into_iter().chain(rows);
    let remarks = (status.suspension.map(|_| "suspended".to_owned()).into_iter())
        .chain(overrides(status.overrides))
        .chain(status.withdrawals())
        .chain(status.problems.iter().chain(&status.gaps).cloned());
    let remarks: String = remarks.map(|remark| format!("  {}\n", printable(&remark))).collect();
    output::table("  ", &Vec::from_iter(rows)) + &remarks
}

fn row(skill: &SkillStatus, it: &VersionStatus) -> [String; HEADINGS.len()] {
    let light = match it.light {
        Light::Unmeasured if skill.overrides.enabled == Some(false) => "disabled".to_owned(),
        Light::Unmeasured if skill.suspension.is_some() => "suspended".to_owned(),
        light => light.to_string(),
    };
    let percent = |share: f64| format!("{}%", (share * 1e4).round() / 100.0);
    [
        it.version.to_string(),
        it.role.to_owned(),
        it.workers.to_string(),
        percent(it.share),
        light,
        humanize::count(it.calls),
        humanize::count(it.faults),
        humanize::percent(it.compliance),
        humanize::percent(it.accuracy),
        humanize::latency(it.p50_ms),
        humanize::latency(it.p99_ms),
    ]
}

fn overrides(terms: Terms) -> Option<String> {
    let terms = [
        terms.timeout_ms.map(|it| format!("timeout={it}ms")),
        terms.rate_limit.map(|it| format!("rate_limit={it}")),
        terms.max_concurrency.map(|it| format!("max_concurrency={it}")),
        terms.sample.map(|it| format!("sample={it}")),
        terms.enabled.map(|it| format!("enabled={it}")),
    ];
    let terms: Vec<_> = terms.into_iter().flatten().collect();
    (!terms.is_empty()).then(|| format!("overridden: {}", terms.join(" ")))
}
