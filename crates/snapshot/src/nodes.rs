//! Nodes and the pods that take room on them, which matter only where a flavor has a topology.

use kuota_engine::{FlavorSpec, HOSTNAME, Name, NodeSpec};
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::{Body, Kind, Record, Version};
use serde_json::{Value, json};

use crate::Snapshot;
use crate::merge::merge;

pub(crate) const KINDS: [Kind; 2] = [Kind::Node, Kind::Pod];
pub(crate) const ROOM_ASSUMED: &str = "the nodes are taken to have room for whatever quota admits";
/// What a kubelet offers unless it is told otherwise.
const PODS_ON_A_NODE: u32 = 110;

/// When a cluster's nodes and pods are read, which in a large one takes a while.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nodes {
    /// If one of its flavors has a topology.
    #[default]
    IfNeeded,
    Always,
    Never,
}

impl Nodes {
    /// For a cluster over which these manifests will be laid.
    pub fn under<'a>(mut manifests: impl Iterator<Item = &'a Value>) -> Self {
        if manifests.any(|it| it["kind"] == "Node" || it["spec"]["topologyName"].is_string()) {
            Self::Always
        } else {
            Self::IfNeeded
        }
    }
}

fn is_of(flavor: &FlavorSpec, node: &NodeSpec) -> bool {
    flavor.node_labels.iter().all(|(key, value)| node.label(key) == Some(value))
}

impl Snapshot {
    pub(crate) fn topology_flavors(&self) -> impl Iterator<Item = (&Name, &FlavorSpec)> {
        self.records(Kind::Flavor).filter_map(|Record { meta, body }| match body {
            Body::Flavor(flavor) if flavor.spec.topology.is_some() => Some((&meta.name, &flavor.spec)),
            _ => None,
        })
    }

    pub(crate) fn wants_nodes(&self, nodes: Nodes) -> bool {
        nodes == Nodes::Always || (nodes == Nodes::IfNeeded && self.topology_flavors().next().is_some())
    }

    /// Those with a topology on which quota alone decides: the cluster's nodes were not read, or files have none.
    pub fn flavors_without_nodes(&self) -> impl Iterator<Item = &Name> {
        let has_nodes = |flavor: &FlavorSpec| {
            self.records(Kind::Node).any(|it| matches!(&it.body, Body::Node(node) if is_of(flavor, &node.spec)))
        };
        let is_unread = KINDS.into_iter().any(|kind| self.lacks(kind));
        let unknown = self.topology_flavors().filter(move |(_, it)| is_unread || !(self.is_live || has_nodes(it)));
        unknown.map(|(name, _)| name)
    }

    /// Leaves the nodes as they would be if no queued job ran, and takes a flavor that has none to get some.
    pub fn vacate_nodes(&mut self) {
        self.objects.retain(|_, it| !matches!(&it.record.body, Body::LivePod(pod) if pod.post.is_some()));
        // Without their pods the nodes would seem roomier than they are, but never too small.
        self.unread.retain(|kind| !KINDS.contains(kind));
        self.is_live = false;
    }

    pub fn remove_nodes_of(&mut self, flavor: &str) {
        let Some((_, flavor)) = self.topology_flavors().find(|(name, _)| *name == flavor) else { return };
        let flavor = flavor.clone();
        self.objects.retain(|_, it| !matches!(&it.record.body, Body::Node(node) if is_of(&flavor, &node.spec)));
    }

    pub(crate) fn end_node_lists(&self, lifecycle: &mut Lifecycle) {
        lifecycle.assume_room_on(self.flavors_without_nodes().cloned());
        KINDS.into_iter().for_each(|kind| lifecycle.end_list(kind, Version::default()));
    }
}

/// For a manifest, before it is merged with what is stored.
pub(crate) fn allocate_capacity(node: &mut Value) {
    if node["status"]["allocatable"].is_null() && node["status"]["capacity"].is_object() {
        node["status"]["allocatable"] = node["status"]["capacity"].clone();
    }
}

/// Adds what its kubelet would report, where a manifest leaves that out.
pub(crate) fn apply_defaults(node: &mut Value) {
    let mut filled = json!({
        "metadata": {"labels": {HOSTNAME: node["metadata"]["name"]}},
        "status": {"allocatable": {"pods": PODS_ON_A_NODE}, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    merge(&mut filled, &Value::Null, node);
    *node = filled;
}
