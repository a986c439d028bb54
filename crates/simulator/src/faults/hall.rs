//! The nodes of a run whose flavors have a topology, and what befalls them and their pods.

use kuota_engine::{Shared, Span};
use kuota_lifecycle::record::{Arrangement, Body, Job, Kind, LivePod, PodPhase};

use super::dice::Dice;
use super::world::{self, FLAVORS, GPU};
use crate::cluster::nodes::{self, RACK};
use crate::cluster::{Cluster, Key};

const TOPOLOGY: &str = "hall";
/// The first letter is the rack. Racks `a` and `b` are of the first flavor, and the others of the second.
const HOSTS: [&str; 9] = ["a1", "a2", "a3", "b1", "b2", "c1", "c2", "c3", "d1"];

pub(super) fn has_nodes(seed: u64) -> bool {
    seed % 4 == 3
}

/// Every run without nodes has elastic jobs, and one in four of the others.
pub(super) fn has_elastic_jobs(seed: u64) -> bool {
    !has_nodes(seed) || seed % 16 == 3
}

pub(super) fn topology_of(cluster: &Cluster) -> Option<&'static str> {
    cluster.record(Kind::Topology, TOPOLOGY).map(|_| TOPOLOGY)
}

pub(super) fn furnish(cluster: &mut Cluster, dice: &mut Dice) {
    _ = cluster.apply(TOPOLOGY, nodes::topology());
    FLAVORS.iter().for_each(|name| _ = cluster.apply(*name, world::flavor(name, Some(TOPOLOGY))));
    HOSTS.iter().for_each(|host| install(cluster, dice, host));
}

fn install(cluster: &mut Cluster, dice: &mut Dice, host: &str) {
    let allocatable = [("cpu", dice.one_of([1000, 2000, 2000, 3000])), (GPU, dice.number(0..=2).into())];
    _ = cluster.apply(host, Body::Node(nodes::node(host, FLAVORS[usize::from(host >= "c")], &allocatable)));
}

pub(super) fn arrangement(cluster: &Cluster, dice: &mut Dice) -> Option<Shared<Arrangement>> {
    topology_of(cluster)?;
    let spans = [Span::Required(RACK.into()), Span::Preferred(RACK.into()), Span::Unconstrained];
    nodes::arrangement(dice.maybe(80, |dice| dice.one_of(spans)))
}

/// In the calm nothing fails, and each pod takes its next step.
pub(super) fn act(cluster: &mut Cluster, dice: &mut Dice, calm: bool) {
    if topology_of(cluster).is_none() {
        return;
    }
    if !calm {
        trouble(cluster, dice);
    }
    for job in cluster.all::<Job>().map(|(meta, _)| Key::from(meta)).collect::<Vec<_>>() {
        while (calm || dice.percent(70)) && cluster.create_pod(&job) {}
    }
    let live = cluster.all::<LivePod>().filter(|(_, pod)| pod.post.is_some());
    for (key, phase) in live.map(|(meta, pod)| (Key::from(meta), pod.phase)).collect::<Vec<_>>() {
        match if calm { 0 } else { dice.number(0..=99) } {
            0..=39 => cluster.step_pod(&key),
            40..=42 => cluster.delete(Kind::Pod, key),
            43..=45 if phase == PodPhase::Running => {
                _ = cluster.edit(key, |pod: &mut LivePod| pod.phase = PodPhase::Failed)
            }
            _ => {}
        }
    }
}

fn trouble(cluster: &mut Cluster, dice: &mut Dice) {
    let (host, lodger) = (dice.one_of(HOSTS), format!("system/lodger-{}", dice.number(0..=3)));
    match dice.number(0..=29) {
        0 | 1 => cluster.delete(Kind::Node, host),
        2 | 3 => cluster.set_ready(host, false),
        4 => cluster.set_taint(host, Some(dice.one_of(["NoSchedule", "NoExecute"]))),
        5..=16 => install(cluster, dice, host),
        17..=19 => _ = cluster.apply(lodger.as_str(), nodes::lodger(host, dice.one_of([500, 1000]))),
        20..=22 => cluster.delete(Kind::Pod, lodger.as_str()),
        23 => cluster.touch(Kind::Node, host),
        _ => {}
    }
}
