//! What must hold of nodes and gates, worked out afresh from stored objects. It shares no code with the engine.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{HOSTNAME, Name, Span, Uid};
use kuota_lifecycle::record::{
    Admission, ConditionType, Kind, LivePod, Meta, Node, PodPhase, PodSetAdmission, Post, Record, Version, Workload,
    nanos_per_step,
};
use kuota_lifecycle::{Action, Outcome, Request};

use super::replica::Replica;
use super::{Verdict, hall, require, slices, trace};
use crate::cluster::nodes::RACK;
use crate::cluster::{Cluster, Typed, is_gated};

/// Pods by host.
type Spread<'a> = BTreeMap<&'a Name, u32>;

#[derive(Default)]
pub(super) struct Room {
    /// Placements with an unknown outcome. Sending one again is no new decision.
    in_doubt: BTreeSet<(Uid, Version)>,
}

/// What is left of each node, by host and resource.
struct Floor<'a>(BTreeMap<(&'a Name, &'a Name), i128>);

impl<'a> Floor<'a> {
    /// Without any placement.
    fn new(records: impl Iterator<Item = &'a Record>) -> Self {
        let mut left = BTreeMap::new();
        for record in records {
            for (resource, amount) in Node::of(record).iter().flat_map(|node| node.spec.allocatable.iter()) {
                *left.entry((&record.meta.name, resource)).or_default() += amount.units();
            }
            let lodger =
                LivePod::of(record).filter(|pod| pod.post.is_none()).and_then(|pod| pod.node.as_ref().zip(Some(pod)));
            for (host, (resource, amount)) in
                lodger.iter().flat_map(|(host, pod)| pod.requests.iter().map(|it| (*host, it)))
            {
                *left.entry((host, resource)).or_default() -= amount.units();
            }
        }
        Self(left)
    }

    fn book(&mut self, workload: &'a Workload, spread: Spread<'a>) {
        for (host, pods) in spread {
            for (resource, each) in requests(workload) {
                *self.0.entry((host, resource)).or_default() -= each * i128::from(pods);
            }
        }
    }

    /// Negative if the host is over-committed in something that the workload asks for.
    fn pods_that_fit(&self, workload: &Workload, host: &Name) -> i128 {
        let fitting =
            requests(workload).map(|(resource, each)| self.0.get(&(host, resource)).unwrap_or(&0).div_euclid(each));
        fitting.min().unwrap_or(0)
    }
}

/// A run's workloads have one pod set of one container.
fn requests(workload: &Workload) -> impl Iterator<Item = (&Name, i128)> {
    let requests = &workload.pod_sets[0].pod.containers[0].requirements.requests;
    requests.iter().map(|(resource, nanos)| (resource, nanos / nanos_per_step(resource)))
}

fn spread_of(admission: &Admission) -> Spread<'_> {
    let domains = admission.pod_sets.iter().flat_map(|set| &set.placement).flat_map(|placement| &placement.domains);
    domains.map(|domain| (&domain.values[0], domain.pods)).collect()
}

fn stored_spread(workload: &Workload) -> Spread<'_> {
    let admission = workload.status.reservation().filter(|_| !workload.status.is(ConditionType::Finished));
    admission.map(|admission| spread_of(admission)).unwrap_or_default()
}

fn landable_spread<'a>(request: &'a Request, cluster: &Cluster) -> Option<Spread<'a>> {
    let Action::SetWorkloadStatus { stored, wanted } = &request.action else { return None };
    let admission =
        wanted.reservation().filter(|it| stored.reservation() != Some(it) && cluster.is_current(&request.target));
    admission.map(|admission| spread_of(admission))
}

fn is_sound(node: &Node) -> bool {
    node.spec.usable && node.spec.taints.is_empty()
}

/// The namespace and the name by which its pods know a Workload. The slices of a job share both.
type Crew<'a> = (&'a Name, &'a Name);

fn crew<'a>(meta: &'a Meta, workload: &'a Workload) -> Crew<'a> {
    (&meta.namespace, workload.slice.as_ref().map_or(&meta.name, |slice| &slice.first))
}

fn members<'a>(cluster: &'a Cluster, crew: Crew<'a>) -> impl Iterator<Item = (&'a Meta, &'a LivePod, &'a Post)> {
    let live = cluster.all::<LivePod>().filter(move |(meta, pod)| meta.namespace == *crew.0 && !pod.has_ended());
    live.filter_map(move |(meta, pod)| Some((meta, pod, pod.post.as_deref().filter(|post| post.crew == *crew.1)?)))
}

