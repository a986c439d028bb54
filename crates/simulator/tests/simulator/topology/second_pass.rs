//! Placement that waits for nodes to be provisioned.

use kuota_lifecycle::record::ConditionType::{Admitted, Evicted, QuotaReserved};
use kuota_lifecycle::record::{CheckRule, Delay, Kind, Verdict, Workload};
use kuota_simulator::cluster::{Key, objects};

use super::hall;
use crate::scene::Scene;

fn provisioned_on_demand(hosts: &[(&str, i128)]) -> Scene {
    let mut scene = hall(hosts);
    scene.cluster.provision("capacity");
    scene.edit_queue("main", |queue| {
        queue.checks = vec![CheckRule { check: "capacity".into(), on_flavors: Vec::new() }]
    });
    scene
}

impl Scene {
    fn grant_nodes(&mut self, job: &str) {
        let (meta, _) = self.cluster.get::<Workload>(self.workload_key(job)).expect("it has a Workload");
        let request = self.cluster.requests_of(meta).map(|(meta, _)| Key::from(meta)).next().expect("it has a request");
        self.cluster.answer_request(request, Verdict::Provisioned, "").expect("it is accepted");
        self.settle();
    }

    fn delay(&self, job: &str) -> Option<Delay> {
        self.workload(job).status.reservation().expect("it holds quota").pod_sets[0].delay
    }

    fn reservation_message(&self, job: &str) -> &str {
        &self.workload(job).status.when_true(QuotaReserved).expect("it holds quota").message
    }
}

#[test]
fn pods_are_placed_only_once_the_checks_have_passed() {
    let mut scene = provisioned_on_demand(&[("a1", 8)]);
    scene.submit_gang("job", 2);
    scene.wait(10);
    assert_eq!((scene.delay("job"), scene.placement("job").as_str()), (Some(Delay::Pending), ""));
    scene.grant_nodes("job");
    assert_eq!(scene.condition("job", Admitted), None);
    scene.add_node("b1", 2);
    scene.wait(1);
    scene.start_pods("job");
    assert_eq!((scene.delay("job"), scene.hosts("job").as_str()), (Some(Delay::Ready), "b1 b1"));
}

#[test]
fn a_pass_that_finds_no_room_says_why_once_and_is_repeated() {
    let mut scene = provisioned_on_demand(&[("a1", 1)]);
    scene.submit_gang("job", 2);
    scene.grant_nodes("job");
    scene.wait(300);
    scene.restart();
    scene.wait(300);
    assert!(scene.reservation_message("job").contains("Its pods have no place yet: "));
    assert_eq!((scene.told("job", "SecondPassFailed").len(), scene.running()), (1, vec![]));
    scene.add_node("a2", 1);
    scene.wait(1);
    assert_eq!((scene.placement("job").as_str(), scene.running()), ("a1=1 a2=1", vec!["job"]));
    assert_eq!(scene.reservation_message("job"), "Quota is reserved in ClusterQueue main");
}

#[test]
fn quota_on_a_flavor_that_has_gone_is_given_up() {
    let mut scene = provisioned_on_demand(&[("a1", 1)]);
    scene.submit_gang("job", 2);
    scene.grant_nodes("job");
    scene.cluster.force_delete(Kind::Flavor, "racked");
    scene.wait(60);
    assert_eq!((scene.holds_quota("job"), scene.condition("job", Evicted)), (false, Some((true, "NodeFailures"))));
}

#[test]
fn a_slice_is_told_that_it_waits_for_its_predecessor_to_be_placed() {
    let mut scene = provisioned_on_demand(&[("a1", 1)]);
    scene.submit_with("job", 2, |job, _| job.elastic = Some(Box::default()));
    scene.grant_nodes("job");
    scene.edit_job("job", |job| job.pod_sets = objects::size(3, None));
    scene.wait(60);
    let next = scene.cluster.all::<Workload>().find(|(_, slice)| slice.replaces().is_some()).expect("a new slice").1;
    let said = next.status.when_false(QuotaReserved).expect("a reason");
    assert!(said.message.contains("the slice that it replaces has no place on the nodes yet"), "{said:?}");
}

#[test]
fn the_node_selector_of_a_check_narrows_the_choice() {
    let mut scene = provisioned_on_demand(&[("a1", 1), ("b1", 4)]);
    scene.submit_gang("job", 1);
    scene.grant_nodes("job");
    let workload = scene.workload_key("job");
    scene
        .cluster
        .answer_check(workload, "capacity", |it| it.pod_set_updates = Some("example.org/rack=b".into()))
        .unwrap();
    scene.wait(1);
    assert_eq!(scene.placement("job"), "b1=1");
}

#[test]
fn a_second_pass_may_preempt() {
    let mut scene = provisioned_on_demand(&[("a1", 1)]);
    scene.submit_gang("low", 1);
    scene.grant_nodes("low");
    scene.wait(1);
    scene.run_pods("low");
    scene.submit_urgent("high", 1);
    scene.grant_nodes("high");
    scene.wait(1);
    assert_eq!((scene.condition("low", Evicted), scene.running()), (Some((true, "Preempted")), vec![]));
    scene.run_pods("low");
    scene.wait(1);
    assert_eq!((scene.placement("high").as_str(), scene.running()), ("a1=1", vec!["high"]));
}
