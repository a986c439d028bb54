//! Which jobs Kuota manages, and what the webhook does to a new one.

use kuota_api::keys;
use serde_json::Value;

use crate::{JobKind, Queueing, elastic, json};

/// What applies to a job in a namespace that `managedJobsNamespaceSelector` selects. No other job is managed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Policy {
    pub manage_jobs_without_queue_name: bool,
    /// The namespace has a LocalQueue named `default`, and the job does not leave its queueing to its owner.
    pub use_default_queue: bool,
}

impl Policy {
    /// Whether the object is to be queued, unless it is the child of something that is.
    pub fn covers(self, object: &Value) -> bool {
        self.use_default_queue || self.manage_jobs_without_queue_name || Queueing::of(object).queue_name.is_some()
    }

    /// Gives the object the default queue if it names none, and tells whether it is to be queued.
    pub(crate) fn apply(self, object: &mut Value) -> bool {
        if self.use_default_queue && Queueing::of(object).queue_name.is_none() {
            json::set(object, &["metadata", "labels", keys::label::QUEUE_NAME], keys::DEFAULT_LOCAL_QUEUE);
        }
        self.covers(object)
    }
}

/// Gives a new job the default queue if it names none, and suspends it if it is managed.
pub fn apply_defaults(kind: &dyn JobKind, job: &mut Value, policy: Policy) {
    if !kind.is_exempt(job) && policy.apply(job) {
        json::set(job, kind.suspend_path(), true);
        kind.set_defaults(job);
        elastic::add_gate(kind, job);
    }
}
