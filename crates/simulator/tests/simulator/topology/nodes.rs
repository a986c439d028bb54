//! What is known of nodes and of other pods, and when.

use kuota_engine::NodeSpec;
use kuota_lifecycle::record::{Body, Kind, LivePod, Node, PodPhase};
use kuota_lifecycle::{Action, Outcome};
use kuota_simulator::cluster::nodes::lodger;
use kuota_simulator::cluster::objects::{self, labels};

use super::hall;
use crate::scene::{Scene, key};

#[test]
fn nodes_and_pods_are_wanted_only_while_a_flavor_has_a_topology() {
    let wanted = |scene: &Scene| [Kind::Node, Kind::Pod].map(|kind| scene.lifecycle.wants(kind));
    assert_eq!(wanted(&Scene::new()), [false; 2]);
    let mut scene = hall(&[("a1", 1)]);
    assert_eq!(wanted(&scene), [true; 2]);
    scene.cluster.force_delete(Kind::Flavor, "racked");
    scene.settle();
    assert_eq!(wanted(&scene), [false; 2]);
}

#[test]
fn nothing_is_placed_ungated_or_mourned_until_both_are_listed() {
    for kind in [Kind::Node, Kind::Pod] {
        let mut scene = hall(&[("a1", 1), ("b1", 1)]);
        scene.add_queue("plain", 1, None);
        scene.submit_gang("old", 1);
        scene.lifecycle.unfollow(kind);
        scene.create_pods("old");
        scene.submit_gang("new", 1);
        scene.submit_with("other", 1, |job, _| job.queue = Some("plain".into()));
        scene.wait(60);
        assert_eq!((scene.running(), scene.hosts("old").as_str()), (vec!["old", "other"], "-"));
        assert_eq!(scene.workload("old").status.unhealthy_nodes, None);

        let (records, version) = (Vec::from_iter(scene.cluster.records(kind).cloned()), scene.cluster.version());
        scene.lifecycle.begin_list(kind);
        records.iter().for_each(|record| scene.lifecycle.listed(record.as_ref().clone()));
        scene.lifecycle.end_list(kind, version);
        scene.settle();
        assert_eq!([scene.hosts("old"), scene.placement("new")], ["a1", "b1=1"]);
    }
}

#[test]
fn a_placement_keeps_its_room_through_a_restart() {
    let mut scene = hall(&[("a1", 2), ("b1", 3)]);
    scene.submit_gang("first", 2);
    scene.start_pods("first");
    scene.restart();
    scene.submit_gang("second", 2);
    assert_eq!([scene.placement("first"), scene.placement("second")], ["a1=2", "b1=2"]);
    scene.submit_gang("third", 2);
    assert!(scene.why_waiting("third").contains("rack"), "{}", scene.why_waiting("third"));
    scene.finish("first");
    assert_eq!(scene.placement("third"), "a1=2");
}

#[test]
fn another_pod_takes_room_until_it_ends_even_if_it_is_seen_before_its_node() {
    let mut scene = hall(&[]);
    scene.apply("system/agent", lodger("a1", 500));
    scene.add_node("a1", 2);
    scene.submit_gang("job", 2);
    assert!(!scene.holds_quota("job"));
    scene.cluster.edit("system/agent", |pod: &mut LivePod| pod.phase = PodPhase::Succeeded).unwrap();
    scene.wait(1);
    assert_eq!(scene.placement("job"), "a1=2");
}

#[test]
fn a_heartbeat_causes_no_work() {
    let mut scene = hall(&[("a1", 1)]);
    scene.submit_gang("job", 2);
    scene.wait(10);
    scene.cluster.touch(Kind::Node, "a1");
    let heartbeat = scene.cluster.record(Kind::Node, "a1").unwrap().as_ref().clone();
    let before = scene.lifecycle.next_wake();
    scene.lifecycle.changed(heartbeat);
    assert_eq!(scene.lifecycle.next_wake(), before);
}

#[test]
fn a_node_without_a_label_of_the_topology_is_named() {
    let mut scene = hall(&[]);
    let spec = NodeSpec::new(labels(&[("pool", "racked")]), Vec::new(), Vec::new(), true);
    scene.apply("stray", Body::Node(Node { spec, is_ready: Some(true) }));
    scene.submit_gang("job", 1);
    assert!(scene.why_waiting("job").contains("example.org/rack"), "{}", scene.why_waiting("job"));
}

#[test]
fn a_placement_that_is_not_stored_yet_is_decided_again_when_its_node_fills() {
    let mut scene = hall(&[("a1", 1), ("b1", 2)]);
    let job = objects::job("main", 1);
    scene.cluster.submit(key("job"), job, objects::pod(&[("cpu", 1000)]));
    let request = scene.run_up_to(|action| matches!(action, Action::SetWorkloadStatus { .. }));
    scene.cluster.apply("system/agent", lodger("a1", 500)).unwrap();
    scene.observe();
    scene.reply(&request, Outcome::Busy);
    scene.wait(1);
    assert_eq!(scene.placement("job"), "b1=1");
}
