//! Runs the engine on the cluster as it is and as it would be, and keeps the difference.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Assignment, Name, Predecessor, Uid, beyond};
use kuota_forecast::Situation;
use kuota_lifecycle::record::{Body, CheckRule, Kind};
use kuota_manifests::{Manifest, Manifests};
use kuota_snapshot::{Islands, Notice, Snapshot, Topic};

use super::changes::{Proposal, bears_on_quota, propose};
use super::future::{Future, Obstacle};
use super::order::hazard;
use super::provisioning::request_changes;
use super::waits::waits;
use super::{Blocked, Diff, Eviction, ObjectChange, Refusal, Start, Wait};
use crate::job::counted;
use crate::{Job, Resources};

const NEEDED: [(Kind, &str); 4] = [
    (Kind::Workload, "Workloads"),
    (Kind::LocalQueue, "LocalQueues"),
    (Kind::Flavor, "ResourceFlavors"),
    (Kind::Cohort, "Cohorts"),
];

/// `namespace` is for manifests that name none.
pub fn predict(cluster: &Snapshot, manifests: Vec<Manifest>, namespace: &str) -> Result<Diff, Refusal> {
    if let Some((_, plural)) = NEEDED.into_iter().find(|(kind, _)| cluster.lacks(*kind)) {
        return Err(Refusal::Unread(plural));
    }
    let (objects, others): (Vec<_>, Vec<_>) =
        manifests.into_iter().partition(|it| bears_on_quota(it) && !(it.kind() == "Node" && cluster.lacks(Kind::Node)));
    let files = Manifests { objects, ..Manifests::default() };
    let Proposal { after: mut proposed, changes, steps, warnings } = propose(cluster, &files, namespace)?;
    let mut diff = Diff { changes, notices: cluster.notices().to_vec(), ..Diff::default() };
    warnings.into_iter().for_each(|warning| diff.warn(warning));
    let ignored: BTreeSet<&str> = others.iter().map(Manifest::kind).collect();
    if !ignored.is_empty() {
        diff.warn(format!("objects of these kinds are left out: {}", Vec::from_iter(ignored).join(", ")));
    }
    if diff.changes.is_empty() {
        return Ok(diff);
    }
    if diff.changes.iter().any(|change| change.kind == "Node" && !change.created) {
        diff.warn("pods that run on a changed node are taken to stay there".to_owned());
    }
    let mut cluster = cluster.clone();
    leave_out_bystanders([&mut cluster, &mut proposed], &diff.changes, steps.len());
    let cluster = &cluster;
    let (before, after) = (Future::of(cluster), Future::of(&proposed));
    diff.add_jobs(&proposed, &before, &after);
    diff.over_limit = after.at_once.over_limit.difference(&before.at_once.over_limit).map(Name::to_string).collect();
    diff.provisioning = request_changes(cluster, &before, &after);
    diff.waits = waits(cluster, &before, &after);

    hazard(cluster, &steps, namespace, [&before, &after]).into_iter().for_each(|hazard| diff.warn(hazard));
    if before.is_cut_short() || after.is_cut_short() {
        diff.warn("the backlog is too long to follow to its end, so the latest starts count as unknown".to_owned());
    }
    if after.of_unknown_length > 0 && !diff.waits.is_empty() {
        let jobs = counted(after.of_unknown_length, "job");
        diff.warn(format!("the run time of {jobs} is unknown, and the waits assume that such a job never ends"));
    }
    Ok(diff)
}

/// A change to queues and cohorts alone does nothing to the workloads of other islands.
fn leave_out_bystanders(mut snapshots: [&mut Snapshot; 2], changes: &[ObjectChange], steps: usize) {
    let is_local = |change: &ObjectChange| matches!(change.kind.as_str(), "ClusterQueue" | "Cohort");
    // An object that is given twice may pass through a tree that it is in neither before nor after.
    if steps > changes.len() || !changes.iter().all(is_local) {
        return;
    }
    let islands = Islands::of(&snapshots.each_ref().map(|snapshot| &**snapshot));
    let touched: BTreeSet<_> = changes.iter().map(|change| islands.with(&change.name)).collect();
    let concerned = snapshots[0].workloads().filter(|workload| touched.contains(&islands.with_workload(workload)));
    let concerned: BTreeSet<Uid> = concerned.map(|workload| workload.meta.uid).collect();
    snapshots.iter_mut().for_each(|it| it.retain_workloads(|workload| concerned.contains(&workload.meta.uid)));
}

