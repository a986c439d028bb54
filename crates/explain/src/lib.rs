//! Internal to Kuota: why a workload waits, what would start it, and when.
//!
//! An answer takes three steps, so that only the second needs the live state: [`Subject::find`] reads the job,
//! [`Subject::look`] copies what bears on it, and [`Findings::explain`] works on that copy.

pub mod answer;
mod audience;
mod blockers;
mod command;
mod estimate;
mod eviction;
mod findings;
mod holders;
mod outlook;
mod provisioning;
mod remedies;
mod render;
mod stage;
mod subject;
mod terms;
mod units;

pub use audience::Audience;
pub use command::{Arguments, run};
pub use findings::{Allowance, Findings, Queued};
pub use outlook::{Outlook, Start, why_held};
pub use render::render;
pub use stage::stage;
pub use subject::{Error, Subject};
pub use units::{counted, listed, rounded};
