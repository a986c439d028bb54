//! The state machines of workloads, jobs and queues, over compact records.
//!
//! [`Lifecycle`] does no I/O and reads no clock. Watch events, the outcomes of requests and the time go in;
//! requests, Events and the next wake-up come out.

mod active_condition;
mod advise;
mod agenda;
mod crews;
mod demand;
mod devices;
mod dispatch;
mod event;
mod fleet;
mod ingest;
mod jobs;
pub mod measures;
mod on_demand;
mod outline;
mod pods;
mod policies;
mod provisioning;
mod queues;
pub mod record;
mod request;
mod room_wording;
mod scheduling;
mod settings;
mod slices;
mod state;
mod store;
mod topology;
mod wording;
mod workloads;

pub use advise::causes as lasting_refusal_text;
pub use demand::held_by;
pub use devices::{DeviceCause, DeviceTrouble};
pub use event::{Event, Severity};
pub use fleet::{Answer, Dispatch, Errand, Label, Place, Task, WorkerNews, WorkerSays};
pub use outline::{Stake, amount_text};
pub use policies::QueueUsage;
pub use policies::wording::{hours_text, rules_text};
pub use provisioning::{Provisioning, ProvisioningRules, ProvisioningStage, Requisites};
pub use queues::{KnownOwner, LineOf, LocalUsage, PlaceInLine, UsageHistory};
pub use request::*;
pub use room_wording::domain_noun;
pub use settings::*;
pub use state::{Lifecycle, NamespaceFacts};
pub use wording::{duration_text, preemption_rule, refusal_text};
pub use workloads::{Case, Impediment, Title};
pub use workloads::{OpenWorkload, Outset, Situation};
