//! The pods of Workloads, whatever kind of job made them. Those of one Workload are its *crew*.
//!
//! What is to happen to a pod depends on the rest of its crew. So a review of the whole crew gives each pod at most one
//! order, and each pod then gets its own write.

mod entries;
mod orders;

pub(crate) use entries::{CrewKey, CrewPod, Crews};
pub(crate) use orders::Order;
