//! Takes an engine through the steps of a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use flate2::read::GzDecoder;
use kuota_engine::*;
use serde_json::{Value, json};

use super::objects::{self, text};
use crate::cluster::{Cluster, Job, State};

/// Every recording, with the policy that it was made under.
pub fn traces() -> Vec<(Policy, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/decisions");
    let files: BTreeSet<_> = folder.read_dir().expect("a folder").map(|entry| entry.expect("a file").path()).collect();
    let mut traces = Vec::new();
    for file in files {
        let lines = BufReader::new(GzDecoder::new(File::open(&file).expect("a file"))).lines();
        let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line.expect("text")).expect("JSON"));
        let policy = objects::policy(&lines.next().expect("a first line")["config"]);
        traces.extend(lines.map(|trace| (policy.clone(), trace)));
    }
    assert!(!traces.is_empty(), "no traces in {}", folder.display());
    traces
}

/// What the controllers around the engine know of a workload.
pub struct Workload {
    pub uid: Uid,
    pub waiting: Waiting,
    pub active: bool,
    /// Why it was evicted, if not by preemption. It is then not requeued while its queue is stopped.
    eviction: Option<&'static str>,
    /// It has a reservation on record, but since it is deactivated no longer counts against quota.
    lingering: Option<Value>,
    pub gone: bool,
}

pub struct Replay {
    pub cluster: Cluster,
    queue_specs: BTreeMap<String, Value>,
    local_queues: BTreeMap<String, String>,
    pub workloads: BTreeMap<String, Workload>,
}

impl Replay {
    pub fn new(policy: Policy, objects: &[Value]) -> Self {
        let cluster = Cluster::new(policy);
        let mut replay =
            Self { cluster, queue_specs: BTreeMap::new(), local_queues: BTreeMap::new(), workloads: BTreeMap::new() };
        for object in objects {
            let (name, spec) = (text(&object["metadata"]["name"]), &object["spec"]);
            match text(&object["kind"]) {
                "Namespace" => replay.cluster.set_namespace(name, Labels::new()),
                "ResourceFlavor" => replay.cluster.set_flavor(name, objects::flavor(spec)),
                "Topology" => replay.cluster.set_topology(name, objects::levels(spec)),
                "Node" => replay.cluster.set_node(name, objects::node(object)),
                "Cohort" => replay.cluster.set_cohort(name, objects::cohort(spec)),
                "ClusterQueue" => replay.patch_queue(name, spec),
                "LocalQueue" => _ = replay.local_queues.insert(name.into(), text(&spec["clusterQueue"]).into()),
                other => panic!("a trace holds a {other}"),
            }
        }
        replay.cluster.settle();
        replay
    }

    fn workload(&mut self, name: &Value) -> &mut Workload {
        self.workloads.get_mut(text(name)).expect("a workload that was created")
    }

    pub fn perform(&mut self, step: &Value) {
        self.cluster.tick();
        let (action, subject) = step.as_object().and_then(|it| it.iter().find(|it| it.0 != "then")).expect("an action");
        match (action.as_str(), text(&subject["kind"])) {
            ("create", _) => {
                let queue = &self.local_queues[text(&subject["spec"]["queueName"])];
                let uid = self.cluster.submit(objects::workload(subject, queue));
                let waiting = self.cluster.jobs[&uid].waiting.clone();
                let workload = Workload { uid, waiting, active: true, eviction: None, lingering: None, gone: false };
                self.workloads.insert(text(&subject["metadata"]["name"]).into(), workload);
            }
            ("finish" | "delete", _) => {
                let workload = self.workload(subject);
                workload.gone = true;
                let uid = workload.uid;
                self.cluster.remove(uid);
            }
            ("release", _) => {
                let workload = self.workload(subject);
                let (uid, preempted) = (workload.uid, workload.eviction.take().is_none());
                if workload.lingering.take().is_none() && preempted {
                    self.cluster.release(uid);
                } else {
                    self.cluster.remove(uid);
                }
            }
            ("patch", "ClusterQueue") => self.patch_queue(text(&subject["name"]), &subject["spec"]),
            ("patch", "Workload") => self.set_active(&subject["name"], subject["spec"]["active"] == true),
            _ => panic!("a trace holds the step {step}"),
        }
        self.requeue();
        self.cluster.settle();
    }

    fn patch_queue(&mut self, name: &str, patch: &Value) {
        let spec = self.queue_specs.entry(name.into()).or_default();
        for (key, value) in patch.as_object().expect("a spec") {
            spec[key] = value.clone();
        }
        let stop_policy = text(&spec["stopPolicy"]);
        self.cluster.set_queue(name, objects::queue(spec), !stop_policy.starts_with("Hold"));
        for workload in self.workloads.values_mut().filter(|it| it.waiting.standing.queue == name) {
            let running = self.cluster.jobs.contains_key(&workload.uid) && self.cluster.is_running(workload.uid);
            if running && stop_policy == "HoldAndDrain" {
                workload.eviction = Some("ClusterQueueStopped");
                self.cluster.evict(workload.uid);
            }
        }
    }

    /// Kueue stops counting a workload the moment it is deactivated, before its pods are gone.
    fn set_active(&mut self, name: &Value, active: bool) {
        let workload = self.workload(name);
        workload.active = active;
        let uid = workload.uid;
        if !active && let Some(Job { state: State::Holding { .. }, .. }) = self.cluster.remove(uid) {
            self.workload(name).lingering = Some(json!({"state": "evicted", "reason": "Deactivated"}));
        }
    }

    /// Puts back in line those that were reactivated, and those whose queue was restarted.
    fn requeue(&mut self) {
        for workload in self.workloads.values().filter(|it| it.active && !it.gone) {
            let (_, open) = self.cluster.queues[&workload.waiting.standing.queue];
            if open && !self.cluster.jobs.contains_key(&workload.uid) {
                self.cluster.enqueue(workload.uid, workload.waiting.clone());
            }
        }
    }

    pub fn outcome(&self, workload: &Workload) -> Value {
        match self.cluster.jobs.get(&workload.uid).map(|job| &job.state) {
            None if workload.gone => json!({"state": "gone"}),
            None | Some(State::Waiting { .. }) => workload.lingering.clone().unwrap_or(json!({"state": "pending"})),
            Some(State::Holding { evicted: true, rule, .. }) => {
                let reason = rule.map(|rule| format!("{rule:?}")).or(workload.eviction.map(String::from));
                json!({"state": "evicted", "reason": reason})
            }
            Some(State::Holding { assignment, .. }) => {
                let pod_set = |it: &PodSetAssignment| {
                    let flavors = it.charges.iter().map(|charge| (charge.resource.as_str(), charge.flavor.as_str()));
                    let mut outcome = json!({"count": it.count, "flavors": flavors.collect::<BTreeMap<_, _>>()});
                    for Domain { values, pods } in it.siting.occupancy().iter().flat_map(|it| &it.placement.domains) {
                        outcome["domains"][values[values.len() - 1].as_str()] = json!(pods);
                    }
                    outcome
                };
                json!({"state": "admitted", "podSets": assignment.pod_sets.iter().map(pod_set).collect::<Vec<_>>()})
            }
        }
    }
}
