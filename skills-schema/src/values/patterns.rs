//! Strings that match a `pattern`, of a chosen length or at random.

use std::borrow::Cow;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::pattern::parse;

pub(super) fn random(pattern: &str, rng: &mut Rng) -> Option<String> {
    let spare = rng.usize(..24);
    Writer { rng, spare, is_greedy: false, text: String::new() }.write_all(&parse(pattern)?)
}

/// A match whose length is `wanted`, or as near below it as the repetitions allow.
pub(super) fn of_length(pattern: &str, wanted: usize, rng: &mut Rng) -> Option<String> {
    let hir = parse(pattern)?;
    let spare = wanted.saturating_sub(least_length(&hir));
    Writer { rng, spare, is_greedy: true, text: String::new() }.write_all(&hir)
}

/// The length of the shortest match in characters. regex-syntax's own figure is in bytes.
fn least_length(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().count(),
        HirKind::Class(_) => 1,
        HirKind::Repetition(repeat) => {
            least_length(&repeat.sub).saturating_mul(repeat.min as usize)
        }
        HirKind::Capture(group) => least_length(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(least_length).fold(0, usize::saturating_add),
        HirKind::Alternation(options) => options.iter().map(least_length).min().unwrap_or(0),
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    /// The characters that may be written beyond those that the pattern demands.
    spare: usize,
    /// Each repetition takes all the spare characters that it can.
    is_greedy: bool,
    text: String,
}

impl Writer<'_> {
    fn write_all(mut self, hir: &Hir) -> Option<String> {
        (least_length(hir) <= super::strings::LONGEST).then_some(())?;
        self.write(hir)?;
        Some(self.text)
    }

    fn write(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += std::str::from_utf8(&literal.0).ok()?,
            HirKind::Class(class) => {
                let character = self.pick(class)?;
                self.text.push(character);
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(options) => {
                let option = self.rng.choice(options)?;
                self.spare = self.spare.saturating_sub(least_length(option) - least_length(hir));
                self.write(option)?;
            }
            HirKind::Repetition(repeat) => {
                (0..repeat.min).try_for_each(|_| self.write(&repeat.sub))?;
                let cost = least_length(&repeat.sub).max(1);
                for _ in repeat.min..repeat.max.unwrap_or(u32::MAX) {
                    if self.spare < cost || !self.is_greedy && self.rng.u8(..4) == 0 {
                        break;
                    }
                    self.spare -= cost;
                    self.write(&repeat.sub)?;
                }
            }
        }
        Some(())
    }

    /// Mostly a visible ASCII character, where the class has one.
    fn pick(&mut self, class: &Class) -> Option<char> {
        let class = match class {
            Class::Unicode(class) => Cow::Borrowed(class),
            Class::Bytes(class) => Cow::Owned(class.to_unicode_class()?),
        };
        let ranges = class.iter().map(|range| range.start()..=range.end());
        let visible = ranges.map(|range| '!'.max(*range.start())..='~'.min(*range.end()));
        let visible: Vec<_> = visible.filter(|range| !range.is_empty()).collect();
        let range = match self.rng.choice(visible) {
            Some(range) if self.is_greedy || self.rng.u8(..8) > 0 => range,
            _ => self.rng.choice(class.ranges()).map(|range| range.start()..=range.end())?,
        };
        Some(self.rng.char(range))
    }
}
