//! What waiting workloads are told, and when.

use kuota_engine::Victims::{LowerPriority, Never};
use kuota_engine::*;

use crate::build::*;
use crate::cluster::Cluster;

fn alone(cpu: i128) -> Cluster {
    Cluster::with(Policy::default(), [("q", queue(None, &[("pool", cpu)]))])
}

fn blocked(pod_set: &str, flavor: &str, obstacle: Obstacle) -> Blocker {
    Blocker::Flavor { pod_set: pod_set.into(), flavor: flavor.into(), obstacle }
}

fn short(resource: &str, [needed, free, capacity]: [i128; 3]) -> Obstacle {
    let [needed, free, capacity] = [needed, free, capacity].map(Amount::request);
    Obstacle::Quota { resource: resource.into(), needed, free, capacity }
}

fn told(decisions: &[Decision]) -> Vec<Uid> {
    let waits =
        decisions.iter().filter_map(|it| if let Decision::Wait { workload, .. } = it { Some(*workload) } else { None });
    waits.collect()
}

#[test]
fn a_refusal_lists_every_pod_set_flavor_and_resource() {
    let quotas = [quota("cpu", 4), quota("memory", 8)];
    let groups = vec![
        group(&[("plain", &quotas), ("tainted", &quotas), ("elsewhere", &quotas)]),
        group(&[("card", &[quota("gpu", 1)])]),
    ];
    let mut cluster =
        Cluster::with(Policy::default(), [("q", QueueSpec { resource_groups: groups, ..queue(None, &[]) })]);
    let taint = Taint { key: "spot".into(), value: "yes".into(), effect: "NoSchedule".into() };
    cluster.set_flavor("tainted", FlavorSpec { taints: vec![taint.clone()], ..FlavorSpec::default() });
    cluster.set_flavor("elsewhere", FlavorSpec { node_labels: labels(&[("zone", "b")]), ..FlavorSpec::default() });
    cluster.run(job("q", 0, 1));

    let mut workers = pod_set("workers", 2, &[("cpu", 2), ("memory", 5), ("gpu", 1)]);
    workers.constraints.node_selector = labels(&[("zone", "a")]);
    let pod_sets = vec![pod_set("logger", 1, &[("disk", 1)]), pod_set("leader", 1, &[("cpu", 1)]), workers];
    let uid = cluster.run(workload("q", 0, pod_sets));
    let expected = [
        Blocker::Uncovered { pod_set: "logger".into(), resource: "disk".into() },
        blocked("workers", "plain", short("cpu", [5, 3, 4])),
        blocked("workers", "plain", short("memory", [10, 8, 8])),
        blocked("workers", "tainted", Obstacle::Taint(taint)),
        blocked("workers", "elsewhere", Obstacle::NodeLabels),
        blocked("workers", "card", short("gpu", [2, 1, 1])),
    ];
    assert_eq!(cluster.blockers(uid), expected);
}

#[test]
fn everyone_is_told_once_and_only_the_first_hears_new_numbers() {
    let mut cluster = alone(10);
    let running = [cluster.run(job("q", 0, 1)), cluster.run(job("q", 0, 9))];
    let line: Vec<Uid> = (0..1500).map(|place| cluster.submit(job("q", 0, 5 + place % 3))).collect();
    assert_eq!(told(&cluster.settle()), line);

    cluster.remove(running[0]);
    assert_eq!(told(&cluster.settle()), [line[0]]);
    assert_eq!(cluster.blockers(line[0]), [blocked("main", "pool", short("cpu", [5, 1, 10]))]);

    // Those that ask for 7 can now never fit, which is another kind of refusal.
    cluster.set_queue("q", queue(None, &[("pool", 6)]), true);
    assert_eq!(told(&cluster.settle()).len(), 1 + 500);
}

