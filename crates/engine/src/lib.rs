//! Decides which workloads start, on which flavors and nodes, and which must yield.
//!
//! The engine does no I/O and reads no clock: the same calls in the same order give the same decisions.

mod amount;
mod capacity;
mod contest;
mod decision;
mod engine;
mod evictions;
mod forest;
mod form;
mod hashing;
mod identity;
mod judge;
mod land;
mod ledger;
mod line;
mod matching;
mod meters;
mod namespaces;
mod period;
mod preemption;
mod queue;
mod reservation;
mod rules;
mod siting;
mod slices;
mod terms;
mod topology;
mod tournament;
mod workload;

pub use amount::Amount;
pub use capacity::*;
pub use decision::*;
pub use engine::{Admissions, Engine, Turn};
pub use engine::{Ahead, FlavorChoice, Offer, Supply};
pub use forest::statement::{Account, Balance, Statement};
pub use identity::{Name, Shared, Timestamp, Uid};
pub use land::Irreparable;
pub use matching::*;
pub use meters::Spending;
pub use period::Period;
pub use rules::{Budget, Proviso, Rules, Run, TimeLimit, WhenSpent};
pub use slices::{HeldPodSet, Predecessor, beyond};
pub use topology::*;
pub use workload::*;
