//! Slices of elastic jobs.

use kuota_engine::Victims::{Any, LowerPriority, Never};
use kuota_engine::*;

use crate::build::*;
use crate::cluster::Cluster;

impl Cluster {
    /// The slice that would take a holder to these counts.
    pub fn resized(&self, uid: Uid, counts: &[u32]) -> Waiting {
        let held = |it: &PodSetAssignment| HeldPodSet {
            placed: None,
            name: it.name.clone(),
            count: it.count,
            charges: it.charges.clone(),
        };
        let predecessor =
            Predecessor { workload: uid, pod_sets: self.assignment(uid).pod_sets.iter().map(held).collect() };
        let Waiting { standing, shape } = self.jobs[&uid].waiting.clone();
        let mut shape = Shape { replaces: Some(Box::new(predecessor)), ..Shape::clone(&shape) };
        for (pod_set, &count) in shape.pod_sets.iter_mut().zip(counts) {
            (pod_set.count, pod_set.min_count) = (count, None);
        }
        Waiting { standing, shape: Shared::new(shape) }
    }
}

fn pods(priority: i32, count: u32) -> Waiting {
    workload("q", priority, vec![pod_set("main", count, &[("cpu", 1)])])
}

fn short(flavor: &str, [needed, free, capacity]: [i128; 3]) -> Blocker {
    let [needed, free, capacity] = [needed, free, capacity].map(Amount::request);
    blocked(flavor, Obstacle::Quota { resource: "cpu".into(), needed, free, capacity })
}

fn blocked(flavor: &str, obstacle: Obstacle) -> Blocker {
    Blocker::Flavor { pod_set: "main".into(), flavor: flavor.into(), obstacle }
}

#[test]
fn a_slice_needs_the_difference_and_both_together_are_charged_the_larger() {
    let mut cluster = Cluster::with(Policy::default(), [("q", queue(None, &[("pool", 8)]))]);
    let old = cluster.run(pods(0, 5));
    let grown = cluster.resized(old, &[8]);

    // Before the caller repeats the admission to it, too.
    let mut engine = cluster.engine.clone();
    engine.enqueue(Uid::new(99), grown.clone());
    engine.round(cluster.now, &mut Vec::new());
    assert_eq!(engine.usage("q"), [charge("pool", "cpu", 8)]);

    let new = cluster.run(grown);
    assert_eq!(cluster.assignment(new).pod_sets[0].charges, [charge("pool", "cpu", 8)]);
    assert_eq!(cluster.engine.usage("q"), [charge("pool", "cpu", 8)]);
    let other = cluster.run(pods(0, 1));
    cluster.remove(old);
    cluster.settle();
    assert_eq!(cluster.engine.usage("q"), [charge("pool", "cpu", 8)]);
    assert!(!cluster.is_running(other));
}

#[test]
fn a_slice_waits_for_its_own_flavor_while_another_has_room() {
    let mut cluster = Cluster::with(Policy::default(), [("q", queue(None, &[("spot", 6), ("spare", 99)]))]);
    let [old, other] = [4, 1].map(|count| cluster.run(pods(0, count)));
    let new = cluster.run(cluster.resized(old, &[6]));
    assert_eq!(cluster.blockers(new), [short("spot", [2, 1, 6]), blocked("spare", Obstacle::RunsOn("spot".into()))]);
    cluster.remove(other);
    cluster.settle();
    assert_eq!(cluster.flavor(new), "spot");
}

#[test]
fn a_slice_whose_flavor_has_left_the_queue_is_told_so() {
    let mut cluster = Cluster::with(Policy::default(), [("q", queue(None, &[("spot", 6), ("spare", 99)]))]);
    let old = cluster.run(pods(0, 4));
    cluster.set_queue("q", queue(None, &[("spare", 99)]), true);
    let new = cluster.run(cluster.resized(old, &[5]));
    assert_eq!(cluster.blockers(new), [blocked("spare", Obstacle::RunsOn("spot".into()))]);
}

#[test]
fn a_slice_preempts_for_the_difference_and_never_its_predecessor() {
    let mut cluster =
        Cluster::with(Policy::default(), [("q", preempting(LowerPriority, Never, queue(None, &[("pool", 8)])))]);
    let [_, second, old] = [2, 2, 4].map(|count| cluster.run(pods(0, count)));
    let mut grown = cluster.resized(old, &[6]);
    grown.standing.priority = 5;
    let new = cluster.run(grown);
    assert_eq!(cluster.evicted(), [second]);
    cluster.settle_with_releases(|evicted| evicted[0]);
    assert!(cluster.is_running(old) && cluster.is_running(new));
}

#[test]
fn a_slice_reclaims_while_the_whole_job_stays_within_nominal_quota() {
    for (count, reclaims) in [(6, true), (7, false)] {
        let own = preempting(Never, Any, queue(Some("all"), &[("pool", 6)]));
        let mut cluster = Cluster::with(Policy::default(), [("q", own), ("b", queue(Some("all"), &[("pool", 2)]))]);
        let (old, borrower) = (cluster.run(pods(0, 4)), cluster.run(job("b", 0, 4)));
        cluster.run(cluster.resized(old, &[count]));
        assert_eq!(cluster.evicted(), Vec::from_iter(reclaims.then_some(borrower)), "at {count}");
    }
}

#[test]
fn what_one_pod_set_gives_up_goes_to_another_in_either_order() {
    for (counts, fits) in [([1, 7], true), ([7, 1], true), ([7, 2], false), ([2, 7], false), ([1, 1], true)] {
        let mut cluster = Cluster::with(Policy::default(), [("q", queue(None, &[("pool", 8)]))]);
        let old = cluster.run(workload("q", 0, ["a", "b"].map(|name| pod_set(name, 4, &[("cpu", 1)])).to_vec()));
        let new = cluster.run(cluster.resized(old, &counts));
        assert_eq!(cluster.is_running(new), fits, "at {counts:?}");
        assert_eq!(cluster.engine.usage("q"), [charge("pool", "cpu", 8)]);
    }
}

#[test]
fn a_slice_can_never_fit_if_the_whole_job_is_above_its_flavors_capacity() {
    let mut cluster = Cluster::with(Policy::default(), [("q", queue(None, &[("spot", 6), ("spare", 99)]))]);
    cluster.set_namespace("team", Labels::default());
    let old = cluster.run(pods(0, 4));
    let [six, seven] = [6, 7].map(|count| cluster.resized(old, &[count]));
    assert_eq!(cluster.engine.lasting_refusal(&six), None);
    assert_eq!(cluster.engine.lasting_refusal(&seven).expect("a refusal").blockers[0], short("spot", [7, 6, 6]));
}
