//! Compares schemas. A new input must accept all that the old did, and a new output must stay
//! within the old.

use serde_json::Value;
use skills_schema::compare::{self, Difference, Effect};

use super::Finding;
use super::counterexample::Counterexamples;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Input,
    Output,
}

/// Whether a change is safe is decided only by `covers`. The differences describe the change, and
/// add what no value can show, such as a new description. `budget` is that of
/// [`Counterexamples::find`].
pub(super) fn findings(side: Side, old: &Value, new: &Value, budget: usize) -> Vec<Finding> {
    let (root, wide, narrow, harm) = match side {
        Side::Input => ("input", new, old, Effect::Narrows),
        Side::Output => ("output", old, new, Effect::Widens),
    };
    let is_safe = compare::covers(wide, narrow);
    let is_equivalent = is_safe && compare::covers(narrow, wide);
    let (notes, mut changes): (Vec<_>, Vec<_>) =
        compare::differences(old, new).into_iter().partition(|it| it.effect.is_of_note());
    let path = |difference: &Difference| format!("{root}{}", difference.path);
    let note_finding = |note: &Difference| match note.effect {
        Effect::Redefines => Finding::unproven(&path(note), &note.words),
        _ => Finding::patch(&path(note), &note.words),
    };
    let mut findings: Vec<_> = notes.iter().map(note_finding).collect();
    if is_equivalent {
        // Listing an untyped field changes no value that an open object accepts, but is worth a finding.
        changes.retain(|change| change.is_new_field || change.is_lost_field);
    }

    let is_suspect = |change: &&Difference| [harm, Effect::Either].contains(&change.effect);
    let suspects: Vec<_> = changes.iter().filter(is_suspect).collect();
    let counterexamples =
        (!is_safe).then(|| Counterexamples::find(narrow, wide, &suspects, budget));
    for change in &changes {
        let (path, words) = (path(change), &change.words);
        findings.push(match counterexamples.as_ref().filter(|_| is_suspect(&change)) {
            Some(counterexamples) => match counterexamples.of(change) {
                None => Finding::unproven(&path, words),
                counterexample => Finding { counterexample, ..Finding::breaking(&path, words) },
            },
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
    let is_shown = findings.iter().any(|finding| finding.counterexample.is_some());
    let is_doubted = findings.iter().any(|finding| !finding.verdict.is_safe());
    findings.extend(match counterexamples.map(|counterexamples| counterexamples.any()) {
        None if changes.is_empty() && !is_equivalent => Some(gain),
        Some(counterexample @ Some(_)) if !is_shown => {
            Some(Finding { counterexample, ..Finding::breaking(root, loss) })
        }
        Some(None) if !is_doubted => {
            Some(Finding::unproven(root, "changed in a way that could not be proved safe"))
        }
        _ => None,
    });
    findings
}
