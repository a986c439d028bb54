//! The writes that resize an elastic job's Workloads.

use kuota_engine::Name;
use kuota_jobs::elastic;
use kuota_lifecycle::record::ClusterNote;
use kuota_lifecycle::{NextSlice, Target};
use serde_json::{Value, json};

use super::{Call, Prepared};
use crate::Catalog;
use crate::catalog::Role;

impl Catalog {
    pub(super) fn create_slice(&self, target: &Target, next: &NextSlice, job: &Value, predecessor: &Value) -> Prepared {
        let slice = self.workload_for(target, job, &next.priority).and_then(|mut slice| {
            if let Some(Role::Suspendable(kind)) = self.role_of(target.kind) {
                elastic::succeed(*kind, job, &mut slice, predecessor).map_err(|error| error.to_string())?;
            }
            slice["spec"]["podSets"] = resized(&slice, &next.counts);
            Ok(slice)
        });
        self.create(target, slice)
    }

    pub(super) fn resize_slice(&self, target: &Target, slice: &Value, counts: &[(Name, u32)]) -> Call {
        self.patch(target, "", json!({"spec": {"podSets": resized(slice, counts)}}))
    }

    pub(super) fn note_cluster(&self, target: &Target, note: &ClusterNote) -> Call {
        let counts = note.counts.iter().map(|(name, count)| (name.as_str(), *count));
        self.patch(target, "", json!({"metadata": {"annotations": elastic::cluster_note(note.generation, counts)}}))
    }
}

/// The Workload's pod sets, with these counts.
fn resized(workload: &Value, counts: &[(Name, u32)]) -> Value {
    let mut pod_sets = workload["spec"]["podSets"].clone();
    for pod_set in pod_sets.as_array_mut().into_iter().flatten() {
        if let Some((_, count)) = counts.iter().find(|(name, _)| pod_set["name"] == name.as_str()) {
            pod_set["count"] = (*count).into();
        }
    }
    pod_sets
}
