//! What the compiler can check of a skill's policies.

use std::marker::PhantomData;

use crate::Skill;
use crate::define::descriptor::{Descriptor, Source};
use crate::define::skill_error::Declaration;

/// Whether a skill is read-only, repeatable, destructive, non-destructive and open to the world.
type Effects = [bool; 5];

/// A skill's identity and its effects.
#[derive(Debug)]
pub struct Link(pub &'static str, pub Effects);

/// A skill and its fallbacks. `next` is an opaque type, so that a public skill may have a private
/// fallback. A constant would not do, because rustc refuses constants that form a cycle.
#[doc(hidden)]
pub trait Chain {
    const LINK: Option<Link>;

    fn next() -> impl Chain;
}

impl Chain for () {
    const LINK: Option<Link> = None;

    fn next() -> impl Chain {}
}

impl<S: Skill> Chain for PhantomData<S> {
    const LINK: Option<Link> = S::LINK;

    fn next() -> impl Chain {
        S::fallback()
    }
}

/// What is wrong with the fallback of `S`.
pub const fn fallback_mistake<S: Skill>() -> Option<&'static str> {
    const LONGEST_CIRCLE: usize = 16;
    let (Some(Link(id, effects)), Some(Link(next_id, next_effects))) =
        (S::LINK, link_of(S::fallback))
    else {
        return None;
    };
    if compare(id, next_id).is_eq() {
        Some("a skill cannot be its own fallback: use `retry`")
    } else if leads_back(S::fallback, id, LONGEST_CIRCLE) {
        Some("these fallbacks lead in a circle: remove one of them")
    } else {
        weaker_effects(effects, next_effects)
    }
}

const fn link_of<C: Chain>(_: fn() -> C) -> Option<Link> {
    C::LINK
}

/// Whether fallbacks lead back to `start`. Only a cycle's first name finds it, to give one error.
const fn leads_back<C: Chain>(_: fn() -> C, start: &str, steps: usize) -> bool {
    match (C::LINK, steps) {
        (Some(Link(id, _)), 1..) if compare(id, start).is_gt() => {
            leads_back(C::next, start, steps - 1)
        }
        (Some(Link(id, _)), 1..) => compare(id, start).is_eq(),
        _ => false,
    }
}

/// The effect in which the fallback is weaker.
pub(crate) const fn weaker_effects(skill: Effects, fallback: Effects) -> Option<&'static str> {
    match (skill, fallback) {
        ([true, ..], [false, ..]) => {
            Some("this skill promises `read_only`, so its fallback must promise it too")
        }
        ([_, true, ..], [_, false, ..]) => {
            Some("this skill promises `idempotent`, so its fallback must promise it too")
        }
        ([.., true, _], [.., false, _]) => {
            Some("this skill promises `destructive = false`, so its fallback must promise it too")
        }
        ([_, _, false, ..], [_, _, true, ..]) => {
            Some("the fallback is `destructive`, so this skill must say so too")
        }
        ([.., false], [.., true]) => {
            Some("this skill promises `open_world = false`, so its fallback must promise it too")
        }
        _ => None,
    }
}

#[diagnostic::on_unimplemented(
    message = "a fallback must take and return the same types as the skill that it stands in for",
    label = "its input and output are `{Self}`, and should be `{Types}`",
    note = "where the fallback gives another kind of answer, make the output of both an enum"
)]
#[doc(hidden)]
pub trait StandsInFor<Types> {
    const CHECKED: () = ();
}

#[diagnostic::do_not_recommend]
impl<T> StandsInFor<T> for T {}

/// Whether the skill's error type has this variant, with a code.
pub const fn declares(skill: &Option<Descriptor>, variant: &str) -> bool {
    let Some(Descriptor { source: Source::Types { errors, .. }, .. }) = skill else {
        // A pipeline's codes are only known at start-up, and checked then.
        return true;
    };
    Declaration::find(errors, variant).is_some()
}

/// `Ord::cmp`, which a constant cannot call.
pub(crate) const fn compare(left: &str, right: &str) -> std::cmp::Ordering {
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
