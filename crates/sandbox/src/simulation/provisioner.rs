//! Keeps the Node objects in step with flavors, quotas and pods, much as an autoscaler would.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use kuota_script::nodes::{Node, ORIGIN, lay_out};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval};

use super::{Notices, has_ended, now};
use crate::annotations;
use crate::api::{Api, ApiError, KUEUE, Patch};
use crate::object::{condition, entries, items, name, namespace, text, uid};
use crate::watch::Watch;

/// Long enough for a new flavor's node to appear, or for a stopped pod to make room.
const EXTRA_NODE_AFTER: Duration = Duration::from_secs(2);
const NOTICE_AFTER: Duration = Duration::from_secs(15);

struct Provisioner {
    api: Api,
    notices: Notices,
    flavors: Watch,
    topologies: Watch,
    queues: Watch,
    cohorts: Watch,
    nodes: Watch,
    pods: Watch,
    written: HashMap<String, Node>,
    refused: HashMap<String, Node>,
    /// By the pod's UID.
    unschedulable_since: HashMap<String, Instant>,
    told: HashSet<String>,
    /// By the flavor's name.
    bad_layouts: HashMap<String, String>,
}

pub(super) async fn run(api: Api, notices: Notices, stranded: watch::Sender<HashSet<String>>) {
    let watch = |plural| api.watch(&format!("/apis/{KUEUE}/{plural}"));
    let mut this = Provisioner {
        flavors: watch("resourceflavors"),
        topologies: watch("topologies"),
        queues: watch("clusterqueues"),
        cohorts: watch("cohorts"),
        nodes: api.watch("/api/v1/nodes"),
        pods: api.watch("/api/v1/pods"),
        written: HashMap::new(),
        refused: HashMap::new(),
        unschedulable_since: HashMap::new(),
        told: HashSet::new(),
        bad_layouts: HashMap::new(),
        api,
        notices,
    };
    let mut ticks = interval(Duration::from_millis(200));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        // Decisions wait until every change that has arrived is read.
        tokio::select! {
            biased;
            _ = this.flavors.next() => {}
            _ = this.topologies.next() => {}
            _ = this.queues.next() => {}
            _ = this.cohorts.next() => {}
            _ = this.nodes.next() => {}
            _ = this.pods.next() => {}
            _ = ticks.tick() => {
                this.reconcile().await;
                stranded.send_replace(this.stranded_owners());
            }
        }
    }
}

impl Provisioner {
    async fn reconcile(&mut self) {
        let mut wanted = self.extra_nodes();
        for flavor in self.flavors.objects() {
            match self.nodes_of(flavor) {
                Ok(nodes) => wanted.extend(nodes.into_iter().map(|node| (node.name.clone(), node))),
                Err(problem) if self.bad_layouts.get(name(flavor)) == Some(&problem) => {}
                Err(problem) => {
                    let _ = self.notices.send(format!("ResourceFlavor {} gets no nodes: {problem}", name(flavor)));
                    self.bad_layouts.insert(name(flavor).to_owned(), problem);
                }
            }
        }
        self.remove_unwanted_nodes(&wanted).await;
        self.written.retain(|key, _| wanted.contains_key(key));
        let existing: HashSet<_> = self.nodes.objects().map(|node| name(node).to_owned()).collect();
        for (key, node) in wanted {
            // A node of a layout that someone took away stays away, until the layout changes.
            let is_settled = existing.contains(&key) || node.is_laid_out();
            if (is_settled && self.written.get(&key) == Some(&node)) || self.refused.get(&key) == Some(&node) {
                continue;
            }
            match self.write(&node).await {
                Ok(()) => drop(self.written.insert(key, node)),
                Err(error) if error.is_transient() => return,
                Err(error) => {
                    let _ = self.notices.send(format!("Node {key} could not be simulated: {error}"));
                    self.refused.insert(key, node);
                }
            }
        }
    }

