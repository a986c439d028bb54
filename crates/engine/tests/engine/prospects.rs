//! What can be said of a workload before it is submitted.

use kuota_engine::*;

use crate::build::*;

/// It has played no round, like the engine of a replica that does not lead.
fn engine(queues: impl IntoIterator<Item = (&'static str, QueueSpec)>) -> Engine {
    let mut engine = Engine::new(Policy::default());
    engine.set_namespace("team".into(), Labels::new());
    for flavor in ["a", "b"] {
        engine.set_flavor(flavor.into(), FlavorSpec { node_labels: labels(&[("pool", flavor)]), ..Default::default() });
    }
    queues.into_iter().for_each(|(name, spec)| engine.set_queue(name.into(), spec, true));
    engine
}

fn blockers(engine: &mut Engine, waiting: &Waiting) -> Vec<Blocker> {
    engine.lasting_refusal(waiting).map_or_else(Vec::new, |refusal| refusal.blockers)
}

fn above(pod_set: &str, needed: i128, capacity: i128) -> Blocker {
    let [needed, capacity] = [needed, capacity].map(Amount::request);
    let obstacle = Obstacle::Quota { resource: "cpu".into(), needed, free: capacity, capacity };
    Blocker::Flavor { pod_set: pod_set.into(), flavor: "a".into(), obstacle }
}

#[test]
fn borrowing_counts_and_usage_does_not() {
    let mut lender = queue(Some("all"), &[("a", 10)]);
    lender.resource_groups[0].flavors[0].quotas[0].lending_limit = Limit::AtMost(Amount::quota(3));
    let mut engine = engine([("lender", lender), ("q", queue(Some("all"), &[("a", 4)]))]);
    let charges = Shared::new(vec![charge("a", "cpu", 14)]);
    let standing = job("lender", 0, 14).standing;
    engine.hold(
        Uid::new(1),
        Holding {
            standing,
            charges,
            occupancies: Vec::new(),
            reserved_at: Timestamp::default(),
            run: Run::default(),
            evicted: false,
        },
    );
    assert_eq!(blockers(&mut engine, &job("q", 0, 7)), []);
    assert_eq!(blockers(&mut engine, &job("q", 0, 8)), [above("main", 8, 7)]);
    assert_eq!((engine.usage("q"), engine.usage("lender")), (vec![], vec![charge("a", "cpu", 14)]));
}

#[test]
fn the_least_count_is_what_has_to_fit() {
    let mut engine = engine([("q", queue(None, &[("a", 4)]))]);
    let at_least =
        |least| workload("q", 0, vec![PodSetShape { min_count: Some(least), ..pod_set("main", 9, &[("cpu", 1)]) }]);
    assert_eq!(blockers(&mut engine, &at_least(4)), []);
    assert_eq!(blockers(&mut engine, &at_least(5)), [above("main", 5, 4)]);
}

#[test]
fn pod_sets_may_fit_in_another_way_than_the_first_that_is_tried() {
    let mut engine = engine([("q", queue(None, &[("a", 4), ("b", 3)]))]);
    let two_sets = |first| {
        let mut picky = pod_set("picky", 1, &[("cpu", 2)]);
        picky.constraints.node_selector = labels(&[("pool", "a")]);
        workload("q", 0, vec![pod_set("any", 1, &[("cpu", first)]), picky])
    };
    assert_eq!(blockers(&mut engine, &two_sets(3)), []);
    assert_eq!(blockers(&mut engine, &two_sets(4))[0], above("picky", 6, 4));
}

#[test]
fn a_queue_may_be_closed_to_the_namespace_or_to_a_resource() {
    let open = queue(None, &[("a", 4)]);
    let mut engine = engine([("closed", QueueSpec { namespace_selector: None, ..open.clone() }), ("q", open)]);
    assert_eq!(blockers(&mut engine, &job("closed", 0, 1)), [Blocker::NamespaceNotSelected]);
    assert_eq!(
        blockers(&mut engine, &workload("q", 0, vec![pod_set("main", 1, &[("gpu", 1)])])),
        [Blocker::Uncovered { pod_set: "main".into(), resource: "gpu".into() }]
    );
}

#[test]
fn nothing_is_said_while_something_is_missing() {
    let mut engine = engine([("q", queue(None, &[("a", 1)])), ("early", queue(None, &[("a", 1), ("later", 9)]))]);
    assert_eq!(blockers(&mut engine, &job("nowhere", 0, 5)), []);
    assert_eq!(blockers(&mut engine, &job("early", 0, 5)), []);
    engine.remove_namespace("team");
    assert_eq!(blockers(&mut engine, &job("q", 0, 5)), []);
}
