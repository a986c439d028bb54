//! Nodes that fail under a running job.

use kuota_engine::{Name, Shared, Toleration};
use kuota_lifecycle::record::ConditionType::Evicted;
use kuota_lifecycle::record::{Body, Kind, Node, PodPhase};
use kuota_lifecycle::{Action, Outcome};
use kuota_simulator::cluster::nodes::node;

use super::hall;
use crate::scene::{Scene, seconds};

/// The job is placed on `a1=2 a2=1`. Its rack has a spare node, and another rack has room for all of it.
fn placed() -> Scene {
    let mut scene = hall(&[("a1", 2), ("a2", 1), ("b1", 8)]);
    scene.submit_gang("job", 3);
    scene.add_node("a3", 1);
    scene
}

fn running() -> Scene {
    let mut scene = placed();
    scene.start_pods("job");
    assert_eq!(scene.hosts("job"), "a1 a1 a2");
    scene
}

impl Scene {
    fn unhealthy(&self) -> Vec<&str> {
        self.workload("job").status.unhealthy_nodes.iter().flat_map(|hosts| hosts.iter()).map(Name::as_str).collect()
    }

    fn eviction(&self) -> Option<(&str, &str)> {
        self.workload("job").status.when_true(Evicted).map(|it| (it.reason.as_str(), it.message.as_str()))
    }
}

#[test]
fn a_deleted_node_is_listed_then_replaced_and_the_job_runs_on() {
    let mut scene = running();
    scene.remove_node("a2");
    assert_eq!((scene.unhealthy(), scene.placement("job").as_str()), (vec!["a2"], "a1=2 a2=1"));
    scene.edit_pod("job", 2, |pod| pod.phase = PodPhase::Failed);
    scene.start_pods("job");
    assert_eq!(scene.hosts("job"), "a1 a1 -");
    scene.wait(1);
    assert_eq!([scene.placement("job"), scene.hosts("job")], ["a1=2 a3=1", "a1 a1 a3"]);
    assert_eq!((scene.unhealthy(), scene.eviction(), scene.running()), (vec![], None, vec!["job"]));
    assert_eq!(scene.told("job", "NodeReplaced"), ["Its pods go to a3 instead, as node a2 is gone"]);
}

#[test]
fn a_node_that_went_while_nobody_led_is_noticed() {
    let mut scene = running();
    scene.cluster.delete(Kind::Node, "a2");
    scene.restart();
    scene.settle();
    scene.restart();
    scene.wait(1);
    assert_eq!(scene.placement("job"), "a1=2 a3=1");
}

#[test]
fn a_node_that_is_not_ready_or_tainted_fails_only_once_its_pods_have_ended() {
    let troubles: [fn(&mut Scene); 3] = [
        |scene| scene.cluster.set_ready("a2", false),
        |scene| scene.cluster.set_taint("a2", Some("NoSchedule")),
        |scene| scene.cluster.set_taint("a2", Some("NoExecute")),
    ];
    for trouble in troubles {
        let mut scene = running();
        trouble(&mut scene);
        scene.wait(600);
        assert_eq!((scene.unhealthy(), scene.placement("job").as_str()), (vec![], "a1=2 a2=1"));
        scene.edit_pod("job", 2, |pod| pod.phase = PodPhase::Failed);
        scene.wait(1);
        assert_eq!(scene.placement("job"), "a1=2 a3=1");
    }
}

#[test]
fn a_taint_that_is_tolerated_for_good_or_only_discourages_is_no_failure() {
    for (effect, seconds, placement) in
        [("NoExecute", None, "a1=1"), ("PreferNoSchedule", Some(5), "a1=1"), ("NoExecute", Some(5), "a2=1")]
    {
        let mut scene = hall(&[("a1", 1), ("a2", 1)]);
        let toleration =
            Toleration { key: "repair".into(), operator: "Exists".into(), seconds, ..Toleration::default() };
        scene.submit_with("job", 1, |_, pods| pods.template.constraints.tolerations = vec![toleration]);
        scene.cluster.set_taint("a1", Some(effect));
        scene.wait(10);
        assert_eq!(scene.placement("job"), placement, "{effect} for {seconds:?}");
    }
}

#[test]
fn a_job_placed_under_a_taint_that_it_tolerates_for_a_while_gets_to_start() {
    let mut scene = hall(&[("a1", 1)]);
    scene.cluster.set_taint("a1", Some("NoExecute"));
    let toleration = Toleration { operator: "Exists".into(), seconds: Some(300), ..Toleration::default() };
    scene.submit_with("job", 1, |_, pods| pods.template.constraints.tolerations = vec![toleration]);
    scene.wait(10);
    scene.create_pods("job");
    scene.settle();
    assert_eq!((scene.hosts("job").as_str(), scene.eviction()), ("a1", None));
}

