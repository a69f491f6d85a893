//! A pipeline for the tests of reports. The number of a trip decides how its booking ends.

use std::process::ExitCode;

use skills_core::prelude::*;

/// Why a step failed.
#[derive(Debug, thiserror::Error, SkillError)]
enum TripError {
    /// The card was declined.
    #[error("the card was declined")]
    Declined,
    /// The seat cannot be freed.
    #[error("the seat cannot be freed")]
    SeatLocked,
}

/// Holds a seat.
#[skill]
async fn seat_hold(trip: u32) -> u32 {
    trip
}

/// Frees a seat, but not for an odd trip.
#[skill]
async fn seat_free(trip: u32) -> Result<(), TripError> {
    if trip % 2 == 1 { Err(TripError::SeatLocked) } else { Ok(()) }
}

/// Pays for a trip. Trip 1000 never ends, and a higher one is declined.
#[skill(timeout = "1h")]
async fn trip_pay(trip: u32) -> Result<u32, TripError> {
    if trip == 1000 {
        std::fs::write("paying", "").expect("it is writable");
        std::future::pending::<()>().await;
    }
    if trip > 1000 { Err(TripError::Declined) } else { Ok(trip) }
}

/// Books a trip.
#[pipeline(timeout = "1h", owner = "travel-desk")]
fn trip_book() -> impl Flow<Input = u32, Output = u32> {
    SeatHoldSkill.undo(SeatFreeSkill).then(TripPaySkill)
}

fn main() -> ExitCode {
    skills_host::main()
}
