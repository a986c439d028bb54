//! Checks what an explanation says of the present against the checker's own arithmetic.

use std::collections::{BTreeMap, BTreeSet};

use kuota_api::Quantity;
use kuota_engine::{Blocker, Name, PodSetShape, Uid, Waiting};
use kuota_explain::answer::{Explanation, State};

use super::ensure;
use crate::checker::{Books, Node, counts_of};
use crate::cluster::Cluster;
use crate::replay::{Replay, Workload};

pub fn units(resource: &str, quantity: Quantity) -> i128 {
    if resource == "cpu" { quantity.millis_ceil() } else { quantity.units_ceil() }
}

pub fn check(replay: &Replay, workload: &Workload, answer: &Explanation) -> Result<(), String> {
    let (cluster, waiting) = (&replay.cluster, &workload.waiting);
    let is_open = cluster.queues[&waiting.standing.queue].1;
    let is_in_line = workload.active && is_open;
    let cites = |reason: &str| answer.blockers.iter().any(|blocker| blocker.reason == reason);
    ensure(answer.state == if is_in_line { State::Pending } else { State::Held }, || format!("{:?}", answer.state))?;
    let holds = (cites("Deactivated"), cites("ClusterQueueStopped"));
    ensure(holds == (!workload.active, !is_open) && !answer.blockers.is_empty(), || format!("{:?}", answer.blockers))?;
    ensure(answer.place.is_some() == is_in_line, || format!("{:?}", answer.place))?;
    if is_in_line {
        check_place(cluster, workload, answer)?;
        let told = match cluster.blockers(workload.uid) {
            [Blocker::BehindEarlierWorkload] => "BehindEarlierWorkload",
            [Blocker::AwaitingVictims { .. }] => "AwaitingVictims",
            [Blocker::QuotaClaimedByAnother] => "QuotaClaimedByAnother",
            [Blocker::FlavorPassedOver] => "FlavorPassedOver",
            _ => "",
        };
        let said = answer.blockers.iter().filter(|it| it.pod_set.is_none()).map(|it| it.reason.as_str());
        ensure(said.collect::<String>() == told, || format!("was told {told:?}, but {:?}", answer.blockers))?;
    }
    check_flavors(cluster, waiting, answer)?;
    check_holders(replay, waiting, answer)
}

fn check_place(cluster: &Cluster, workload: &Workload, answer: &Explanation) -> Result<(), String> {
    let line = cluster.jobs.iter().filter(|(_, job)| job.holding().is_none());
    let line: Vec<_> = line.filter(|(_, job)| job.waiting.standing.queue == workload.waiting.standing.queue).collect();
    let rank = |uid: Uid| {
        let standing = &cluster.jobs[&uid].waiting.standing;
        (-i64::from(standing.priority), standing.queued_at)
    };
    // One that has preempted may go first.
    let preemptors = line.iter().map(|(uid, _)| **uid).filter(|uid| cluster.preemptions.contains_key(uid));
    let mut possible = preemptors.map(Some).chain([None]).map(|first| {
        let turn = |uid| (Some(uid) != first, rank(uid));
        (line.iter().filter(|(uid, _)| turn(**uid) < turn(workload.uid)).count(), line.len())
    });
    let said = answer.place.map(|place| (place.ahead_in_cluster_queue, place.waiting_in_cluster_queue));
    ensure(possible.any(|place| Some(place) == said), || format!("its place is not {said:?}"))
}