#[test]
fn a_node_that_flaps_keeps_its_place() {
    let mut scene = placed();
    for _ in 0..5 {
        scene.cluster.set_ready("a2", false);
        scene.pass(seconds(1) / 2);
        assert_eq!(scene.unhealthy(), ["a2"]);
        scene.cluster.set_ready("a2", true);
        scene.pass(seconds(1) / 2);
        assert_eq!(scene.unhealthy(), [""; 0]);
    }
    scene.wait(60);
    scene.start_pods("job");
    assert_eq!(scene.hosts("job"), "a1 a1 a2");
}

#[test]
fn a_pod_that_waits_for_a_lost_node_is_failed_so_that_another_can_come() {
    let troubles: [fn(&mut Scene); 2] = [|scene| scene.cluster.set_ready("a2", false), |scene| scene.remove_node("a2")];
    for trouble in troubles {
        let mut scene = placed();
        scene.create_pods("job");
        scene.settle();
        trouble(&mut scene);
        scene.wait(1);
        assert_eq!((scene.hosts("job").as_str(), scene.said("PodTerminatedByKueue").len()), ("a1 a1", 1));
        scene.start_pods("job");
        assert_eq!(scene.hosts("job"), "a1 a1 a3");
    }
}

#[test]
fn without_a_spare_in_its_rack_the_job_is_evicted_and_placed_afresh() {
    let mut scene = running();
    scene.remove_node("a1");
    scene.wait(1);
    let (reason, message) = scene.eviction().unwrap();
    assert!(reason == "NodeFailures" && message.contains("node a1 is gone, and no other node in rack a"), "{message}");
    assert_eq!((scene.unhealthy(), scene.running()), (vec![], vec![]));
    scene.run_pods("job");
    assert_eq!((scene.placement("job").as_str(), scene.cpu_charged("main")), ("b1=3", 3000));
    scene.submit_gang("next", 2);
    assert_eq!(scene.placement("next"), "a2=1 a3=1");
}

#[test]
fn a_second_failure_evicts_at_once() {
    let mut scene = running();
    scene.add_node("a4", 8);
    scene.remove_node("a1");
    scene.remove_node("a2");
    let message = "Evicted: only one node can be replaced, but node a1 is gone, node a2 is gone";
    assert_eq!(scene.eviction(), Some(("NodeFailures", message)));
}

#[test]
fn two_jobs_do_not_share_one_spare() {
    let mut scene = hall(&[("a1", 2)]);
    ["job", "twin"].into_iter().for_each(|job| scene.submit_gang(job, 1));
    scene.add_node("a2", 1);
    scene.remove_node("a1");
    scene.wait(1);
    assert_eq!([scene.placement("job"), scene.placement("twin")], ["a2=1", ""]);
}

#[test]
fn a_replacement_with_an_unknown_outcome_holds_both_nodes() {
    let mut scene = running();
    scene.remove_node("b1");
    scene.remove_node("a2");
    scene.cluster.now = scene.cluster.now.plus(seconds(1));
    let request = scene.run_up_to(|action| matches!(action, Action::SetWorkloadStatus { .. }));
    scene.reply(&request, Outcome::Unknown);
    scene.add_node("a2", 1);
    scene.submit_gang("next", 1);
    assert_eq!([scene.placement("job"), scene.placement("next")], ["a1=2 a2=1", ""]);
    scene.wait(1);
    assert_eq!([scene.placement("job"), scene.placement("next")], ["a1=2 a3=1", "a2=1"]);
}

#[test]
fn a_node_goes_by_its_hostname_label() {
    let mut scene = hall(&[]);
    scene.apply("a1.internal", Body::Node(node("a1", "racked", &[("cpu", 1000)])));
    scene.submit_gang("job", 1);
    scene.start_pods("job");
    scene
        .cluster
        .edit("a1.internal", |node: &mut Node| (node.is_ready, node.spec.taints) = (Some(false), Shared::default()))
        .unwrap();
    scene.wait(10);
    assert_eq!((scene.hosts("job").as_str(), scene.unhealthy()), ("a1", vec![]));
    scene.remove_node("a1.internal");
    assert_eq!(scene.unhealthy(), ["a1"]);
}
