//! Which calls are made, how often, and how each may end.

use super::skills::Act::{self, *};

pub const GOVERNED: [&str; 3] = ["async_governed", "sync_governed", "isolated_governed"];

/// The ending of a call that the skill answered, and of one that its fallback did.
pub const OK: &str = "ok";
pub const FELL_BACK: &str = "ok, by the fallback";

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub skill: &'static str,
    pub act: Act,
    pub caller: Caller,
    /// More than one only where a race decides.
    pub endings: &'static [&'static str],
}

/// What the caller does. Those who give up do so after 0 to 3 ms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    Waits,
    SendsBadInput,
    SetsDeadline,
    Cancels,
    Drops,
}

impl Call {
    pub fn is_healthy(&self) -> bool {
        self.endings == [OK]
    }

    /// Under a retry of two attempts and a fallback, the caller hears of neither failure.
    pub fn absorbed_failures(&self) -> u32 {
        if self.endings == [FELL_BACK] { 2 } else { 0 }
    }
}

#[derive(Default)]
struct Deck(Vec<Call>);

impl Deck {
    fn add(
        &mut self,
        times: usize,
        (skill, act, caller): (&'static str, Act, Caller),
        endings: &'static [&'static str],
    ) {
        let call = Call { skill, act, caller, endings };
        self.0.extend(std::iter::repeat_n(call, times));
    }
}

/// So many calls of every kind, in an order that looks random and is the same in each run.
pub fn mix(calls: usize) -> Vec<Call> {
    // A prime beyond the size of the deck, so that stepping by it meets every card.
    const STRIDE: usize = 7_919;
    let deck = deck();
    let card = |number| deck[number % deck.len() * STRIDE % deck.len()];
    (0..calls).map(card).collect()
}

/// All callers at one limit after another.
pub fn rush() -> Vec<Call> {
    let mut deck = Deck::default();
    for skill in GOVERNED {
        deck.add(200, (skill, Crowd, Caller::Waits), &[OK]);
    }
    deck.add(400, ("rationed", Output, Caller::Waits), &[OK, "RATE_LIMIT_EXCEEDED"]);
    deck.0
}

fn deck() -> Vec<Call> {
    use Caller::*;

    let mut deck = Deck::default();
    // Whatever ends a worker is rare, since the next one takes milliseconds to start.
    let rare = |skill: &str| if skill.starts_with("isolated") { 1 } else { 20 };
    let plain = ["async_plain", "sync_plain", "isolated_async_plain", "isolated_sync_plain"];
    for skill in plain.into_iter().chain(GOVERNED) {
        let is_governed = GOVERNED.contains(&skill);
        let fault = |code| if is_governed { &[FELL_BACK][..] } else { code };
        deck.add(200, (skill, Output, Waits), &[OK]);
        deck.add(20, (skill, Output, SendsBadInput), &["INVALID_INPUT"]);
        deck.add(20, (skill, Decline, Waits), &["DECLINED"]);
        deck.add(20, (skill, Panic, Waits), fault(&["UNKNOWN_ERROR"]));
        if !is_governed {
            deck.add(20, (skill, BreakSchema, Waits), &["OUTPUT_SCHEMA_VIOLATION"]);
        }
        deck.add(rare(skill), (skill, Hang, SetsDeadline), &["TIMEOUT"]);
        for caller in [Cancels, Drops] {
            deck.add(rare(skill), (skill, Hang, caller), &["CANCELLED"]);
            deck.add(rare(skill), (skill, Output, caller), &[OK, "CANCELLED"]);
        }
        if skill.starts_with("isolated") {
            for crash in [Abort, Exit] {
                deck.add(1, (skill, crash, Waits), fault(&["UNKNOWN_ERROR"]));
            }
        }
    }
    for skill in ["async_brief", "sync_brief", "isolated_async_brief", "isolated_sync_brief"] {
        deck.add(rare(skill), (skill, Hang, Waits), &["TIMEOUT"]);
        if skill.starts_with("isolated") {
            deck.add(1, (skill, Spin, Waits), &["TIMEOUT"]);
            deck.add(1, (skill, Spin, Drops), &["CANCELLED", "TIMEOUT"]);
        }
    }
    deck.add(40, ("fused", Panic, Waits), &["UNKNOWN_ERROR", "CIRCUIT_OPEN"]);
    deck.add(10, ("fused", Output, Waits), &[OK, "CIRCUIT_OPEN"]);
    deck.0
}
