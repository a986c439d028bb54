//! The nodes that stand in for machines.

mod layout;

use std::collections::{BTreeMap, BTreeSet};

use kuota_api::{Quantity, QuantityFormat};
use serde_json::{Value, json};

pub use self::layout::lay_out;
use crate::object::{entries, items, name, text};

/// A label whose value says why the sandbox made the node: `flavor`, `layout` or `extra`.
pub const ORIGIN: &str = "sandbox.kuota.dev/node";
const LAID_OUT: &str = "layout";

/// What a node has of the basic resources, unless quotas say otherwise.
const BASICS: [(&str, i128); 4] =
    [("cpu", 1000), ("memory", 4 << 40), ("ephemeral-storage", 100 << 40), ("pods", 10_000)];

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub name: String,
    origin: &'static str,
    labels: BTreeMap<String, String>,
    taints: Vec<Value>,
    /// In whole units.
    capacity: BTreeMap<String, i128>,
}

impl Node {
    /// A node as large as all quotas of the flavor together, which no borrowing can exceed.
    pub fn for_flavor<'a>(flavor: &Value, queues_and_cohorts: impl Iterator<Item = &'a Value>) -> Self {
        let quotas = queues_and_cohorts
            .flat_map(|owner| items(&owner["spec"]["resourceGroups"]))
            .flat_map(|group| items(&group["flavors"]))
            .filter(|entry| entry["name"] == name(flavor))
            .flat_map(|entry| items(&entry["resources"]));
        let mut capacity = BTreeMap::new();
        for quota in quotas {
            let resource = text(&quota["name"]);
            let amount = serde_json::from_value(quota["nominalQuota"].clone()).unwrap_or(Quantity::ZERO).units_ceil();
            let total: &mut i128 = capacity.entry(resource.to_owned()).or_default();
            *total = total.saturating_add(amount).clamp(0, ceiling(resource));
        }
        Self {
            name: node_name(name(flavor)),
            origin: "flavor",
            labels: strings(&flavor["spec"]["nodeLabels"]).collect(),
            taints: items(&flavor["spec"]["nodeTaints"]).to_vec(),
            capacity,
        }
    }

    /// A node for pods like this one, which fits on no other: it has a selector of its own, draws on several
    /// flavors, or asks for something that no quota covers.
    pub fn for_pod(pod: &Value) -> Self {
        let spec = &pod["spec"];
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let labels: BTreeMap<_, _> = items(&required["nodeSelectorTerms"][0]["matchExpressions"])
            .iter()
            .filter(|expression| matches!(text(&expression["operator"]), "In" | "Exists"))
            .map(|expression| (text(&expression["key"]).to_owned(), text(&expression["values"][0]).to_owned()))
            .chain(strings(&spec["nodeSelector"]))
            .collect();
        let resources: BTreeSet<_> = items(&spec["containers"])
            .iter()
            .chain(items(&spec["initContainers"]))
            .flat_map(|container| entries(&container["resources"]["requests"]))
            .map(|(resource, _)| resource.as_str())
            .chain(BASICS.map(|(resource, _)| resource))
            .collect();
        Self {
            name: format!("extra-{}", fingerprint(&json!([labels, resources]).to_string())),
            origin: "extra",
            labels,
            taints: Vec::new(),
            capacity: resources.into_iter().map(|resource| (resource.to_owned(), ceiling(resource))).collect(),
        }
    }

    /// One of `count` nodes that have this one's capacity between them, but for the amounts in `size`.
    fn share(&self, count: usize, size: Vec<(String, String)>) -> Result<Self, String> {
        let (mut node, count) = (Self { origin: LAID_OUT, ..self.clone() }, count.max(1) as i128);
        node.capacity.values_mut().for_each(|amount| *amount = (*amount + count - 1) / count);
        for (resource, text) in size {
            let amount: Quantity = text.parse().map_err(|_| format!("{text:?} is no amount of {resource}"))?;
            let amount = amount.units_ceil().clamp(0, ceiling(&resource));
            node.capacity.insert(resource, amount);
        }
        Ok(node)
    }

    /// A node like this one with a number of its own, in the domains that `labels` name. The flavor's labels win.
    fn placed(&self, number: &str, labels: impl Iterator<Item = (String, String)>) -> Self {
        let fits = self.name.len() + number.len() < 63;
        let stem = if fits { self.name.clone() } else { format!("{}-node", fingerprint(&self.name)) };
        Self { name: format!("{stem}-{number}"), labels: labels.chain(self.labels.clone()).collect(), ..self.clone() }
    }

    pub fn is_laid_out(&self) -> bool {
        self.origin == LAID_OUT
    }

    /// Whether the user made `other`, with all the labels of this one.
    pub fn is_replaced_by(&self, other: &Value) -> bool {
        let labels = &other["metadata"]["labels"];
        labels[ORIGIN].is_null() && self.labels.iter().all(|(key, value)| labels[key] == **value)
    }

    pub fn object(&self) -> Value {
        let mut labels = json!({
            ORIGIN: self.origin,
            "kubernetes.io/hostname": self.name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
        });
        for (key, value) in &self.labels {
            labels[key] = value.as_str().into();
        }
        let metadata = json!({"name": self.name, "labels": labels});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": self.taints}})
    }

    pub fn status(&self, now: &str) -> Value {
        let mut capacity = json!({});
        let own = self.capacity.iter().map(|(resource, amount)| (resource.as_str(), *amount));
        for (resource, amount) in BASICS.into_iter().chain(own) {
            let format = if amount % 1024 == 0 { QuantityFormat::BinarySi } else { QuantityFormat::DecimalSi };
            capacity[resource] = Quantity::from_units(amount, format).to_string().into();
        }
        let ready = json!({
            "type": "Ready", "status": "True", "reason": "Simulated", "message": "This node runs no containers",
            "lastHeartbeatTime": now, "lastTransitionTime": now,
        });
        let info = json!({"kubeletVersion": "simulated"});
        let status = json!({"capacity": capacity, "allocatable": capacity, "conditions": [ready], "nodeInfo": info});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name}, "status": status})
    }
}

