//! Internal to Kuota: a cluster or its manifests, read once into the lifecycle.
//!
//! Start from [`Snapshot::read`] or [`Snapshot::empty`], lay manifests over it with [`Snapshot::apply`], and put
//! questions to [`Snapshot::lifecycle`]. [`Snapshot::workloads_of`] tells what a job would be queued as. Nothing here
//! writes to a cluster.

mod apply;
mod devices;
mod follow;
mod gaps;
mod islands;
mod list;
mod live;
mod merge;
mod nodes;
mod notice;
mod portions;
mod provisioning;
mod remarks;
mod snapshot;
mod submit;

pub use apply::{Applied, kind_of};
pub use follow::Follower;
pub use islands::{Island, Islands};
pub use live::{Error, Reading};
pub use nodes::Nodes;
pub use notice::{Notice, Topic};
pub use portions::{Division, Portion};
pub use snapshot::{Snapshot, system_time};
pub use submit::NotQueued;
