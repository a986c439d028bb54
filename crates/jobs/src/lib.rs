//! Internal to Kuota: what each kind of job needs, as pure functions on its JSON.
//!
//! A job stays a [`serde_json::Value`] throughout, so fields that Kuota does not know survive its edits.
//! [`JobKind`] is what a kind has to say for itself; the free functions are the same for every kind.

mod ancestry;
mod compare;
mod contract;
mod defaults;
pub mod delegation;
pub mod elastic;
mod json;
mod kinds;
mod misplaced;
mod parse;
mod placement;
mod pod_selector;
mod pod_set;
pub mod pods;
mod queueing;
pub mod sets;
pub mod templates;
mod topology;
mod transitions;
mod validation;
mod workload;

pub use ancestry::{MAX_ANCESTORS, Owner, enabled_identities, identities};
pub use compare::ComparablePodSet;
pub use contract::{Finished, Identity, JobKind, PodSetSource, REFERENT, Reclaimable, Reference, ReferentKind};
pub use defaults::{Policy, apply_defaults};
pub use kinds::{by_framework, by_group_kind, enabled, kinds};
pub use misplaced::{Misplaced, misplaced_queue_name, queue_of};
pub use parse::{Detail, fold_env};
pub use placement::{Conflict, Placement};
pub use pod_selector::{PodSelector, pod_selector};
pub use pod_set::pod_sets;
pub use queueing::Queueing;
pub use transitions::{StartError, restore, start, suspend};
pub use validation::{validate_create, validate_queued, validate_update};
pub use workload::{Priority, PriorityClass, new_workload, priority_class, workload_name};