/// The most that a node offers. Kubernetes checks amounts as thousandths in 64 bits, and scores CPU at 100 times that.
fn ceiling(resource: &str) -> i128 {
    if matches!(resource, "cpu" | "pods") { 1_000_000_000 } else { 1 << 52 }
}

/// Short enough to be the value of the hostname label too.
fn node_name(flavor: &str) -> String {
    if flavor.len() <= 58 {
        format!("{flavor}-node")
    } else {
        format!("{}{}-node", flavor.chars().take(50).collect::<String>(), fingerprint(flavor))
    }
}

fn fingerprint(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn strings(map: &Value) -> impl Iterator<Item = (String, String)> {
    entries(map).map(|(key, value)| (key.clone(), text(value).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(flavor: &str, quotas: Value) -> Value {
        let resources: Value =
            entries(&quotas).map(|(name, quota)| json!({"name": name, "nominalQuota": quota})).collect();
        json!({"spec": {"resourceGroups": [{"flavors": [{"name": flavor, "resources": resources}]}]}})
    }

    #[test]
    fn a_flavors_node_has_its_labels_taints_and_all_its_quota() {
        let taints = json!([{"key": "gpu", "effect": "NoSchedule"}]);
        let spec = json!({"nodeLabels": {"kubernetes.io/arch": "arm64"}, "nodeTaints": taints});
        let queues = [
            queue("a", json!({"cpu": 4, "example.org/gpu": "2", "example.org/huge": "1e300"})),
            queue("a", json!({"cpu": "1500m", "memory": "8Gi", "example.org/huge": "9E"})),
            queue("b", json!({"cpu": 100})),
        ];
        let node = Node::for_flavor(&json!({"metadata": {"name": "a"}, "spec": spec}), queues.iter());
        assert_eq!(node.object()["metadata"]["labels"]["kubernetes.io/arch"], "arm64");
        assert_eq!(node.object()["spec"]["taints"], taints);
        let expected = json!({
            "cpu": "6", "memory": "8Gi", "example.org/gpu": "2", "example.org/huge": "4Pi",
            "ephemeral-storage": "100Ti", "pods": "10k",
        });
        assert_eq!(node.status("")["status"]["allocatable"], expected);
    }

    #[test]
    fn long_flavor_names_give_distinct_names_that_fit_a_label() {
        let (one, other) = (node_name(&"a".repeat(252)), node_name(&"a".repeat(253)));
        assert!(one != other && one.len() == 63);
    }

    #[test]
    fn pods_with_the_same_needs_share_an_extra_node() {
        let pod = |zone: &str, gpus: u32| {
            let term = json!({"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd", "nvme"]}]});
            Node::for_pod(&json!({"spec": {
                "nodeSelector": {"zone": zone},
                "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
                "containers": [{"resources": {"requests": {"example.org/gpu": gpus}}}],
            }}))
        };
        let node = pod("west", 1);
        assert_eq!(json!(node.labels), json!({"disk": "ssd", "zone": "west"}));
        assert!(node.capacity.contains_key("example.org/gpu"));
        assert_eq!(node, pod("west", 8));
        assert_ne!(node.name, pod("east", 1).name);
    }
}