impl Diff {
    fn warn(&mut self, message: String) {
        self.notices.push(Notice { topic: Topic::Prediction, message });
    }

    fn add_jobs(&mut self, proposed: &Snapshot, before: &Future, after: &Future) {
        let by_uid: BTreeMap<Uid, _> = proposed.workloads().map(|workload| (workload.meta.uid, workload)).collect();
        let checks = checks_by_queue(proposed);
        for workload in proposed.workloads() {
            let (uid, job) = (workload.meta.uid, || Job::of(workload));
            let open = after.open.get(&uid);
            let queue = open.map(|open| open.standing.queue.clone()).unwrap_or_default();
            if let Some(assignment) =
                after.at_once.starts.get(&uid).filter(|_| !before.at_once.starts.contains_key(&uid))
            {
                let old = open.and_then(|open| open.shape.replaces.as_deref());
                let checks = checks.get(&queue).copied().unwrap_or_default();
                self.starts.push(start(job(), &queue, (assignment, old), checks));
            }
            let started_at = match open.map(|open| &open.situation) {
                Some(Situation::Holding { started_at, .. }) => Some(started_at.unwrap_or(after.now)),
                _ => None,
            };
            let eviction = after.at_once.evictions.get(&uid);
            if let Some(by) = eviction.filter(|_| !before.at_once.evictions.contains_key(&uid)) {
                self.evictions.push(Eviction {
                    job: job(),
                    cluster_queue: queue.to_string(),
                    preempted_by: by.and_then(|by| by_uid.get(&by)).map(|preemptor| Job::of(preemptor)),
                    ran_seconds: started_at.map_or(0, |at| after.now.since(at).as_secs()),
                    restarts_in_seconds: if let Wait::Seconds(seconds) = after.wait_of(uid) {
                        Some(seconds)
                    } else {
                        None
                    },
                });
            }
            let running = started_at.is_some() && eviction.is_none();
            let blocked = |reason: &String| Blocked { job: job(), running, reason: reason.clone() };
            match (before.obstacles.get(&uid), after.obstacles.get(&uid)) {
                (Some(Obstacle::NeverFits(_)), _) => {}
                (_, Some(Obstacle::NeverFits(reason))) => self.never_fit.push(blocked(reason)),
                (None, Some(Obstacle::Held(reason))) if started_at.is_none() => self.held.push(blocked(reason)),
                _ => {}
            }
        }
    }
}

fn checks_by_queue(snapshot: &Snapshot) -> BTreeMap<&Name, &[CheckRule]> {
    let queues = snapshot.records(Kind::ClusterQueue).filter_map(|record| match &record.body {
        Body::ClusterQueue(queue) => Some((&record.meta.name, queue.checks.as_slice())),
        _ => None,
    });
    queues.collect()
}

fn start(
    job: Job,
    queue: &Name,
    (assignment, old): (&Assignment, Option<&Predecessor>),
    checks: &[CheckRule],
) -> Start {
    let (mut resources, mut flavors) = (Resources::default(), BTreeSet::new());
    let charges = assignment.pod_sets.iter().flat_map(|set| &set.charges);
    let charges = beyond(charges, old.into_iter().flat_map(Predecessor::charges));
    for charge in &charges {
        resources.add(&charge.resource, charge.amount);
        flavors.insert(&charge.flavor);
    }
    Start {
        job,
        cluster_queue: queue.to_string(),
        awaits_checks: checks.iter().any(|rule| flavors.iter().any(|flavor| rule.applies_to(flavor))),
        flavors: flavors.into_iter().map(Name::to_string).collect(),
        resources,
        grows: old.is_some(),
    }
}
