//! Nodes, and what becomes of the pods of a placed job: its controller, the kube-scheduler and the collectors.

use kuota_engine::{Amount, HOSTNAME, Labels, Name, NodeConstraints, NodeSpec, Shared, Span, Taint, TopologyRequest};
use kuota_lifecycle::held_by;
use kuota_lifecycle::record::{
    Arrangement, Body, Job, Kind, LivePod, Meta, Node, Phase, PodPhase, Post, Workload, gate,
};

use super::objects::labels;
use super::{Cluster, Key};

pub const RACK: &str = "example.org/rack";
pub const INDEX: &str = "example.org/index";

/// Racks, and the hosts in them.
pub fn topology() -> Body {
    Body::Topology(vec![RACK.into(), HOSTNAME.into()])
}

/// A node that is Ready, in the rack that the first letter of its name stands for.
pub fn node(name: &str, pool: &str, allocatable: &[(&str, i128)]) -> Node {
    let labels = labels(&[(HOSTNAME, name), (RACK, name.get(..1).unwrap_or_default()), ("pool", pool)]);
    let amounts =
        allocatable.iter().chain(&[("pods", 110)]).map(|(it, units)| (Name::from(*it), Amount::quota(*units)));
    Node { spec: NodeSpec::new(labels, Vec::new(), amounts.collect(), true), is_ready: Some(true) }
}

/// Its pods are ranked by [`INDEX`].
pub fn arrangement(span: Option<Span>) -> Option<Shared<Arrangement>> {
    let names_span = span.is_some();
    let request = span.map(|span| TopologyRequest { span, slices: Vec::new() });
    Some(Shared::new(Arrangement { request, names_span, index_label: Some(INDEX.into()), sub_groups: None }))
}

/// A running pod that has nothing to do with queues.
pub fn lodger(node: &str, millicores: i128) -> Body {
    let requests = Shared::new(vec![("cpu".into(), Amount::request(millicores))]);
    Body::LivePod(LivePod { node: Some(node.into()), phase: PodPhase::Running, requests, post: None })
}

/// In this model a check's pod set update is one node label, written `key=value`.
pub(super) fn read_check_updates(workload: &mut Workload) {
    let updates = workload.status.checks.iter().filter_map(|check| check.pod_set_updates.as_ref()?.split_once('='));
    let constraints = NodeConstraints { node_selector: labels(&Vec::from_iter(updates)), ..NodeConstraints::default() };
    let sets = workload.pod_sets.iter().map(|set| (set.size.name.clone(), constraints.clone()));
    workload.constraints_from_checks = (!constraints.node_selector.is_empty()).then(|| Shared::new(sets.collect()));
}

impl Cluster {
    pub fn set_ready(&mut self, node: &str, is_ready: bool) {
        _ = self.edit(node, |node: &mut Node| (node.is_ready, node.spec.usable) = (Some(is_ready), is_ready));
    }

    /// With `None`, it has no taint.
    pub fn set_taint(&mut self, node: &str, effect: Option<&str>) {
        let taint = effect.map(|effect| Taint { key: "repair".into(), value: Name::default(), effect: effect.into() });
        _ = self.edit(node, |node: &mut Node| node.spec.taints = Shared::new(Vec::from_iter(taint)));
    }

    pub fn pods_of<'a>(&'a self, job: &'a Meta) -> impl Iterator<Item = (&'a Meta, &'a LivePod, &'a Post)> {
        let pods = self.all::<LivePod>().filter_map(|(meta, pod)| Some((meta, pod, pod.post.as_deref()?)));
        pods.filter(|(.., post)| post.owner == Some(job.uid))
    }

    /// Gives a plain job with the topology gate a pod for its lowest index that has none. Returns whether it did.
    pub fn create_pod(&mut self, job: impl Into<Key>) -> bool {
        let running = self.get::<Job>(job).filter(|(_, job)| job.phase == Phase::Running && job.ending.is_none());
        let Some((meta, job)) = running.filter(|(_, job)| job.elastic.is_none()) else { return false };
        let Some((pods, crew)) = self.pods.get(&meta.uid).and_then(|pods| Some((pods, pods.gated_for.clone()?))) else {
            return false;
        };
        let is_taken =
            |index: &u32| self.pods_of(meta).any(|(_, pod, post)| !pod.has_ended() && post.indexes[0].1 == *index);
        let Some(index) = (0..job.pod_sets[0].count).find(|index| !is_taken(index)) else { return false };
        let post = Post {
            crew,
            pod_set: job.pod_sets[0].name.clone(),
            owner: Some(meta.uid),
            created_at: self.now.whole_seconds(),
            gates: Shared::new(vec![gate::TOPOLOGY.into()]),
            node_selector: Shared::new(pods.template.constraints.node_selector.clone()),
            is_placed: true,
            indexes: Shared::new(vec![(INDEX.into(), index)]),
            index_offset: Some(0),
        };
        let pod = LivePod {
            requests: Shared::new(held_by(&pods.template)),
            post: Some(Box::new(post)),
            ..LivePod::default()
        };
        let key = Key::new(&meta.namespace, &format!("{}-{index}-{}", meta.name, self.version().0).into());
        self.apply(key, Body::LivePod(pod)).is_ok()
    }

    /// The next of these that applies to a job's pod: it is deleted as its job has stopped or its node is lost, or it
    /// is scheduled and starts.
    pub fn step_pod(&mut self, key: &Key) {
        let Some((meta, pod)) = self.get::<LivePod>(key) else { return };
        let Some(post) = &pod.post else { return };
        let runs = |(own, job): (&Meta, &Job)| {
            Some(own.uid) == post.owner && job.phase == Phase::Running && job.ending.is_none()
        };
        let is_lost = |name: &Name| {
            let evicts = |node: &Node| node.spec.taints.iter().any(|taint| taint.effect == "NoExecute");
            self.get::<Node>(name).is_none_or(|(_, node)| node.is_ready != Some(true) || evicts(node))
        };
        if !self.all::<Job>().any(runs) || pod.node.as_ref().is_some_and(is_lost) {
            return self.delete(Kind::Pod, Key::from(meta));
        }
        let host = self.all::<Node>().find(|(_, node)| takes(node, &post.node_selector)).map(|(it, _)| it.name.clone());
        if let Some(host) = host.filter(|_| post.gates.is_empty() && pod.phase == PodPhase::Pending) {
            _ = self.edit(key, |pod: &mut LivePod| (pod.node, pod.phase) = (Some(host), PodPhase::Running));
        }
    }
}

/// In this model no pod tolerates a node's taint.
fn takes(node: &Node, selector: &Labels) -> bool {
    node.spec.usable
        && node.spec.taints.is_empty()
        && selector.iter().all(|(key, value)| node.spec.label(key) == Some(value))
}
