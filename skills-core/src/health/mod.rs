//! The health of each skill: counts over a sliding window, scores and a light.
//!
//! ```standalone_crate
//! use skills_core::health::Light;
//! use skills_core::prelude::*;
//!
//! /// Divides, and panics on zero.
//! #[skill(read_only)]
//! async fn math_divide(a: u32, b: u32) -> u32 {
//!     a / b
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let executor = Executor::builder().build()?;
//! let monitor = executor.health("math_divide")?;
//! assert_eq!(monitor.pulse().light, Light::Unmeasured);
//!
//! for b in 0..20 {
//!     let _ = MathDivideSkill::call(&executor, (1, b)).await;
//! }
//! assert_eq!(monitor.assessment().compliance, Some(0.95));
//! assert_eq!(monitor.pulse().light, Light::Red);
//! # Ok(()) }
//! ```

// A call writes to its thread's shard (`meter`). The shards are emptied into the skill's
// `ledger` after a second, after a fault and before any reading, and the ledger sets the light.

mod assess;
mod cluster;
mod counts;
mod latencies;
mod ledger;
mod meter;
pub(crate) mod metrics;
mod monitor;
mod record;
mod resources;
mod sample;
mod settings;
mod tally;
mod window;

pub use assess::{Assessment, Light, Thresholds, Verdicts, assess, assess_within};
pub use cluster::Cluster;
pub use counts::Counts;
pub use latencies::Latencies;
pub(crate) use ledger::FleetHealth;
pub use ledger::Suspension;
pub(crate) use meter::Meter;
pub use monitor::{Change, Monitor, Pulse};
pub(crate) use record::{CallEnd, HealthImpact};
#[cfg(unix)]
pub(crate) use resources::Usage;
pub use resources::{Moments, Resources};
pub use sample::Sample;
pub(crate) use sample::Sampler;
pub(crate) use settings::HealthConfig;
pub use settings::Settings;
pub use tally::{Pipelines, Runs, Tally};