#[test]
fn a_workload_is_told_again_after_it_was_out_of_line_or_its_queue_inactive() {
    let mut cluster = alone(1);
    let uid = cluster.run(job("q", 0, 2));
    let waiting = cluster.remove(uid).unwrap().waiting;
    cluster.enqueue(uid, waiting);
    assert_eq!(told(&cluster.settle()), [uid]);

    let second = cluster.run(job("q", 0, 2));
    cluster.set_queue("q", queue(None, &[("pool", 1)]), false);
    let third = cluster.submit(job("q", 0, 2));
    assert_eq!(cluster.settle(), []);
    cluster.set_queue("q", queue(None, &[("pool", 1)]), true);
    assert_eq!(told(&cluster.settle()), [uid, second, third]);
}

#[test]
fn a_refusal_between_rounds_is_not_told() {
    let queues = ["a", "b"].map(|name| (name, queue(Some("all"), &[("first", 1), ("second", 1)])));
    let mut cluster = Cluster::with(Policy::default(), queues);
    let both = [cluster.submit(job("a", 0, 2)), cluster.submit(job("b", 0, 2))];
    assert_eq!(told(&cluster.settle()), []);
    assert_eq!(both.map(|uid| cluster.flavor(uid)), ["first", "second"]);
}

#[test]
fn a_strict_head_holds_up_its_line_and_its_unused_quota() {
    let strict = QueueSpec { strategy: QueueingStrategy::StrictFifo, ..queue(Some("all"), &[("pool", 4)]) };
    let mut cluster =
        Cluster::with(Policy::default(), [("strict", strict), ("guest", queue(Some("all"), &[("pool", 0)]))]);
    cluster.run(job("guest", 0, 2));
    let [head, next, guest] = [job("strict", 0, 4), job("strict", 0, 1), job("guest", 0, 1)].map(|it| cluster.run(it));
    assert_eq!(cluster.blockers(head), [blocked("main", "pool", short("cpu", [4, 2, 4]))]);
    assert_eq!(cluster.blockers(next), [Blocker::BehindEarlierWorkload]);
    assert_eq!(cluster.blockers(guest), [Blocker::QuotaClaimedByAnother]);

    cluster.remove(head);
    cluster.settle();
    assert!(cluster.is_running(next) && cluster.is_running(guest));
}

#[test]
fn a_preemptor_is_told_that_it_awaits_its_victims() {
    let mut cluster =
        Cluster::with(Policy::default(), [("q", preempting(LowerPriority, Never, queue(None, &[("pool", 4)])))]);
    let victims = [cluster.run(job("q", 0, 2)), cluster.run(job("q", 1, 2))];
    let preemptor = cluster.run(job("q", 9, 4));
    assert_eq!(cluster.blockers(preemptor), [Blocker::AwaitingVictims { count: 2 }]);
    cluster.release(victims[0]);
    cluster.settle();
    assert_eq!(cluster.blockers(preemptor), [Blocker::AwaitingVictims { count: 1 }]);
    assert_eq!(cluster.blockers(victims[0]), [Blocker::BehindEarlierWorkload]);
    cluster.release(victims[1]);
    cluster.settle();
    assert_eq!(cluster.blockers(victims[0]), [blocked("main", "pool", short("cpu", [2, 0, 4]))]);
}

#[test]
fn a_namespace_that_is_not_selected_holds_up_nobody() {
    let members = Requirement { key: "tier".into(), operator: Operator::NotIn, values: vec!["free".into()] };
    let selector = Some(Selector(vec![members]));
    let strategy = QueueingStrategy::StrictFifo;
    let spec = QueueSpec { namespace_selector: selector, strategy, ..queue(None, &[("pool", 2)]) };
    let mut cluster = Cluster::with(Policy::default(), [("q", spec)]);
    cluster.set_namespace("team", Labels::new());
    let mut foreign = job("q", 9, 1);
    foreign.standing.namespace = "unknown".into();
    let [foreign, member] = [cluster.run(foreign), cluster.run(job("q", 0, 1))];
    assert_eq!(cluster.blockers(foreign), [Blocker::NamespaceNotSelected]);
    assert!(cluster.is_running(member));
    cluster.set_namespace("unknown", labels(&[("tier", "paid")]));
    cluster.settle();
    assert!(cluster.is_running(foreign));
}

