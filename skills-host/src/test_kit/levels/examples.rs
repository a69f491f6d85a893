//! Level 2: each example case gives its expected answer.

use super::contract::once_more;
use crate::error::Result;
use crate::test_kit::cases::{Answer, Expected, Loaded};
use crate::test_kit::result::{Breach, Verdict};
use crate::test_kit::{Session, reproduce};

pub(super) fn run(session: &mut Session, index: usize) -> Verdict {
    let loaded = session.cases[index].load(session.contract(), session.profile.input_bytes);
    let Loaded { input, arguments, expected, .. } = match loaded {
        Ok(loaded) => loaded,
        Err(failure) => return Verdict::fail(failure),
    };
    let is_stale = expected.is_stale(session.contract());
    let mut verdict = match answer(session, &input, &expected) {
        Ok(Err(left_out)) => left_out,
        Ok(Ok(got)) if session.settings.bless => {
            return bless(session, index, expected, got).unwrap_or_else(Verdict::fail);
        }
        Ok(Ok(got)) => match expected.answer() {
            Some(wanted) => expected
                .leeway()
                .differences(&wanted, &got)
                .map_or_else(Verdict::pass, Verdict::fail),
            None => Verdict::fail(format!(
                "{} expects nothing yet; {} records {got}",
                session.cases[index].expected.display(),
                session.settings.how_to_bless()
            )),
        },
        Err(breach) => {
            session.subject.reset();
            Verdict::fail(breach.text)
        }
    };
    if verdict.failure.is_some() {
        // The command names the case's file and does not quote it, since it may hold a secret.
        let has_secrets = session.contract().input_schema.to_string().contains("writeOnly");
        let arguments = match arguments.len() > 1 && has_secrets {
            true => reproduce::save(&input).map(|argument| vec![argument]),
            false => Ok(arguments),
        };
        let words =
            arguments.map(|it| [vec!["call".to_owned(), session.contract().id()], it].concat());
        verdict.command = words.ok().map(|words| reproduce::command(&session.settings, &words));
    }
    Verdict { is_stale, ..verdict }
}

/// The skill's answer, or the verdict on a case that cannot be judged.
fn answer(
    session: &mut Session,
    input: &str,
    expected: &Expected,
) -> Result<Result<Answer, Verdict>, Breach> {
    let seen = session.call(input)?;
    if let Some(verdict) = session.barred(&seen) {
        return Ok(Err(verdict));
    }
    let got = seen.answer(0);
    let wanted = expected.answer();
    // A case may expect a fault or a refusal, but none is ever recorded.
    let is_surprise = wanted.as_ref() != Some(&got);
    match seen.error().filter(|_| is_surprise) {
        Some(error) if error.is_breach() => return Err(seen.breach(error)),
        Some(error)
            if !session.settings.bless
                && let Some(wanted) = wanted =>
        {
            let text = format!("expected {wanted}, got {}: {}", error.code, error.message);
            return Ok(Err(Verdict::fail(text)));
        }
        Some(error) if error.is_rejection() => {
            return Ok(Err(Verdict::fail(format!(
                "{code}: {}\nA refusal is never recorded: mend the input, or expect it with {{\"code\": \"{code}\"}}",
                error.message,
                code = error.code
            ))));
        }
        _ => once_more(session, input, &seen, expected.leeway())?,
    }
    Ok(Ok(got))
}

fn bless(session: &Session, index: usize, mut expected: Expected, got: Answer) -> Result<Verdict> {
    let (case, mut verdict) = (&session.cases[index], Verdict::pass());
    if expected.answer().is_none_or(|old| expected.leeway().differences(&old, &got).is_some()) {
        expected.record(got, None);
        verdict.note(format!(
            "recorded {}: check it, and fill in `checked_by`",
            case.expected.display()
        ));
    }
    expected.metadata.scenario.get_or_insert_with(|| case.name.clone());
    expected.write(&case.expected, session.contract())?;
    Ok(verdict)
}
