//! Compares schemas. A new input must accept all that the old did, and a new output must stay
//! within the old.

use serde_json::Value;
use skills_contract::schema::{Side, is_foreign};
use skills_schema::compare::{self, Difference, Effect};

use super::Finding;
use super::counterexample::Counterexamples;

/// Whether a change is safe is decided only by `covers`. The differences describe the change, and
/// add what no value can show, such as a new description. `budget` is that of
/// [`Counterexamples::find`].
pub(super) fn findings(side: Side, old: &Value, new: &Value, budget: usize) -> Vec<Finding> {
    // A foreign input is usually open, so it matters to callers which fields it lists.
    let goes_by_list = side == Side::Input && is_foreign(old);
    let lenient = goes_by_list.then(|| compare::without_new_fields(old, new));
    let (root, wide, narrow, harm) = match side {
        Side::Input => ("input", lenient.as_ref().unwrap_or(new), old, Effect::Narrows),
        Side::Output => ("output", old, new, Effect::Widens),
    };
    let is_safe = compare::covers(wide, narrow);
    let is_equivalent = is_safe && compare::covers(narrow, wide);
    let (notes, mut changes): (Vec<_>, Vec<_>) =
        compare::differences(old, new).into_iter().partition(|it| it.effect.is_of_note());
    let path = |difference: &Difference| format!("{root}{}", difference.path);
    let note_finding = |note: &Difference| {
        let finding = match note.effect {
            Effect::Redefines => Finding::unproven(&path(note), &note.words),
            _ => Finding::patch(&path(note), &note.words),
        };
        note.texts.iter().fold(finding, |finding, [old, new]| finding.with_text(old, new))
    };
    let mut findings: Vec<_> = notes.iter().map(note_finding).collect();
    let is_dropped = |change: &Difference| goes_by_list && change.is_removal;
    if is_equivalent {
        // Listing an untyped field changes no value that an open object accepts, but is worth a finding.
        changes.retain(|change| change.is_new_field || change.is_lost_field || is_dropped(change));
    }

    let is_suspect = |change: &&Difference| [harm, Effect::Either].contains(&change.effect);
    let suspects: Vec<_> = changes.iter().filter(is_suspect).collect();
    let counterexamples =
        (!is_safe).then(|| Counterexamples::find(narrow, wide, &suspects, budget));
    for change in &changes {
        let (path, words) = (path(change), &change.words);
        let searched = counterexamples.as_ref().filter(|_| is_suspect(&change));
        let is_optional = change.is_new_field && change.effect == harm && change.rule.is_none();
        findings.push(match searched.map(|counterexamples| counterexamples.of(change)) {
            Some(None) if goes_by_list && is_optional => Finding::addition(&path, words),
            Some(None) => Finding::unproven(&path, words),
            Some(counterexample) => Finding { counterexample, ..Finding::breaking(&path, words) },
            // The field is still taken, but what callers send in it is now ignored.
            None if is_dropped(change) => Finding::unproven(&path, words),
            None if side == Side::Input || change.is_new_field => Finding::addition(&path, words),
            // No counterexample exists, but callers that read the field no longer get it.
            None if change.is_lost_field && change.effect == harm => {
                Finding::unproven(&path, words)
            }
            None => Finding::patch(&path, words),
        });
    }

    // One general finding covers a change that none of the differences above describes.
    let (loss, gain) = match side {
        Side::Input => {
            ("refuses a value that it took", Finding::addition(root, "takes more values"))
        }
        Side::Output => {
            ("may be a value that it could not", Finding::patch(root, "has fewer values"))
        }
    };
    let is_doubted = findings.iter().any(|finding| !finding.verdict.is_safe());
    findings.extend(match counterexamples.map(|counterexamples| counterexamples.unexplained()) {
        None if changes.is_empty() && !is_equivalent => Some(gain),
        Some(counterexample @ Some(_)) => {
            Some(Finding { counterexample, ..Finding::breaking(root, loss) })
        }
        Some(None) if !is_doubted => {
            Some(Finding::unproven(root, "changed in a way that could not be proved safe"))
        }
        _ => None,
    });
    findings
}
