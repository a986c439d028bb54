//! Runs the engine forward in virtual time, and does around it what the lifecycle does in a cluster.
//!
//! [`Forecast`] takes a stream of arrivals and reports everything that happens. [`Prospects`] answers when the
//! workloads of an [`Outset`] start if nothing else arrives, and [`Expectation`] how long each is likely to run.
//!
//! Writes take no time here, admission checks pass at once unless a delay is set, and pods are ready as they start.

mod expectation;
mod forecast;
mod happening;
mod prospects;
mod usage;

pub use expectation::{Basis, Expectation};
pub use forecast::{Forecast, Submission};
pub use happening::{Change, Ending, Halt, Happening};
pub use kuota_lifecycle::{OpenWorkload, Outset, Situation};
pub use prospects::{Preemption, Prospect, Prospects, Start};

type HashMap<K, V> = hashbrown::HashMap<K, V, foldhash::fast::FixedState>;
