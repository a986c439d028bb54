//! Pods of any origin.

use kuota_api::keys::{annotation, label};
use kuota_engine::{Shared, Uid};
use kuota_lifecycle::held_by;
use kuota_lifecycle::record::{LivePod, PodPhase, Post};
use serde_json::Value;

use super::pod::pod;
use crate::json::{entries, items, labels, name, optional_name, text, timestamp};
use crate::skim::{ALL, Keep};

const TOPOLOGY_ANNOTATIONS: [&str; 5] = [
    annotation::POD_SET_REQUIRED_TOPOLOGY,
    annotation::POD_SET_PREFERRED_TOPOLOGY,
    annotation::POD_SET_UNCONSTRAINED_TOPOLOGY,
    annotation::POD_SET_SLICE_REQUIRED_TOPOLOGY,
    annotation::POD_SET_SLICE_REQUIRED_TOPOLOGY_CONSTRAINTS,
];

const CONTAINER: Keep = Keep(&[("name", ALL), ("resources", ALL), ("restartPolicy", ALL)]);
const METADATA: Keep = Keep(&[
    ("name", ALL),
    ("namespace", ALL),
    ("uid", ALL),
    ("resourceVersion", ALL),
    ("creationTimestamp", ALL),
    ("deletionTimestamp", ALL),
    ("labels", ALL),
    ("annotations", ALL),
    ("ownerReferences", ALL),
]);
const SPEC: Keep = Keep(&[
    ("containers", CONTAINER),
    ("initContainers", CONTAINER),
    ("resources", ALL),
    ("overhead", ALL),
    ("nodeName", ALL),
    ("nodeSelector", ALL),
    ("schedulingGates", ALL),
]);
pub(super) const PARTS: Keep = Keep(&[("metadata", METADATA), ("spec", SPEC), ("status", Keep(&[("phase", ALL)]))]);

pub(super) fn live_pod(object: &Value) -> Result<LivePod, String> {
    Ok(LivePod {
        node: optional_name(&object["spec"]["nodeName"]),
        phase: match text(&object["status"]["phase"]) {
            "" | "Pending" => PodPhase::Pending,
            "Succeeded" => PodPhase::Succeeded,
            "Failed" => PodPhase::Failed,
            _ => PodPhase::Running,
        },
        requests: Shared::new(held_by(&pod(object)?)),
        post: post(object).map(Box::new),
    })
}

fn post(object: &Value) -> Option<Post> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let annotations = &metadata["annotations"];
    let crew = [annotation::WORKLOAD_SLICE_NAME, annotation::WORKLOAD]
        .into_iter()
        .find_map(|key| optional_name(&annotations[key]))?;
    let controller = items(&metadata["ownerReferences"]).iter().find(|reference| reference["controller"] == true);
    let indexes = entries(&metadata["labels"]).filter_map(|(key, value)| Some((key, text(value).parse().ok()?)));
    Some(Post {
        crew,
        pod_set: name(&metadata["labels"][label::POD_SET]),
        owner: controller.and_then(|reference| Uid::parse(text(&reference["uid"]))),
        created_at: timestamp(&metadata["creationTimestamp"]).unwrap_or_default(),
        gates: Shared::new(items(&spec["schedulingGates"]).iter().map(|gate| name(&gate["name"])).collect()),
        node_selector: Shared::new(labels(&spec["nodeSelector"])),
        is_placed: TOPOLOGY_ANNOTATIONS.iter().any(|key| !annotations[key].is_null()),
        indexes: Shared::new(indexes.collect()),
        index_offset: annotations[annotation::POD_INDEX_OFFSET].as_str().map_or(Some(0), |text| text.parse().ok()),
    })
}
