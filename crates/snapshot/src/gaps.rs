//! The kinds that a snapshot could not read, and whether the engine needs them.

use kuota_lifecycle::record::{Body, Kind};

use crate::Snapshot;
use crate::devices::has_claims;
use crate::list::Collection;
use crate::snapshot::NAME_LABEL;

impl Snapshot {
    /// The plural of a kind that it [lacks](Self::lacks), and without which the engine would tell of a wrong state.
    pub fn vital_gap(&self) -> Option<String> {
        let queues = || {
            self.records(Kind::ClusterQueue).filter_map(|record| match &record.body {
                Body::ClusterQueue(queue) => Some(queue),
                _ => None,
            })
        };
        let is_vital = |kind: &&Kind| match kind {
            Kind::Workload | Kind::LocalQueue | Kind::ClusterQueue | Kind::Cohort | Kind::Flavor => true,
            Kind::Check => queues().any(|queue| !queue.checks.is_empty()),
            Kind::ClaimTemplate | Kind::DeviceClass | Kind::DeviceSlice => self.workloads().any(has_claims),
            Kind::Namespace => {
                let selectors = queues().filter_map(|queue| queue.spec.namespace_selector.as_ref());
                selectors.flat_map(|selector| &selector.0).any(|requirement| requirement.key != NAME_LABEL)
            }
            Kind::Topology | Kind::Node | Kind::Pod => self.topology_flavors().next().is_some(),
            Kind::Logbook => self.has_budgets(),
            _ => false,
        };
        self.unread.iter().rev().find(is_vital).map(|kind| self.catalog.resource(*kind).plural)
    }

    pub(crate) fn has_budgets(&self) -> bool {
        self.records(Kind::Policy).any(|it| matches!(&it.body, Body::Policy(policy) if policy.rules.budget.is_some()))
    }

    /// Whether a kind that was forbidden or not served can be listed by now.
    pub async fn could_read_more(&self, client: &kube::Client, namespace: Option<&str>) -> bool {
        for kind in &self.missed {
            if Collection::new(&self.catalog, *kind, namespace).list(client, &self.catalog, drop).await.is_ok() {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_that_cannot_be_read_matters_once_something_refers_to_it() {
        let selector = |key: &str| json!({"namespaceSelector": {"matchLabels": {key: "a"}}});
        let cases = [
            ("ClusterQueue", selector(NAME_LABEL), None),
            ("ClusterQueue", selector("team"), Some("namespaces")),
            (
                "ClusterQueue",
                json!({"admissionChecksStrategy": {"admissionChecks": [{"name": "c"}]}}),
                Some("admissionchecks"),
            ),
            ("ResourceFlavor", json!({"nodeLabels": {"a": "b"}, "topologyName": "t"}), Some("topologies")),
        ];
        for (kind, spec, gap) in cases {
            let mut snapshot = Snapshot::empty(Default::default(), Default::default());
            let object =
                json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": "a"}, "spec": spec});
            snapshot.apply(&object, "").unwrap();
            assert_eq!(snapshot.vital_gap(), None);
            snapshot.unread.extend([Kind::Namespace, Kind::LimitRange, Kind::Check, Kind::Topology]);
            assert_eq!(snapshot.vital_gap().as_deref(), gap, "{spec}");
        }
    }
}
