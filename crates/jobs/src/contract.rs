//! The one contract behind every kind of job.

use kuota_api::validation::FieldError;
use serde_json::Value;

use crate::delegation::Delegation;
use crate::elastic::{Elasticity, OwnCluster};
use crate::queueing::Queueing;
use crate::{Placement, json, placement, pod_set};

/// The top-level key of a job's JSON under which the caller puts the object that [`JobKind::reference`] names.
/// It is never stored.
pub const REFERENT: &str = "$referent";

/// What a kind of job says about itself. Every method reads or edits the job's JSON, and accepts any JSON.
pub trait JobKind: Send + Sync {
    fn identity(&self) -> &'static Identity;

    /// Where the job's pod templates are and how many pods each makes, in the order of the Workload's pod sets.
    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource>;

    /// Why the job's pod sets cannot be told, so that it can have no Workload for now.
    fn defect(&self, _job: &Value) -> Option<FieldError> {
        None
    }

    /// Whether the job makes no pods that need quota, and is left alone whatever its labels say.
    fn is_exempt(&self, _job: &Value) -> bool {
        false
    }

    /// The kinds of object that [`Self::reference`] can name.
    fn referent_kinds(&self) -> &'static [ReferentKind] {
        &[]
    }

    /// Another object that the job's pods depend on. The other methods find it under [`REFERENT`] if it exists.
    fn reference<'a>(&self, _job: &'a Value) -> Option<Reference<'a>> {
        None
    }

    /// The name of the job's Kubernetes PriorityClass.
    fn pod_priority_class<'a>(&self, job: &'a Value) -> Option<&'a str> {
        pod_set::first_priority_class(job, &self.pod_set_sources(job))
    }

    /// Whether pods may still be running, so that the job's quota cannot be released yet.
    fn is_active(&self, job: &Value) -> bool;

    fn finished(&self, job: &Value) -> Option<Finished>;

    fn pods_ready(&self, job: &Value) -> bool;

    /// How many pods count as ready, if the kind tells.
    fn ready_pods(&self, _job: &Value) -> Option<i32> {
        None
    }

    /// `None` if the kind cannot be resized while it runs.
    fn elasticity(&self) -> Option<Elasticity> {
        None
    }

    /// `None` if the kind makes its pods itself.
    fn own_cluster<'a>(&self, _job: &'a Value) -> Option<OwnCluster<'a>> {
        None
    }

    /// Whether the job wants no quota for now, although its Workload stays.
    fn is_on_hold(&self, _job: &Value) -> bool {
        false
    }

    /// Pods that the job will not run again. Pod sets with none are left out.
    fn reclaimable_pods(&self, _job: &Value) -> Vec<Reclaimable> {
        Vec::new()
    }

    /// Whether no edit of the job can add to the pods that it has yet to run.
    fn has_fixed_work(&self, _job: &Value) -> bool {
        false
    }

    /// The keys that lead to the flag that suspends the job.
    fn suspend_path(&self) -> &'static [&'static str] {
        &["spec", "suspend"]
    }

    /// Whether the job is suspended, with no stop half done.
    fn is_suspended(&self, job: &Value) -> bool {
        json::at(job, self.suspend_path()) == true && !Queueing::of(job).stopping
    }

    /// Adds a placement to the pods of each source. None of them conflicts with its template.
    fn place(&self, job: &mut Value, sources: &[PodSetSource], placements: &[Placement]) {
        placement::add_to_templates(job, sources, placements);
    }

    /// A part of the job that [`start`](crate::start) edits exactly as it would the whole, as long as the placement
    /// adds only labels and annotations of Kueue's. It is alike for many jobs, and spares reading the job again.
    fn outline(&self, _job: &Value) -> Option<Value> {
        None
    }

    /// Undoes [`Self::place`], given the `spec.podSets` of the job's Workload, or none if that is gone.
    fn remove_placement(&self, job: &mut Value, pod_sets: &[Value]) {
        placement::restore_templates(job, &self.pod_set_sources(job), pod_sets, &[]);
    }

    /// Whether the kind's operator lets the placement change only in a job that stays suspended and is not active.
    fn places_only_at_rest(&self) -> bool {
        false
    }

    /// Makes the job run `count` pods of a pod set. Called only for a pod set that has a `min_count`.
    fn resize(&self, _job: &mut Value, _pod_set: &str, _count: i32) {}

    /// The status field, if any, that must be unset before the API server allows an edit of a pod template.
    fn template_lock(&self) -> Option<&'static str> {
        None
    }

    /// Template labels that a Workload's pod set leaves out.
    fn omitted_labels(&self) -> &'static [&'static str] {
        &[]
    }

    /// How the kind is kept from running in a manager cluster. `None` if it cannot be sent to a worker.
    fn delegation(&self) -> Option<Delegation> {
        None
    }

    /// Takes out of a job's copy what only holds in the cluster that it comes from.
    fn prepare_copy(&self, _copy: &mut Value) {}

    /// The JSON pointers of the fields that follow the job to its worker while it runs, with their values.
    fn live_fields(&self, _job: &Value) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// Turns the status of a copy into one that the original can have. `own` is null in a first run.
    fn fit_status(&self, _status: &mut Value, _own: &Value) {}

    /// A merge patch of the status, after which the job is not active.
    fn idle_status(&self) -> Value {
        Value::Null
    }

    /// Whether the operator runs further pods for the job after it has been deleted.
    fn cleans_up(&self, _job: &Value) -> bool {
        false
    }

    /// The kind's own edits of a new job that is queued.
    fn set_defaults(&self, _job: &mut Value) {}

    /// The kind's rules for a job that is queued. One that is not may break them.
    fn validate_queued(&self, _job: &Value) -> Vec<FieldError> {
        Vec::new()
    }

    /// The kind's own rules, beyond those of every job. `old` is the stored job in an update.
    fn validate(&self, _job: &Value, _old: Option<&Value>) -> Vec<FieldError> {
        Vec::new()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Identity {
    /// The name in `integrations.frameworks`.
    pub framework: &'static str,
    /// Empty for the core group.
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

impl Identity {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_owned() } else { format!("{}/{}", self.group, self.version) }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct ReferentKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Whether such an object is in its job's namespace, rather than in none.
    pub namespaced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reference<'a> {
    pub kind: &'static ReferentKind,
    pub name: &'a str,
}

/// One pod template of a job.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PodSetSource {
    pub name: String,
    /// The JSON pointer of the pod template within the job.
    pub template: String,
    /// The template of the pods that will run, if that is not simply what `template` points to.
    pub built: Option<Value>,
    /// The field to name in an error about the template's annotations, if they are not written where `template` is.
    pub annotations_field: Option<String>,
    pub count: i32,
    /// The fewest pods that the job accepts, if it accepts fewer than `count`.
    pub min_count: Option<i32>,
    /// The label that tells a pod's rank within the set.
    pub pod_index_label: Option<String>,
    /// For a set that is made of equal groups of pods, the label that tells a pod's group.
    pub sub_group_index_label: Option<String>,
    pub sub_group_count: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finished {
    pub success: bool,
    pub message: String,
}

impl Finished {
    /// For a kind that ends with a true condition of one of these types.
    pub(crate) fn by_condition(job: &Value, succeeded: &str, failed: &str) -> Option<Self> {
        [(failed, false), (succeeded, true)].into_iter().find_map(|(condition, success)| {
            let message = json::text(&json::true_condition(job, condition)?["message"]).to_owned();
            Some(Self { success, message })
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reclaimable {
    pub pod_set: String,
    /// Above zero, and at most the number of pods that the job now asks for in this set.
    pub count: i32,
}
