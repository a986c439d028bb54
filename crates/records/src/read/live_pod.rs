//! Pods of any origin.

use kuota_api::keys::{annotation, label};
use kuota_engine::{Shared, Uid};
use kuota_lifecycle::held_by;
use kuota_lifecycle::record::{LivePod, PodPhase, Post};
use serde_json::Value;

use super::pod::pod;
use crate::json::{entries, items, labels, name, optional_name, text, timestamp};
use crate::skim::Keep::{self, All, Only};

const TOPOLOGY_ANNOTATIONS: [&str; 5] = [
    annotation::POD_SET_REQUIRED_TOPOLOGY,
    annotation::POD_SET_PREFERRED_TOPOLOGY,
    annotation::POD_SET_UNCONSTRAINED_TOPOLOGY,
    annotation::POD_SET_SLICE_REQUIRED_TOPOLOGY,
    annotation::POD_SET_SLICE_REQUIRED_TOPOLOGY_CONSTRAINTS,
];

const CONTAINER: Keep = Only(&[("name", All), ("resources", All), ("restartPolicy", All)]);
const METADATA: Keep = Only(&[
    ("name", All),
    ("namespace", All),
    ("uid", All),
    ("resourceVersion", All),
    ("creationTimestamp", All),
    ("deletionTimestamp", All),
    ("labels", All),
    ("annotations", All),
    ("ownerReferences", All),
]);
const SPEC: Keep = Only(&[
    ("containers", CONTAINER),
    ("initContainers", CONTAINER),
    ("resources", All),
    ("overhead", All),
    ("nodeName", All),
    ("nodeSelector", All),
    ("schedulingGates", All),
]);
pub(super) const PARTS: Keep = Only(&[("metadata", METADATA), ("spec", SPEC), ("status", Only(&[("phase", All)]))]);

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
