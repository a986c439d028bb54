//! Jobs that are resized while they run. Each size has a Workload of its own, called a slice, and pods wait behind a
//! scheduling gate until a slice covers them.

use kuota_api::keys::{annotation, gate};
use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use crate::json::{self, items, text};
use crate::validation::annotation_path;
use crate::workload::hashed_name;
use crate::{JobKind, Placement, Queueing, pod_sets};

/// On a RayJob or RayService: the generation of its cluster, which is part of the name of its next slice.
pub const CLUSTER_GENERATION: &str = "kueue.x-k8s.io/raycluster-generation";
/// On a RayJob or RayService: the pod counts that its cluster asks for, as JSON.
pub const CLUSTER_SIZES: &str = "kueue.x-k8s.io/raycluster-podset-replica-sizes";

/// Where the pods of an elastic job get their gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elasticity {
    /// In its templates, as it is created.
    Own,
    /// As [`Own`](Self::Own), and also when it is the cluster of another job, whose slices cover its pods.
    Cluster,
    /// In the cluster that its operator makes for it.
    ThroughCluster,
}

/// The cluster that an operator runs for a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OwnCluster<'a> {
    /// `None` until there is one.
    pub name: Option<&'a str>,
    /// An autoscaler resizes that cluster, and leaves the job as it is.
    pub autoscales: bool,
}

fn asks_for_slices(kind: &dyn JobKind, job: &Value) -> bool {
    let queueing = Queueing::of(job);
    queueing.elastic && (queueing.prebuilt_workload.is_none() || queueing.is_copy) && kind.elasticity().is_some()
}

/// Whether the job is resized by slices. One that runs without the gate could grow unchecked, so it is not.
pub fn is_sliced(kind: &dyn JobKind, job: &Value) -> bool {
    asks_for_slices(kind, job)
        && (json::at(job, kind.suspend_path()) == true
            || kind.elasticity() == Some(Elasticity::ThroughCluster)
            || ungated_templates(kind, job).is_empty())
}

/// Whether the job needs the gate even as the child of a queued job.
pub fn is_elastic_cluster(kind: &dyn JobKind, job: &Value) -> bool {
    kind.elasticity() == Some(Elasticity::Cluster) && Queueing::of(job).elastic
}

/// Puts the gate into the templates of a new job, if it is elastic.
pub fn add_gate(kind: &dyn JobKind, job: &mut Value) {
    let is_gated = asks_for_slices(kind, job) && kind.elasticity() != Some(Elasticity::ThroughCluster);
    if is_gated || is_elastic_cluster(kind, job) {
        let gated = Placement { gates: vec![gate::ELASTIC_JOB.to_owned()], ..Placement::default() };
        for pointer in ungated_templates(kind, job) {
            job.pointer_mut(&pointer).into_iter().for_each(|template| gated.add_to(template));
        }
    }
}

/// As JSON pointers.
fn ungated_templates(kind: &dyn JobKind, job: &Value) -> Vec<String> {
    let lacks_gate = |pointer: &String| {
        let gates = job.pointer(pointer).map(|template| items(&template["spec"]["schedulingGates"]));
        gates.is_some_and(|gates| !gates.iter().any(|own| own["name"] == gate::ELASTIC_JOB))
    };
    kind.pod_set_sources(job).into_iter().map(|source| source.template).filter(lacks_gate).collect()
}

pub(crate) fn check_kind(kind: &dyn JobKind, job: &Value) -> Option<FieldError> {
    let detail = "only a Job, RayCluster, RayJob or RayService can be resized while it runs";
    let is_refused = Queueing::of(job).elastic && kind.elasticity().is_none();
    is_refused.then(|| FieldError::forbidden(annotation_path(annotation::ELASTIC_JOB), detail))
}

pub(crate) fn check_gates(kind: &dyn JobKind, job: &Value) -> Vec<FieldError> {
    let refuse = |pointer: String| {
        let detail = format!("an elastic job must have the gate {} in every template", gate::ELASTIC_JOB);
        FieldError::required(format!("{}.spec.schedulingGates", json::field_path(&pointer)), detail)
    };
    if Queueing::of(job).elastic { ungated_templates(kind, job).into_iter().map(refuse).collect() } else { Vec::new() }
}

/// The name that Kueue gives to a slice made from the job as it is now.
pub fn slice_name(kind: &dyn JobKind, job: &Value) -> String {
    let mut size = job["metadata"]["generation"].as_i64().unwrap_or(0).to_string();
    let of_cluster = json::annotation(job, CLUSTER_GENERATION).filter(|_| kind.own_cluster(job).is_some());
    if let Some(generation) = of_cluster.filter(|generation| !generation.is_empty()) {
        size = format!("{size}_{generation}");
    }
    hashed_name(kind.identity(), text(&job["metadata"]["name"]), &[text(&job["metadata"]["uid"]), &size])
}

/// Makes a new Workload the first slice of its job.
pub(crate) fn begin_chain(kind: &dyn JobKind, job: &Value, workload: &mut Value) {
    let name = slice_name(kind, job);
    json::set(workload, &["metadata", "annotations", annotation::ELASTIC_JOB], "true");
    json::set(workload, &["metadata", "annotations", annotation::WORKLOAD_SLICE_NAME], name.as_str());
    workload["metadata"]["name"] = name.into();
}

/// Makes a new slice the successor of a stored one.
///
/// Its templates leave out what the job's start has added, so that after an eviction it may take any flavor.
pub fn succeed(kind: &dyn JobKind, job: &Value, slice: &mut Value, predecessor: &Value) -> Result<(), FieldError> {
    let mut unplaced = job.clone();
    kind.remove_placement(&mut unplaced, items(&predecessor["spec"]["podSets"]));
    slice["spec"]["podSets"] = pod_sets(kind, &unplaced)?.into();

    let (namespace, name) = (text(&predecessor["metadata"]["namespace"]), text(&predecessor["metadata"]["name"]));
    let first = json::annotation(predecessor, annotation::WORKLOAD_SLICE_NAME).filter(|first| !first.is_empty());
    json::set(slice, &["metadata", "annotations", annotation::WORKLOAD_SLICE_NAME], first.unwrap_or(name));
    let replaced = format!("{namespace}/{name}");
    json::set(slice, &["metadata", "annotations", annotation::WORKLOAD_SLICE_REPLACEMENT_FOR], replaced);
    Ok(())
}

/// The annotations that tell of a job's own cluster.
pub fn cluster_note<'a>(generation: Option<i64>, counts: impl IntoIterator<Item = (&'a str, u32)>) -> Value {
    let sizes: Vec<String> =
        counts.into_iter().map(|(name, count)| format!(r#"{{"name":{},"count":{count}}}"#, json!(name))).collect();
    json!({
        CLUSTER_GENERATION: generation.map(|generation| generation.to_string()).unwrap_or_default(),
        CLUSTER_SIZES: format!("[{}]", sizes.join(",")),
    })
}