fn check_flavors(cluster: &Cluster, waiting: &Waiting, answer: &Explanation) -> Result<(), String> {
    let (queue, counts) = (&waiting.standing.queue, &counts_of(&waiting.shape)[0]);
    let [now, idle] = [BTreeSet::new(), cluster.jobs.keys().copied().collect()].map(|it| Books::without(cluster, &it));
    let ways = now.ways(waiting, counts);
    let (nobody, everyone) = (BTreeSet::new(), cluster.jobs.keys().copied().collect());
    // The checker cannot tell whether several pod sets find nodes together.
    let with_quota = ways.iter().filter(|way| idle.has_room(queue, way, true));
    let could_fit: Vec<_> =
        with_quota.map(|way| cluster.has_nodes_on(way, &waiting.shape, counts, &everyone)).collect();
    let is_possible = could_fit.contains(&None) || answer.can_never_run != could_fit.contains(&Some(true));
    ensure(is_possible, || format!("it could fit: {could_fit:?}, but {}", answer.message))?;

    let mut said = BTreeSet::new();
    for blocker in answer.blockers.iter().filter(|blocker| blocker.pod_set.is_some()) {
        let at = waiting.shape.pod_sets.iter().position(|it| Some(it.name.as_str()) == blocker.pod_set.as_deref());
        let (at, name) =
            (at.expect("one of its pod sets"), |it: &Option<String>| Name::from(it.as_deref().unwrap_or("")));
        let (pod_set, pair) = (&waiting.shape.pod_sets[at], (name(&blocker.flavor), name(&blocker.resource)));
        let is_true = match (blocker.reason.as_str(), blocker.quota) {
            ("ResourceNotCovered", _) => {
                !cluster.queues[queue].0.resource_groups.iter().any(|group| group.resources.contains(&pair.1))
            }
            ("UntoleratedTaint" | "NodeLabelsMismatch", _) => !cluster.accepts(pod_set, &pair.0),
            ("NoRoom", _) => blocker.room.as_ref().is_some_and(|room| {
                let said = [room.free, room.capacity].map(i128::from);
                let alone = [&nobody, &everyone].map(|gone| cluster.most_pods(pod_set, &pair.0, gone));
                // Its other pod sets can only leave it less.
                let is_right = said == alone || (counts.len() > 1 && said[0] <= alone[0] && said[1] <= alone[1]);
                is_right && room.needed == counts[at] && room.free < room.needed
            }),
            ("InsufficientQuota", Some(quota)) => {
                let [needed, free, capacity] = [quota.needed, quota.free, quota.capacity].map(|it| units(&pair.1, it));
                let totals = |it: &PodSetShape, count: &u32| {
                    let each = it.requests.iter().find(|(name, _)| *name == pair.1).map(|(_, each)| each.units());
                    each.unwrap_or(i128::from(pair.1 == "pods")) * i128::from(*count)
                };
                // Its own need, and that of any of the pod sets before it.
                let mut sums = vec![totals(pod_set, &counts[at])];
                for (earlier, count) in waiting.shape.pod_sets[..at].iter().zip(counts) {
                    sums.extend(sums.clone().into_iter().map(|sum| sum + totals(earlier, count)));
                }
                let room = [&now, &idle].map(|books| books.available(Node::Queue(queue), &pair).max(0));
                sums.contains(&needed) && needed > free && [free, capacity] == room
            }
            _ => false,
        };
        ensure(is_true, || format!("{blocker:?} is false"))?;
        said.insert(if blocker.room.is_some() { (pair.0, "nodes".into()) } else { pair });
    }
    let has_nodes = |way| cluster.has_nodes_on(way, &waiting.shape, counts, &nobody) != Some(false);
    let has_room = ways.iter().any(|way| now.has_room(queue, way, true) && has_nodes(way));
    ensure(has_room || !said.is_empty(), || "it has no room, and no flavor is blamed".to_owned())?;
    let [pod_set] = &waiting.shape.pod_sets[..] else { return Ok(()) };
    let mut expected = BTreeSet::new();
    let mut asked: BTreeMap<Name, i128> =
        pod_set.requests.iter().map(|(name, it)| (name.clone(), it.units())).collect();
    let groups = &cluster.queues[queue].0.resource_groups;
    let uncovered = asked.keys().filter(|name| !groups.iter().any(|group| group.resources.contains(name)));
    expected.extend(uncovered.map(|name| (Name::default(), name.clone())));
    asked.insert("pods".into(), 1);
    for group in groups.iter().filter(|group| group.resources.iter().any(|name| asked.contains_key(name))) {
        let faults = |flavor: &Name| -> Vec<(Name, Name)> {
            let pairs = group.resources.iter().map(|resource| (flavor.clone(), resource.clone()));
            let need = |resource: &str| asked.get(resource).unwrap_or(&0) * i128::from(counts[0]);
            let is_short = |pair: &(Name, Name)| need(pair.1.as_str()) > now.available(Node::Queue(queue), pair).max(0);
            if !cluster.accepts(pod_set, flavor) {
                return vec![(flavor.clone(), Name::default())];
            }
            let mut faults: Vec<_> = pairs.filter(is_short).collect();
            let gone = if faults.is_empty() { &nobody } else { &everyone };
            let lacks_nodes = cluster.has_nodes_for(&waiting.shape, counts, flavor, gone) == Some(false);
            faults.extend(lacks_nodes.then(|| (flavor.clone(), "nodes".into())));
            faults
        };
        let faults: Vec<_> = group.flavors.iter().map(|it| faults(&it.flavor)).collect();
        if faults.iter().all(|faults| !faults.is_empty()) {
            expected.extend(faults.concat());
        }
    }
    ensure(said == expected, || format!("its blockers are {expected:?}, not {said:?}"))
}

fn check_holders(replay: &Replay, waiting: &Waiting, answer: &Explanation) -> Result<(), String> {
    let (cluster, books) = (&replay.cluster, Books::without(&replay.cluster, &BTreeSet::new()));
    let root = |queue| books.path(queue).and_then(|path| path.last().copied());
    for blocker in answer.blockers.iter().filter(|it| it.quota.is_some() && !answer.can_never_run) {
        let (flavor, resource) = (blocker.flavor.as_deref().unwrap_or(""), blocker.resource.as_deref().unwrap_or(""));
        let held = |uid: &Uid| -> i128 {
            let charges = cluster.jobs[uid].holding().map(|holding| holding.charges.to_vec()).unwrap_or_default();
            charges.iter().filter(|it| it.flavor == flavor && it.resource == resource).map(|it| it.amount.units()).sum()
        };
        let in_tree =
            cluster.jobs.iter().filter(|(_, it)| root(&it.waiting.standing.queue) == root(&waiting.standing.queue));
        let amounts: Vec<i128> = in_tree.map(|(uid, _)| held(uid)).filter(|amount| *amount > 0).collect();
        let rows = || answer.holders.iter().filter(|row| row.flavor == flavor && row.resource == resource);
        let said = (rows().map(|row| row.workloads).sum(), rows().map(|row| units(resource, row.amount)).sum());
        let named = rows().filter_map(|row| Some((replay.workloads[&row.owner.as_ref()?.name].uid, row.amount)));
        let names_are_right = named.collect::<Vec<_>>().iter().all(|(uid, it)| held(uid) == units(resource, *it));
        let is_true = names_are_right && said == (amounts.len(), amounts.iter().sum::<i128>());
        ensure(is_true, || format!("{amounts:?} of {resource} are held, not {:?}", answer.holders))?;
    }
    Ok(())
}
