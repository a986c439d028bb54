//! A real Kubernetes control plane on loopback, with simulated nodes.
//!
//! It serves `kuota sandbox` and every end-to-end test. The queueing controller is just another process here,
//! known only through the Kubernetes API. This crate is internal to Kuota and promises no stable interface.

mod api;
mod control_plane;
mod error;
mod fleet;
mod manifests;
mod object;
mod programs;
mod simulation;
mod story;
mod watch;

pub use api::{Api, ApiError, Collection, KUEUE, Patch};
pub use control_plane::{API_SERVER, ControlPlane, Options, Signal, WORKLOAD_CONTROLLERS};
pub use error::Error;
pub use fleet::{WORKERS, enrol_workers, worker_name};
use kuota_script::annotations;
pub use kuota_script::parse_duration;
pub use manifests::{Manifests, Submission};
pub use object::{condition, holds};
pub use programs::{Package, Program, Programs};
pub use simulation::Simulation;
pub use story::{Development, Stage, Story, Tally};
pub use watch::{Change, Watch};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
