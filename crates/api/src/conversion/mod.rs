//! Conversion between `v1beta1` and `v1beta2`.
//!
//! It edits raw JSON, so whatever the two versions share passes through exactly as it was written. What only `v1beta2`
//! can say travels with the `v1beta1` form in the annotation [`CONVERSION`](crate::keys::annotation::CONVERSION).

mod carried;
mod outline;
mod queues;
mod review;
mod shortcut;
mod topology;
mod workload;

use serde_json::Value;

use crate::json::{put, take};
use crate::{v1beta1, v1beta2};
use carried::Carried;
pub use review::review;
pub(crate) use topology::check_expandable;

/// Why an object cannot be converted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConversionError {
    /// The object's `apiVersion`, or the desired one, is not served.
    #[error("unknown apiVersion {0:?}: it must be kueue.x-k8s.io/v1beta1 or kueue.x-k8s.io/v1beta2")]
    UnknownVersion(String),
    /// The object's `kind` is not in the API group.
    #[error("unknown kind {0:?}: it is not in kueue.x-k8s.io")]
    UnknownKind(String),
    /// The text is not a `ConversionReview`.
    #[error("{0}")]
    Unreadable(String),
    /// A topology assignment is malformed, or has no form in the other version.
    #[error("status.admission.podSetAssignments[{index}].topologyAssignment: {problem}")]
    TopologyAssignment {
        /// The index of the pod set assignment.
        index: usize,
        /// What is wrong with it.
        problem: String,
    },
}

/// Converts an object of any kind in the group to `desired_api_version`, such as `kueue.x-k8s.io/v1beta2`.
///
/// From `v1beta2` and back, nothing changes. From `v1beta1`, other spellings take their `v1beta2` form and fields that
/// have no effect are dropped. The object need not be complete, since server-side apply converts parts of objects.
///
/// ```
/// use kuota_api::{conversion::convert, v1beta1, v1beta2};
/// use serde_json::json;
///
/// let old = json!({ "apiVersion": v1beta1::API_VERSION, "kind": "ClusterQueue", "spec": { "cohort": "research" } });
/// assert_eq!(convert(old, v1beta2::API_VERSION)?["spec"], json!({ "cohortName": "research" }));
/// # Ok::<(), kuota_api::conversion::ConversionError>(())
/// ```
pub fn convert(mut object: Value, desired_api_version: &str) -> Result<Value, ConversionError> {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    for version in [api_version, desired_api_version] {
        if ![v1beta1::API_VERSION, v1beta2::API_VERSION].contains(&version) {
            return Err(ConversionError::UnknownVersion(version.to_owned()));
        }
    }
    let kind = object["kind"].as_str().unwrap_or_default().to_owned();
    if !versions_differ(&kind) && !SAME_IN_BOTH_VERSIONS.contains(&kind.as_str()) {
        return Err(ConversionError::UnknownKind(kind));
    }
    if api_version == desired_api_version {
        return Ok(object);
    }

    let carried = Carried::take_from(&mut object);
    if desired_api_version == v1beta2::API_VERSION {
        upgrade(&kind, &mut object, carried)?;
    } else {
        // An annotation that someone wrote on the stored object was not put there by a conversion, and is left out.
        downgrade(&kind, &mut object)?.attach_to(&mut object);
    }
    put(&mut object, "apiVersion", desired_api_version);
    Ok(object)
}

/// Kinds that the API server converts by itself. It prunes an AdmissionCheck's `retryDelayMinutes`.
const SAME_IN_BOTH_VERSIONS: [&str; 5] =
    ["AdmissionCheck", "ProvisioningRequestConfig", "ResourceFlavor", "Topology", "WorkloadPriorityClass"];

pub(crate) fn versions_differ(kind: &str) -> bool {
    matches!(kind, "ClusterQueue" | "Cohort" | "LocalQueue" | "MultiKueueCluster" | "MultiKueueConfig" | "Workload")
}

fn upgrade(kind: &str, object: &mut Value, carried: Carried) -> Result<(), ConversionError> {
    match kind {
        "AdmissionCheck" => within(object, "spec", |spec| drop(take(spec, "retryDelayMinutes"))),
        "ClusterQueue" => queues::upgrade_cluster_queue(object, carried),
        "Cohort" => within(object, "status", queues::drop_past_usage),
        "LocalQueue" => within(object, "status", queues::upgrade_local_queue_status),
        "MultiKueueCluster" => within(object, "spec", upgrade_cluster_source),
        "MultiKueueConfig" => within(object, "spec", |spec| carried::restore(spec, carried.quota_management)),
        "Workload" => workload::upgrade(object, carried)?,
        _ => {}
    }
    Ok(())
}

fn downgrade(kind: &str, object: &mut Value) -> Result<Carried, ConversionError> {
    let mut carried = Carried::default();
    match kind {
        "ClusterQueue" => within(object, "spec", |spec| queues::downgrade_cluster_queue_spec(spec, &mut carried)),
        "LocalQueue" => within(object, "status", queues::downgrade_local_queue_status),
        "MultiKueueCluster" => within(object, "spec", downgrade_cluster_source),
        "MultiKueueConfig" => within(object, "spec", |spec| carried.quota_management = carried::remove(spec)),
        "Workload" => workload::downgrade(object, &mut carried)?,
        _ => {}
    }
    Ok(carried)
}

fn within(object: &mut Value, key: &str, edit: impl FnOnce(&mut Value)) {
    if let Some(field) = object.get_mut(key) {
        edit(field);
    }
}

// v1beta1 requires kubeConfig, so there an empty location stands for none.
fn upgrade_cluster_source(spec: &mut Value) {
    let kube_config = take(spec, "kubeConfig").filter(|config| config["location"] != "");
    let sources = [("kubeConfig", kube_config), ("clusterProfileRef", take(spec, "clusterProfileRef"))];
    let source: Value = sources.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    put(spec, "clusterSource", source);
}

fn downgrade_cluster_source(spec: &mut Value) {
    let Some(mut source) = take(spec, "clusterSource") else { return };
    let none = || serde_json::json!({ "location": "", "locationType": "Secret" });
    put(spec, "kubeConfig", take(&mut source, "kubeConfig").unwrap_or_else(none));
    if let Some(profile) = take(&mut source, "clusterProfileRef") {
        put(spec, "clusterProfileRef", profile);
    }
}
