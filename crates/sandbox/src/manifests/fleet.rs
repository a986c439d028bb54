//! Shares out manifests that were written for one cluster among a manager and its workers.

use kuota_api::Quantity;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Manifest, Manifests, Rank};
use crate::fleet::WORKERS;

impl Manifests {
    /// The set-up, and what jobs refer to.
    #[must_use]
    pub fn for_worker(&self) -> Self {
        let is_referred_to = |kind: &str| {
            ["ConfigMap", "PersistentVolumeClaim", "QueuePolicy", "Secret", "ServiceAccount"].contains(&kind)
                || kind.ends_with("TrainingRuntime")
        };
        let is_shared = |manifest: &&Manifest| manifest.rank() != Rank::Work || is_referred_to(manifest.kind());
        Self(self.0.iter().filter(is_shared).cloned().collect())
    }

    /// All of them. Each ClusterQueue leaves its own checks to the workers, and has as much quota as they have together.
    #[must_use]
    pub fn for_manager(&self, workers: u8) -> Self {
        let mut manifests = self.0.clone();
        for manifest in &mut manifests {
            let (is_queue, is_cohort) = (manifest.rank() == Rank::ClusterQueue, manifest.kind() == "Cohort");
            let Some(spec) = manifest.object.get_mut("spec").and_then(Value::as_object_mut) else { continue };
            if is_queue {
                spec.remove("admissionChecks");
                spec.insert("admissionChecksStrategy".into(), json!({"admissionChecks": [{"name": WORKERS}]}));
            }
            if let Some(groups) = spec.get_mut("resourceGroups").filter(|_| is_queue || is_cohort) {
                multiply_quotas(groups, workers);
            }
        }
        Self(manifests)
    }
}

/// What is no quantity stays, for the API server to refuse.
fn multiply_quotas(value: &mut Value, factor: u8) {
    if let Value::Array(items) = value {
        items.iter_mut().for_each(|item| multiply_quotas(item, factor));
    }
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if !["nominalQuota", "borrowingLimit", "lendingLimit"].contains(&key.as_str()) {
            multiply_quotas(field, factor);
        } else if let Ok(amount) = Quantity::deserialize(&*field) {
            *field = json!(Quantity::from_nanos(amount.nanos().saturating_mul(factor.into()), amount.format()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_CLUSTER: &str = "
{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {resourceGroups: [{nominalQuota: 1}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: a}
spec:
  admissionChecks: [nodes]
  resourceGroups: [{flavors: [{resources: [{nominalQuota: 1536Mi, borrowingLimit: 2, lendingLimit: much}]}]}]
";

    #[test]
    fn workers_get_the_set_up_and_the_manager_gets_their_quota() {
        let manifests = Manifests::read_after(&[("one", ONE_CLUSTER)], &[]).unwrap();
        let (worker, manager) = (manifests.for_worker(), manifests.for_manager(2));
        assert_eq!(worker.0.iter().map(Manifest::kind).collect::<Vec<_>>(), ["ClusterQueue", "ConfigMap"]);
        assert_eq!(worker.0[0].object, manifests.0[0].object);
        let quota = json!({"nominalQuota": "3Gi", "borrowingLimit": "4", "lendingLimit": "much"});
        let expected = json!({
            "admissionChecksStrategy": {"admissionChecks": [{"name": "workers"}]},
            "resourceGroups": [{"flavors": [{"resources": [quota]}]}],
        });
        assert_eq!(manager.0[0].object["spec"], expected);
        assert_eq!(manager.0[1].object, manifests.0[1].object);
    }
}
