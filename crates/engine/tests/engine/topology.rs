//! Placement on nodes, where the recorded traces do not reach.

use kuota_engine::Victims::{LowerPriority, Never};
use kuota_engine::*;

use crate::build::*;
use crate::cluster::Cluster;

fn racks(queues: Vec<(&'static str, QueueSpec)>, nodes: &[(&str, i128)]) -> Cluster {
    let mut cluster = Cluster::with(Policy::default(), queues);
    cluster.set_topology("dc", LEVELS.map(Name::from).into());
    cluster.set_flavor("pool", FlavorSpec { topology: Some("dc".into()), ..FlavorSpec::default() });
    nodes.iter().for_each(|&(name, cpu)| cluster.set_node(name, node(name, cpu)));
    cluster.set_namespace("team", Labels::new());
    cluster
}

fn one_queue(nodes: &[(&str, i128)]) -> Cluster {
    racks(vec![("q", preempting(LowerPriority, Never, queue(None, &[("pool", 100)])))], nodes)
}

fn gang(count: u32, span: Span, slices: &[(&str, u32)]) -> PodSetShape {
    let slices = slices.iter().map(|&(level, size)| Slicing { level: level.into(), size }).collect();
    PodSetShape { topology: Some(TopologyRequest { span, slices }), ..pod_set("main", count, &[("cpu", 1)]) }
}

fn in_a_rack(queue: &str, priority: i32, count: u32) -> Waiting {
    workload(queue, priority, vec![gang(count, Span::Required("rack".into()), &[])])
}

/// For what the checker does not know.
fn unchecked_decisions(cluster: &mut Cluster) -> Vec<Decision> {
    let mut decisions = Vec::new();
    while !cluster.engine.is_at_rest() {
        cluster.engine.round(cluster.now, &mut decisions);
    }
    decisions
}

fn obstacles(cluster: &Cluster, uid: Uid) -> Vec<&Obstacle> {
    let blockers = cluster.blockers(uid).iter();
    blockers.filter_map(|it| if let Blocker::Flavor { obstacle, .. } = it { Some(obstacle) } else { None }).collect()
}

fn shortage(cluster: &Cluster, uid: Uid) -> &Shortage {
    match obstacles(cluster, uid)[..] {
        [Obstacle::Room(shortage)] => shortage,
        ref other => panic!("{uid} is told {other:?}"),
    }
}

#[test]
fn a_refusal_names_the_roomiest_domain_and_the_nodes_left_out() {
    let mut cluster = one_queue(&[("b1r1h1", 4), ("b1r1h2", 4), ("b1r2h1", 4), ("b1r2h2", 4), ("b1r3h1", 6)]);
    let taints = Shared::new(vec![Taint { key: "broken".into(), value: "".into(), effect: "NoSchedule".into() }]);
    let (mut tainted, mut cordoned) = (node("b1r3h2", 8), node("b1r3h3", 8));
    (tainted.taints, cordoned.usable) = (taints, false);
    cluster.set_node("b1r3h2", tainted);
    cluster.set_node("b1r3h3", cordoned);
    cluster.set_node("stray", NodeSpec::new(labels(&[("block", "b1"), (HOSTNAME, "stray")]), vec![], vec![], true));
    cluster.run(in_a_rack("q", 0, 7));
    cluster.run(in_a_rack("q", 0, 7));
    let waiting = cluster.run(in_a_rack("q", 0, 8));
    let first_unlabelled = Some(("stray".into(), "rack".into()));
    let nodes = NodeCensus { all: 8, unlabelled: 1, first_unlabelled, unusable: 1, tainted: 1, unselected: 0 };
    let (level, roomiest) = (Some("rack".into()), Some("b1r3".into()));
    let expected = Shortage { level, needed: 8, room: 6, roomiest, capacity: 8, nodes, ..Shortage::default() };
    assert_eq!(*shortage(&cluster, waiting), expected);
}

#[test]
fn a_resource_that_no_node_has_is_named() {
    let mut cluster = one_queue(&[("b1r1h1", 4)]);
    let on_node = Some(vec![("cpu".into(), Amount::request(1)), ("nic".into(), Amount::request(1))]);
    let waiting = cluster.submit(workload("q", 0, vec![PodSetShape { on_node, ..pod_set("main", 1, &[("cpu", 1)]) }]));
    cluster.settle();
    assert_eq!(shortage(&cluster, waiting).lacking, Some("nic".into()));
}

#[test]
fn contradictory_requests_are_refused_by_name() {
    let rack = || Span::Required("rack".into());
    let inverted = |outer: &str, inner: &str| Mismatch::Inverted { outer: outer.into(), inner: inner.into() };
    let cases = [
        (gang(4, Span::Preferred("zone".into()), &[]), Mismatch::UnknownLevel("zone".into())),
        (gang(4, Span::Unstated, &[]), Mismatch::NoLevel),
        (gang(4, rack(), &[(HOSTNAME, 0)]), Mismatch::EmptySlices(HOSTNAME.into())),
        (gang(4, rack(), &[("block", 2)]), inverted("rack", "block")),
        (gang(4, Span::Unstated, &[("rack", 4), ("rack", 2)]), inverted("rack", "rack")),
        (gang(4, rack(), &[("rack", 4), (HOSTNAME, 3)]), Mismatch::Indivisible { outer: 4, inner: 3 }),
    ];
    for (set, mismatch) in cases {
        let mut cluster = one_queue(&[("b1r1h1", 8)]);
        let waiting = cluster.run(workload("q", 0, vec![set]));
        assert_eq!(obstacles(&cluster, waiting), [&Obstacle::Topology(mismatch)]);
    }
}

#[test]
fn a_queue_of_mixed_flavors_places_only_those_that_ask() {
    let mut cluster = racks(vec![("q", queue(None, &[("plain", 1), ("pool", 2)]))], &[("b1r1h1", 8)]);
    let [placed, plain, waiting] = [in_a_rack("q", 0, 1), job("q", 0, 1), job("q", 0, 1)].map(|it| cluster.submit(it));
    let decisions = unchecked_decisions(&mut cluster);
    let [
        Decision::Reserve { workload: a, assignment: first, .. },
        Decision::Reserve { workload: b, assignment: second, .. },
        Decision::Wait { workload: c, refusal },
    ] = &decisions[..]
    else {
        panic!("{decisions:?}")
    };
    assert_eq!([*a, *b, *c], [placed, plain, waiting]);
    assert_eq!(first.pod_sets[0].siting.occupancy().map(|it| it.flavor.as_str()), Some("pool"));
    assert_eq!(second.pod_sets[0].siting, Siting::Anywhere);
    let not_asked = Obstacle::Topology(Mismatch::NotAskedFor);
    assert!(matches!(refusal.blockers.last(), Some(Blocker::Flavor { obstacle, .. }) if *obstacle == not_asked));
}

#[test]
fn a_last_slice_that_is_short_of_pods_is_placed_too() {
    let mut cluster = one_queue(&[("b1r1h1", 2), ("b1r1h2", 2), ("b1r1h3", 2)]);
    let running = cluster.run(workload("q", 0, vec![gang(5, Span::Required("rack".into()), &[(HOSTNAME, 2)])]));
    assert_eq!(cluster.domains(running), [[("b1r1h1", 2), ("b1r1h2", 2), ("b1r1h3", 1)]]);
}

#[test]
fn a_leader_that_asks_for_nothing_goes_with_its_workers() {
    let mut cluster = one_queue(&[("b1r1h1", 2), ("b1r2h1", 4)]);
    let workers = PodSetShape { group: Some("g".into()), ..gang(4, Span::Required("rack".into()), &[]) };
    let leader = PodSetShape { name: "leader".into(), count: 1, requests: Vec::new(), ..workers.clone() };
    let running = cluster.run(workload("q", 0, vec![leader, workers]));
    assert_eq!(cluster.domains(running), [[("b1r2h1", 1)], [("b1r2h1", 4)]]);
    assert_eq!(cluster.assignment(running).pod_sets[0].charges, [charge("pool", "cpu", 0)]);
}

#[test]
fn other_pods_wake_a_line_at_most_once_a_second() {
    let mut cluster = one_queue(&[("b1r1h1", 4)]);
    let take = |cluster: &mut Cluster, cpu| {
        cluster.set_other_pods("b1r1h1", vec![("cpu".into(), Amount::request(cpu))]);
        cluster.settle();
    };
    take(&mut cluster, 4);
    let [first, second] = [1, 2].map(|count| cluster.run(in_a_rack("q", 0, count)));
    take(&mut cluster, 3);
    assert!(cluster.is_running(first));
    take(&mut cluster, 0);
    assert!(!cluster.is_running(second));
    assert_eq!(cluster.engine.next_alarm().map(|at| at.since(cluster.now).as_secs()), Some(1));
    cluster.settle_for_good();
    assert!(cluster.is_running(second));
}

fn two_trees(nodes: &[(&str, i128)]) -> Cluster {
    let own = || preempting(LowerPriority, Never, queue(None, &[("pool", 100)]));
    racks(vec![("q", own()), ("other", own())], nodes)
}

#[test]
fn room_that_one_tree_frees_wakes_another() {
    let mut cluster = two_trees(&[("b1r1h1", 4)]);
    let [running, waiting] = ["q", "other"].map(|queue| cluster.run(in_a_rack(queue, 0, 4)));
    cluster.remove(running);
    cluster.settle();
    assert!(cluster.is_running(waiting));
}

#[test]
fn a_new_node_goes_to_the_first_in_rank_among_all_trees() {
    let mut cluster = two_trees(&[]);
    let [low, high] = [("q", 0), ("other", 5)].map(|(queue, priority)| cluster.run(in_a_rack(queue, priority, 4)));
    cluster.set_node("b1r1h1", node("b1r1h1", 4));
    cluster.settle();
    assert!(cluster.is_running(high) && !cluster.is_running(low));
}

#[test]
fn trees_that_share_nodes_admit_one_workload_each_in_turn() {
    let mut cluster = two_trees(&[]);
    let all = ["q", "q", "q", "other", "other"].map(|queue| cluster.run(in_a_rack(queue, 0, 1)));
    cluster.set_node("b1r1h1", node("b1r1h1", 3));
    cluster.settle();
    assert_eq!(all.map(|uid| cluster.is_running(uid)), [true, true, false, true, false]);
}

#[test]
fn another_tree_does_not_take_what_victims_free() {
    let mut cluster = two_trees(&[("b1r1h1", 2), ("b1r1h2", 2)]);
    let victims = [2, 2].map(|count| cluster.run(in_a_rack("q", 0, count)));
    let [bystander, preemptor] = [in_a_rack("other", 0, 2), in_a_rack("q", 5, 4)].map(|it| cluster.run(it));
    cluster.remove(victims[0]);
    cluster.settle();
    assert!(!cluster.is_running(bystander));

    let mut abandoned = cluster.clone();
    abandoned.remove(preemptor);
    abandoned.settle();
    assert!(abandoned.is_running(bystander));

    cluster.remove(victims[1]);
    cluster.settle();
    assert!(cluster.is_running(preemptor));
}

#[test]
fn trees_that_both_await_victims_come_to_rest() {
    let own = || QueueSpec { orders_by_usage: true, ..preempting(LowerPriority, Never, queue(None, &[("pool", 100)])) };
    let mut cluster = racks(vec![("q", own()), ("other", own())], &[("b1r1h1", 2), ("b1r2h1", 2)]);
    cluster.set_usage("heavy", 5.0);
    let preemptors = ["q", "other"].map(|queue| {
        cluster.run(in_a_rack(queue, 0, 2));
        // It never fits, but is judged ahead of the preemptor at every wake.
        cluster.run(in_a_rack(queue, 0, 3));
        let mut preemptor = in_a_rack(queue, 5, 2);
        preemptor.standing.local_queue = "heavy".into();
        preemptor
    });
    let preemptors = preemptors.map(|preemptor| cluster.run(preemptor));
    assert_eq!(cluster.evicted().len(), 2);
    cluster.set_node("b1r3h1", node("b1r3h1", 1));
    cluster.settle_with_releases(|evicted| evicted[0]);
    assert_eq!(preemptors.map(|uid| cluster.is_running(uid)), [true; 2]);
}

#[test]
fn an_excerpt_has_the_trees_that_share_its_nodes() {
    let mut cluster = two_trees(&[("b1r1h1", 4)]);
    cluster.set_flavor("plain", FlavorSpec::default());
    cluster.set_queue("apart", queue(None, &[("plain", 1)]), true);
    let [running, waiting] = ["other", "q"].map(|queue| cluster.run(in_a_rack(queue, 0, 4)));
    cluster.engine = cluster.engine.excerpt("q", []);
    assert_eq!(Vec::from_iter(cluster.engine.declared_queues().into_keys()), ["other", "q"]);
    cluster.remove(running);
    cluster.settle();
    assert!(cluster.is_running(waiting));
}

#[test]
fn flavors_that_overlap_share_their_hosts() {
    let mut cluster =
        racks(vec![("q", queue(None, &[("pool", 9)])), ("other", queue(None, &[("same", 9)]))], &[("b1r1h1", 4)]);
    cluster.set_topology("flat", vec![HOSTNAME.into()]);
    cluster.set_flavor("same", FlavorSpec { topology: Some("flat".into()), ..FlavorSpec::default() });
    cluster.run(in_a_rack("q", 0, 3));
    let waiting = cluster.run(workload("other", 0, vec![pod_set("main", 2, &[("cpu", 1)])]));
    assert_eq!(shortage(&cluster, waiting).room, 1);
}

#[test]
fn two_nodes_of_one_hostname_are_one_host() {
    let mut cluster = one_queue(&[("b1r1h1", 4)]);
    let twin = labels(&[("block", "b1"), ("rack", "b1r2"), (HOSTNAME, "b1r1h1")]);
    cluster.set_node("twin", NodeSpec::new(twin, Vec::new(), Vec::new(), true));
    let waiting = cluster.run(workload("q", 0, vec![pod_set("main", 8, &[("cpu", 1)])]));
    assert_eq!(shortage(&cluster, waiting).room, 4);
}

#[test]
fn a_failed_host_is_replaced_within_the_required_domain() {
    let mut cluster = one_queue(&[("b1r1h1", 2), ("b1r1h2", 2), ("b1r1h3", 3), ("b1r2h1", 2)]);
    let running = cluster.run(in_a_rack("q", 0, 5));
    assert_eq!(cluster.domains(running), [[("b1r1h1", 2), ("b1r1h3", 3)]]);
    cluster.remove_node("b1r1h1");
    assert_eq!(cluster.repair(running, "b1r1h1"), Ok(()));
    assert_eq!(cluster.domains(running), [[("b1r1h2", 2), ("b1r1h3", 3)]]);

    let mut twice = cluster.clone();
    twice.remove_node("b1r1h3");
    assert_eq!(twice.repair(running, "b1r1h2"), Err(Irreparable::AlsoLost("b1r1h3".into())));
    let Err(Irreparable::NoRoom { within, .. }) = cluster.repair(running, "b1r1h2") else { panic!("it left its rack") };
    assert_eq!(within, Some(("rack".into(), "b1r1".into())));
}

#[test]
fn a_replacement_completes_the_slice_that_it_came_from() {
    let mut cluster = one_queue(&[("b1r1h1", 2), ("b1r1h2", 2), ("b1r2h1", 2), ("b1r2h2", 2)]);
    let running = cluster.run(workload("q", 0, vec![gang(8, Span::Unstated, &[("rack", 4)])]));
    ["b1r1h3", "b1r2h3"].into_iter().for_each(|name| cluster.set_node(name, node(name, 2)));
    assert_eq!(cluster.repair(running, "b1r2h1"), Ok(()));
    assert_eq!(cluster.domains(running), [[("b1r1h1", 2), ("b1r1h2", 2), ("b1r2h2", 2), ("b1r2h3", 2)]]);
}

#[test]
fn a_delayed_placement_may_preempt_and_keeps_what_its_victim_frees() {
    let mut cluster = one_queue(&[("b1r1h1", 4)]);
    let victim = cluster.run(in_a_rack("q", 0, 4));
    let spec = QueueSpec { placed_late: vec!["pool".into()], ..cluster.queues["q"].0.clone() };
    cluster.engine.set_queue("q".into(), spec, true);
    let late = cluster.submit(in_a_rack("q", 5, 4));
    let decisions = unchecked_decisions(&mut cluster);
    let [Decision::Reserve { assignment, .. }] = &decisions[..] else { panic!("{decisions:?}") };
    assert_eq!(assignment.pod_sets[0].siting, Siting::Delayed);

    let sets = [(cluster.jobs.remove(&late).expect("a job").waiting.shape.pod_sets[0].clone(), "pool".into())];
    let victims = vec![Victim { workload: victim, rule: PreemptionRule::InClusterQueue }];
    for expected in [vec![Decision::Preempt { preemptor: late, victims }], Vec::new()] {
        let mut decisions = Vec::new();
        assert_eq!(cluster.engine.place_late(late, &sets, &mut decisions), Err(Blocker::AwaitingVictims { count: 1 }));
        assert_eq!(decisions, expected);
    }
    cluster.set_queue("other", queue(None, &[("pool", 9)]), true);
    cluster.remove(victim);
    let bystander = cluster.run(in_a_rack("other", 0, 1));
    assert!(!cluster.is_running(bystander));
    let placed = cluster.engine.place_late(late, &sets, &mut Vec::new()).expect("room");
    assert_eq!(placed[0].1.placement.domains, [Domain { values: [Name::from("b1r1h1")].into(), pods: 4 }]);
}

#[test]
fn a_second_pass_does_not_wait_for_a_preemptor_that_is_paused() {
    let mut cluster = two_trees(&[("b1r1h1", 4)]);
    let [victim, _] = [0, 5].map(|priority| cluster.run(in_a_rack("other", priority, 4)));
    let spec = QueueSpec { placed_late: vec!["pool".into()], ..cluster.queues["q"].0.clone() };
    cluster.engine.set_queue("q".into(), spec, true);
    let late = cluster.submit(in_a_rack("q", 0, 4));
    unchecked_decisions(&mut cluster);
    let sets = [(cluster.jobs[&late].waiting.shape.pod_sets[0].clone(), "pool".into())];
    cluster.remove(victim);
    assert!(cluster.engine.place_late(late, &sets, &mut Vec::new()).is_err());

    cluster.engine.set_admissions(Admissions::Paused);
    unchecked_decisions(&mut cluster);
    assert!(cluster.engine.place_late(late, &sets, &mut Vec::new()).is_ok());
}

#[test]
fn a_growing_slice_needs_room_only_for_its_new_pods() {
    let mut cluster = one_queue(&[("b1r1h1", 3), ("b1r1h2", 3)]);
    let pods = |count| workload("q", 0, vec![pod_set("main", count, &[("cpu", 1)])]);
    let old = cluster.run(pods(2));
    let PodSetAssignment { name, count, charges, siting } = cluster.assignment(old).pod_sets[0].clone();
    let pod_sets = vec![HeldPodSet { name, count, charges, placed: siting.occupancy().cloned() }];
    let replaces = Some(Box::new(Predecessor { workload: old, pod_sets }));
    let grown = Waiting { shape: Shared::new(Shape { replaces, ..Shape::clone(&pods(6).shape) }), ..pods(6) };
    cluster.submit(grown);
    let decisions = unchecked_decisions(&mut cluster);
    let [Decision::Reserve { assignment, .. }] = &decisions[..] else { panic!("{decisions:?}") };
    let domains = &assignment.pod_sets[0].siting.occupancy().expect("a placement").placement.domains;
    assert_eq!(
        Vec::from_iter(domains.iter().map(|it| (it.values[0].as_str(), it.pods))),
        [("b1r1h1", 3), ("b1r1h2", 3)]
    );
    let placed = cluster.engine.charts()[0].plots.iter().map(|plot| plot.stocks[0].placed.units()).collect::<Vec<_>>();
    assert_eq!(placed, [3, 3]);
}

#[test]
fn a_gang_larger_than_any_rack_can_never_run_unless_there_are_no_nodes_yet() {
    let mut cluster = one_queue(&[]);
    assert_eq!(cluster.engine.lasting_refusal(&in_a_rack("q", 0, 5)), None);
    cluster.set_node("b1r1h1", node("b1r1h1", 4));
    cluster.run(in_a_rack("q", 0, 4));
    assert_eq!(cluster.engine.lasting_refusal(&in_a_rack("q", 0, 4)), None);
    let blockers = cluster.engine.lasting_refusal(&in_a_rack("q", 0, 5)).expect("a refusal").blockers;
    assert!(matches!(&blockers[..], [Blocker::Flavor { obstacle: Obstacle::Room(it), .. }] if it.capacity == 4));
}