/// Two placements of the same pods take the more of the two on each host.
fn overlay<'a>(most: &mut Spread<'a>, other: Spread<'a>) {
    for (host, pods) in other {
        most.entry(host).and_modify(|own| *own = pods.max(*own)).or_insert(pods);
    }
}

impl Room {
    pub fn leader_changed(&mut self) {
        self.in_doubt.clear();
    }

    pub fn resolved(&mut self, request: &Request, outcome: &Outcome) {
        let revises = matches!(&request.action, Action::SetWorkloadStatus { stored, wanted } if stored.admission != wanted.admission);
        if revises && *outcome == Outcome::Unknown {
            self.in_doubt.insert((request.target.uid, request.target.version));
        }
    }

    /// `given_up` are the workloads whose reservation no longer counts.
    pub fn sent(
        &self,
        request: &Request,
        leader: &Replica,
        cluster: &Cluster,
        unlanded: &[&Request],
        given_up: &BTreeSet<Uid>,
    ) -> Verdict {
        check_ungating(request, leader, cluster, unlanded)?;
        let target = &request.target;
        let wanted =
            landable_spread(request, cluster).filter(|_| !self.in_doubt.contains(&(target.uid, target.version)));
        let Some((wanted, (meta, own))) = wanted.filter(|it| !it.is_empty()).zip(cluster.get::<Workload>(target))
        else {
            return Ok(());
        };
        // The nodes that count are those that the leader has been told of.
        let mut floor = Floor::new(leader.seen(Kind::Node).chain(leader.seen(Kind::Pod)).map(AsRef::as_ref));
        let mut crews = BTreeMap::<Crew<'_>, (&Workload, Spread<'_>)>::new();
        let stored = cluster.all::<Workload>().chain(slices::unmissed(own, leader, cluster));
        for (meta, other) in stored.filter(|(meta, _)| meta.uid == target.uid || !given_up.contains(&meta.uid)) {
            let writes = unlanded.iter().filter(|it| it.target.uid == meta.uid && meta.uid != target.uid);
            let spreads = writes.filter_map(|it| landable_spread(it, cluster)).chain([stored_spread(other)]);
            for spread in spreads.filter(|spread| !spread.is_empty()) {
                overlay(&mut crews.entry(crew(meta, other)).or_insert((other, Spread::new())).1, spread);
            }
        }
        let before = crews.remove(&crew(meta, own)).map(|(_, spread)| spread).unwrap_or_default();
        crews.into_values().for_each(|(other, most)| floor.book(other, most));
        for (host, pods) in wanted.into_iter().filter(|(host, pods)| before.get(host) < Some(pods)) {
            let is_usable =
                leader.seen(Kind::Node).any(|it| it.meta.name == *host && Node::of(it).is_some_and(is_sound));
            let room = if is_usable { floor.pods_that_fit(own, host) } else { 0 };
            require!(
                i128::from(pods) <= room,
                WithinNodes,
                "{} puts {pods} on {host}, which has room for {room}",
                trace::request(request)
            );
        }
        Ok(())
    }
}

fn check_ungating(request: &Request, leader: &Replica, cluster: &Cluster, unlanded: &[&Request]) -> Verdict {
    let destination = |request: &Request| match &request.action {
        Action::UngatePod { node_selector, .. } if cluster.is_current(&request.target) => {
            node_selector.get(HOSTNAME).cloned()
        }
        _ => None,
    };
    let Some(host) = destination(request) else { return Ok(()) };
    let Some(post) = cluster.get::<LivePod>(&request.target).and_then(|(_, pod)| pod.post.as_ref()) else {
        return Ok(());
    };
    let own = (&request.target.namespace, &post.crew);
    let stored = cluster.all::<Workload>().filter(|(meta, workload)| crew(meta, workload) == own);
    let seen =
        leader.seen(Kind::Workload).filter(|it| Workload::of(it).is_some_and(|body| crew(&it.meta, body) == own));
    let (stored, seen) = (Vec::from_iter(stored), Vec::from_iter(seen.map(|record| &record.meta)));
    // The placement that the leader goes by is known only once its watch has caught up.
    if stored.is_empty() || stored.len() != seen.len() || stored.iter().any(|(meta, _)| !seen.contains(meta)) {
        return Ok(());
    }
    let is_bound_for_host = |(pod, _, post): &(&Meta, &LivePod, &Post)| {
        let may_be_sent = unlanded.iter().any(|it| it.target.uid == pod.uid && destination(it).as_ref() == Some(&host));
        pod.uid == request.target.uid || may_be_sent || post.node_selector.get(HOSTNAME) == Some(&host)
    };
    let pods = members(cluster, own).filter(is_bound_for_host).count();
    let most = stored.iter().filter_map(|(_, workload)| stored_spread(workload).get(&host).copied()).max();
    require!(
        pods <= most.unwrap_or(0) as usize,
        WithinPlacement,
        "{} makes {pods} on {host}, not {most:?}",
        trace::request(request)
    );
    Ok(())
}