    fn nodes_of(&self, flavor: &Value) -> Result<Vec<Node>, String> {
        let whole = Node::for_flavor(flavor, self.queues.objects().chain(self.cohorts.objects()));
        let Some(wanted) = flavor["spec"]["topologyName"].as_str() else { return Ok(vec![whole]) };
        let has_own_nodes =
            annotations::layout(flavor)?.is_none() && self.nodes.objects().any(|node| whole.is_replaced_by(node));
        match self.topologies.objects().find(|topology| name(topology) == wanted) {
            Some(topology) if !has_own_nodes => lay_out(&whole, flavor, topology),
            _ => Ok(Vec::new()),
        }
    }

    /// Nodes for the pods that have fitted nowhere for a while. Tells the user of those that even this does not help.
    fn extra_nodes(&mut self) -> BTreeMap<String, Node> {
        let earlier = std::mem::take(&mut self.unschedulable_since);
        let mut nodes = BTreeMap::new();
        for pod in self.pods.objects().filter(|pod| !has_ended(pod)) {
            let Some(verdict) = condition(pod, "PodScheduled").filter(|it| it["reason"] == "Unschedulable") else {
                continue;
            };
            let since = earlier.get(uid(pod)).copied().unwrap_or_else(Instant::now);
            self.unschedulable_since.insert(uid(pod).to_owned(), since);
            if since.elapsed() >= EXTRA_NODE_AFTER && !is_placed_by_topology(pod) {
                let node = Node::for_pod(pod);
                nodes.insert(node.name.clone(), node);
            }
            if since.elapsed() >= NOTICE_AFTER && self.told.insert(uid(pod).to_owned()) {
                let (namespace, name, why) = (namespace(pod), name(pod), text(&verdict["message"]));
                let _ = self.notices.send(format!("Pod {namespace}/{name} fits on no simulated node: {why}"));
            }
        }
        nodes
    }

    fn stranded_owners(&self) -> HashSet<String> {
        let mut verdicts = HashMap::new();
        for pod in self.pods.objects().filter(|pod| !has_ended(pod)) {
            // Not before its notice, which says why.
            let is_stranded = self.told.contains(uid(pod)) && self.unschedulable_since.contains_key(uid(pod));
            for owner in items(&pod["metadata"]["ownerReferences"]) {
                *verdicts.entry(text(&owner["uid"])).or_insert(true) &= is_stranded;
            }
        }
        verdicts.into_iter().filter(|(_, is_stranded)| *is_stranded).map(|(owner, _)| owner.to_owned()).collect()
    }

    async fn remove_unwanted_nodes(&self, wanted: &BTreeMap<String, Node>) {
        let is_busy =
            |node: &Value| self.pods.objects().any(|pod| pod["spec"]["nodeName"] == name(node) && !has_ended(pod));
        for node in self.nodes.objects() {
            let is_a_flavors = matches!(text(&node["metadata"]["labels"][ORIGIN]), "flavor" | "layout");
            if is_a_flavors && !wanted.contains_key(name(node)) && !is_busy(node) {
                // A failure is made good on the next tick.
                let options = json!({"preconditions": {"uid": uid(node)}});
                let _ = self.api.delete(&format!("/api/v1/nodes/{}", name(node)), &options).await;
            }
        }
    }

    async fn write(&self, node: &Node) -> Result<(), ApiError> {
        for (subresource, body) in [("", node.object()), ("/status", node.status(&now()))] {
            let path = format!("/api/v1/nodes/{}{subresource}?fieldManager=kuota-sandbox&force=true", node.name);
            self.api.patch(&path, Patch::Apply, &body).await?;
        }
        Ok(())
    }
}

/// A node made for such a pod would pose as the one that its placement names.
fn is_placed_by_topology(pod: &Value) -> bool {
    entries(&pod["metadata"]["annotations"])
        .any(|(key, _)| key.starts_with("kueue.x-k8s.io/podset-") && key.contains("topology"))
}