#[test]
fn a_defect_and_a_cycle_are_named() {
    let mut cluster = Cluster::with(Policy::default(), [("q", queue(Some("x"), &[("pool", 4)]))]);
    let mut waiting = job("q", 0, 1);
    waiting.shape = Shared::new(Shape { defect: Some("above its limit".into()), ..Shape::clone(&waiting.shape) });
    let defective = cluster.run(waiting);
    assert_eq!(cluster.blockers(defective), [Blocker::Defect("above its limit".into())]);

    cluster.set_cohort("x", CohortSpec { parent: Some("y".into()), ..CohortSpec::default() });
    cluster.set_cohort("y", CohortSpec { parent: Some("x".into()), ..CohortSpec::default() });
    let uid = cluster.run(job("q", 0, 1));
    assert_eq!(cluster.blockers(uid), [Blocker::CohortCycle]);
    cluster.remove_cohort("y");
    cluster.settle();
    assert!(cluster.is_running(uid));
}

#[test]
fn paused_admissions_go_one_at_a_time_and_trees_take_turns() {
    let mut cluster = Cluster::with(Policy::default(), ["a", "b"].map(|name| (name, queue(None, &[("pool", 2)]))));
    cluster.engine.set_admissions(Admissions::Paused);
    let [a1, a2, b1, huge] = [job("a", 0, 1), job("a", 0, 1), job("b", 0, 1), job("b", 0, 3)].map(|it| cluster.run(it));
    for uid in [a1, a2, b1] {
        assert_eq!(cluster.blockers(uid), [Blocker::AdmissionsPaused]);
    }
    assert_eq!(cluster.blockers(huge), [blocked("main", "pool", short("cpu", [3, 2, 2]))]);
    for next in [a1, b1, a2] {
        cluster.engine.set_admissions(Admissions::One);
        let decisions = cluster.settle();
        let admitted = decisions.iter().filter(|it| matches!(it, Decision::Reserve { .. })).count();
        assert_eq!((admitted, cluster.is_running(next)), (1, true));
    }
}

#[test]
fn huge_amounts_wait_and_never_wrap() {
    let mut cluster =
        Cluster::with(fair_sharing(), ["a", "b"].map(|name| (name, queue(Some("all"), &[("pool", i128::MAX)]))));
    let huge = |count, each| {
        workload("a", 0, (0..18).map(|at| pod_set(&format!("set{at}"), count, &[("cpu", each)])).collect())
    };
    for waiting in [huge(u32::MAX, i128::MAX), huge(1, i128::MAX), huge(2_000_000_000, 1 << 60)] {
        let uid = cluster.submit(waiting);
        let mut decisions = Vec::new();
        while !cluster.engine.is_at_rest() {
            cluster.engine.round(cluster.now, &mut decisions);
        }
        let [Decision::Wait { workload, refusal }] = &decisions[..] else { panic!("{decisions:?}") };
        assert_eq!((*workload, refusal.blockers.len()), (uid, 18));
    }
    let beyond_64_bits = cluster.run(job("b", 0, 1 << 70));
    assert_eq!(cluster.assignment(beyond_64_bits).pod_sets[0].charges, [charge("pool", "cpu", 1 << 70)]);

    let charges = Shared::new(vec![charge("pool", "cpu", i128::MAX); 18]);
    let holding = Holding {
        run: Run::default(),
        standing: job("a", 0, 0).standing,
        charges,
        occupancies: Vec::new(),
        reserved_at: cluster.now,
        evicted: false,
    };
    cluster.engine.hold(Uid::new(99), holding);
    assert!(cluster.engine.weighted_share_of_queue("a") > 1000);
    cluster.engine.remove(Uid::new(99));
    assert_eq!(cluster.engine.usage("a"), []);
}