/// Whether the sound nodes of a flavor have room for so many of a waiting workload's pods. Without nodes, they do.
pub(super) fn has_room(cluster: &Cluster, workload: &Workload, flavor: &Name, pods: i128) -> bool {
    if hall::topology_of(cluster).is_none() || pods <= 0 {
        return true;
    }
    let mut floor = Floor::new(cluster.records(Kind::Node).chain(cluster.records(Kind::Pod)).map(AsRef::as_ref));
    cluster.all::<Workload>().for_each(|(_, other)| floor.book(other, stored_spread(other)));
    let set = &workload.pod_sets[0];
    let updates = workload.status.checks.iter().filter_map(|check| check.pod_set_updates.as_ref()?.split_once('='));
    let own = set.pod.constraints.node_selector.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let selector: BTreeMap<_, _> = own.chain(updates.filter(|_| workload.status.reservation().is_some())).collect();
    let request = set.arrangement.as_ref().and_then(|it| it.request.as_ref());
    let needs_one_rack = request.is_some_and(|request| matches!(request.span, Span::Required(_)));
    let mut rooms = BTreeMap::<_, i128>::new();
    for (meta, node) in
        cluster.all::<Node>().filter(|(_, node)| is_sound(node) && node.spec.label("pool") == Some(flavor))
    {
        if selector.iter().all(|(key, value)| node.spec.label(key).is_some_and(|label| label == value)) {
            *rooms.entry(node.spec.label(RACK).filter(|_| needs_one_rack)).or_default() +=
                floor.pods_that_fit(workload, &meta.name).max(0);
        }
    }
    rooms.into_values().any(|room| room >= pods)
}

pub(super) fn placed_pods(workload: &Workload) -> i128 {
    stored_spread(workload).into_values().map(i128::from).sum()
}

/// A workload that asks for nothing gets no flavor, and so no nodes.
pub(super) fn is_unplaceable(cluster: &Cluster, workload: &Workload) -> bool {
    hall::topology_of(cluster).is_some() && requests(workload).next().is_none()
}

/// Whether it holds quota for a second pass that can find no room.
pub(super) fn lacks_nodes(cluster: &Cluster, workload: &Workload) -> bool {
    let mut sets = workload.status.admission.iter().flat_map(|admission| &admission.pod_sets);
    let pods = |set: &PodSetAdmission| i128::from(set.count.unwrap_or(0)) - placed_pods(workload);
    sets.any(|set| set.awaits_placement() && !has_room(cluster, workload, &set.flavors[0].1, pods(set)))
}

/// No workload counts on a failed node, and no pod waits while a sound node has a place for it.
pub(super) fn check_rest(cluster: &Cluster) -> Verdict {
    let is_sound_host = |host: &Name| cluster.get::<Node>(host).is_some_and(|(_, node)| is_sound(node));
    for (meta, workload) in cluster.all::<Workload>() {
        let name = || format!("Workload {}/{} {}", meta.namespace, meta.name, trace::workload(workload));
        let mut places = stored_spread(workload);
        let is_marked = workload.status.unhealthy_nodes.is_some() && !workload.status.is(ConditionType::Finished);
        require!(!is_marked, NothingLeftUndone, "{} still lists an unhealthy node", name());
        if places.is_empty() {
            continue;
        }
        let pods = || members(cluster, crew(meta, workload));
        for host in places.keys().filter(|host| !is_sound_host(host)) {
            let is_in_use = pods().any(|(_, pod, _)| pod.node.as_ref() == Some(host));
            require!(is_in_use, NothingLeftUndone, "{} still counts on {host}", name());
        }
        for (pod, body, post) in pods() {
            let Some(host) = post.node_selector.get(HOSTNAME) else { continue };
            places.entry(host).and_modify(|left| *left = left.saturating_sub(1));
            let is_stranded = body.phase == PodPhase::Pending && !is_sound_host(host);
            require!(!is_stranded, NoPodIsStuck, "pod {} of {} waits for {host}", pod.name, name());
        }
        let free = places.iter().find(|(host, left)| **left > 0 && is_sound_host(host));
        let gated = pods().find(|(_, pod, post)| !post.gates.is_empty() && !is_gated(pod)).map(|(pod, ..)| &pod.name);
        require!(free.zip(gated).is_none(), NoPodIsStuck, "pod {gated:?} of {} could go to {free:?}", name());
    }
    Ok(())
}
