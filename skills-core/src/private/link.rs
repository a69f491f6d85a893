//! What the compiler can check of a skill's policies.

use crate::descriptor::{Descriptor, Source};

/// A skill's effects and its fallback.
pub struct Link {
    id: &'static str,
    read_only: bool,
    is_repeatable: bool,
    destructive: bool,
    next: Option<&'static Link>,
}

impl Link {
    pub const fn new(
        id: &'static str,
        read_only: bool,
        is_repeatable: bool,
        destructive: bool,
        next: Option<&'static Self>,
    ) -> Self {
        Self {
            id,
            read_only,
            is_repeatable,
            destructive,
            next,
        }
    }

    /// What is wrong with the fallback.
    pub const fn mistake(&self) -> Option<&'static str> {
        let Some(next) = self.next else { return None };
        if compare(self.id, next.id).is_eq() {
            Some("a skill cannot be its own fallback: use `retry`")
        } else if self.heads_a_circle() {
            Some("these fallbacks lead in a circle: remove one of them")
        } else {
            weaker_effects(
                [self.read_only, self.is_repeatable, self.destructive],
                [next.read_only, next.is_repeatable, next.destructive],
            )
        }
    }

    /// Only the member with the first name says yes, so that a circle gives one error.
    const fn heads_a_circle(&self) -> bool {
        const LONGEST: usize = 16;
        let (mut link, mut steps) = (self, 0);
        while let (Some(next), ..LONGEST) = (link.next, steps) {
            if compare(next.id, self.id).is_le() {
                return compare(next.id, self.id).is_eq();
            }
            (link, steps) = (next, steps + 1);
        }
        false
    }
}

/// The promise that a fallback would break. Each side is read-only, repeatable, destructive.
pub(crate) const fn weaker_effects(skill: [bool; 3], fallback: [bool; 3]) -> Option<&'static str> {
    match (skill, fallback) {
        ([true, _, _], [false, _, _]) => {
            Some("this skill promises `read_only`, so its fallback must promise it too")
        }
        ([_, true, _], [_, false, _]) => {
            Some("this skill promises `idempotent`, so its fallback must promise it too")
        }
        ([_, _, false], [_, _, true]) => {
            Some("the fallback is `destructive`, so this skill must say so too")
        }
        _ => None,
    }
}

#[diagnostic::on_unimplemented(
    message = "a fallback must take and return the same types as the skill that it stands in for",
    label = "its input and output are `{Self}`, and should be `{Types}`",
    note = "where the fallback gives another kind of answer, make the output of both an enum"
)]
pub trait StandsInFor<Types> {
    const CHECKED: () = ();
}

#[diagnostic::do_not_recommend]
impl<T> StandsInFor<T> for T {}

/// Whether the skill's error type has this variant, with a code.
pub const fn declares(skill: &Option<Descriptor>, variant: &str) -> bool {
    let Some(Descriptor {
        source: Source::Types { errors, .. },
        ..
    }) = skill
    else {
        // A pipeline's codes are only known at start-up, and checked then.
        return true;
    };
    let mut errors = *errors;
    while let [first, rest @ ..] = errors {
        if compare(first.variant, variant).is_eq() {
            return true;
        }
        errors = rest;
    }
    false
}

const fn compare(left: &str, right: &str) -> std::cmp::Ordering {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    loop {
        match (left, right) {
            ([a, rest_a @ ..], [b, rest_b @ ..]) if *a == *b => (left, right) = (rest_a, rest_b),
            ([], []) => return std::cmp::Ordering::Equal,
            ([a, ..], [b, ..]) if *a < *b => return std::cmp::Ordering::Less,
            ([], _) => return std::cmp::Ordering::Less,
            _ => return std::cmp::Ordering::Greater,
        }
    }
}
