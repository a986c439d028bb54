//! What elastic jobs and their slices say beyond other jobs and Workloads.

use kuota_api::keys::annotation;
use kuota_jobs::{JobKind, elastic};
use kuota_lifecycle::record::{ClusterLink, ClusterNote, Elastic, Slice};
use serde_json::Value;

use crate::json::{count, from_verbatim, items, name, optional_name, text};

pub(super) fn slice(metadata: &Value) -> Option<Box<Slice>> {
    let annotations = &metadata["annotations"];
    let replaced = text(&annotations[annotation::WORKLOAD_SLICE_REPLACEMENT_FOR]).split_once('/');
    let replaces = replaced.filter(|(namespace, _)| metadata["namespace"] == *namespace).map(|(_, name)| name.into());
    (annotations[annotation::ELASTIC_JOB] == "true" || replaces.is_some()).then(|| {
        let first = optional_name(&annotations[annotation::WORKLOAD_SLICE_NAME]);
        Box::new(Slice { first: first.unwrap_or_else(|| name(&metadata["name"])), replaces })
    })
}

pub(super) fn elastic(kind: &dyn JobKind, job: &Value) -> Box<Elastic> {
    let cluster = kind.own_cluster(job).map(|cluster| ClusterLink {
        name: cluster.name.map(Into::into),
        autoscales: cluster.autoscales,
        noted: cluster_note(&job["metadata"]["annotations"]),
    });
    let ready_pods = kind.ready_pods(job).map(i32::unsigned_abs);
    Box::new(Elastic { ready_pods, has_fixed_work: kind.has_fixed_work(job), cluster })
}

fn cluster_note(annotations: &Value) -> Option<ClusterNote> {
    let generation = match annotations[elastic::CLUSTER_GENERATION].as_str()? {
        "" => None,
        number => Some(number.parse().ok()?),
    };
    let sizes = from_verbatim(text(&annotations[elastic::CLUSTER_SIZES]));
    let counts = items(&sizes).iter().map(|size| Some((name(&size["name"]), count(&size["count"])?)));
    Some(ClusterNote { generation, counts: counts.collect::<Option<_>>()? })
}
