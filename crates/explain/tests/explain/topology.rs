//! Explanations for jobs that are placed on nodes.

use kuota_explain::Audience::Admin;
use serde_json::{Value, json};

use crate::scene::{NOW, Scene, running, workload};

const RACK: &str = "example.org/rack";

/// Racks `r1` and `r3` have two nodes of 4 CPUs each. `small` has 2 CPUs of `r3` for twenty minutes more, and `large`
/// has 5 of `r1`.
fn hall() -> Scene {
    let mut scene = Scene::new();
    let levels = json!([{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]);
    scene.add(json!({"kind": "Topology", "metadata": {"name": "hall"}, "spec": {"levels": levels}}));
    let spec = json!({"nodeLabels": {"pool": "spot"}, "topologyName": "hall"});
    scene.add(json!({"kind": "ResourceFlavor", "metadata": {"name": "spot"}, "spec": spec}));
    for name in ["r1-a", "r1-b", "r3-a", "r3-b"] {
        let metadata = json!({"name": name, "labels": {"pool": "spot", RACK: &name[..2]}});
        let node =
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": {"cpu": 4}}});
        scene.0.apply(&node, "").expect("it is valid");
    }
    let mut small = placed("ours/small", &["r3-a"], &[2]);
    small["spec"]["maximumExecutionTimeSeconds"] = 1800.into();
    scene.team("ours", "nominalQuota: 40", "").add(small).add(placed("ours/large", &["r1-a", "r1-b"], &[4, 1]));
    scene
}

fn placed(path: &str, hosts: &[&str], pods: &[u32]) -> Value {
    let mut workload = running(path, pods.iter().sum(), 10);
    let values = json!([{"individual": {"roots": hosts}}]);
    let slices = json!([{"domainCount": hosts.len(), "valuesPerLevel": values, "podCounts": {"individual": pods}}]);
    workload["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] =
        json!({"levels": ["kubernetes.io/hostname"], "slices": slices});
    workload
}

fn gang(pods: u32) -> Value {
    let mut gang = workload("ours/gang", pods, 5);
    gang["spec"]["podSets"][0]["topologyRequest"] = json!({"required": RACK});
    gang
}

#[test]
fn the_roomiest_rack_is_named_with_what_would_help_and_when() {
    let answer = hall().add(gang(8)).explain("ours/gang", Admin);
    let [blocker] = &answer.blockers[..] else { panic!("{:?}", answer.blockers) };
    assert_eq!(blocker.message, "the quota is there, but no rack of spot has room for 8 pods; rack r3 has room for 6");
    assert_eq!(json!(blocker.room), json!({"level": RACK, "roomiest": "r3", "needed": 8, "free": 6, "capacity": 8}));
    assert_eq!(answer.estimate.unwrap().start.unwrap().0.as_second() - NOW.seconds(), 20 * 60);
    let remedies: Vec<_> = answer.remedies.iter().map(|remedy| remedy.message.as_str()).collect();
    assert_eq!(
        remedies,
        [
            "fits on spot if it had 6 pods",
            "fits on spot if it asked for 666m cpu per pod",
            "fits on spot if it only preferred one rack",
            "fits on spot if Job ours/large ended"
        ]
    );
}

#[test]
fn a_gang_larger_than_any_rack_can_never_run() {
    let answer = hall().add(gang(9)).explain("ours/gang", Admin);
    assert!(answer.can_never_run && answer.message.contains("8 would fit"), "{}", answer.message);
}

#[test]
fn one_that_runs_is_told_where() {
    let placement = hall().explain("ours/large", Admin).assignment.remove(0).placement;
    assert_eq!(placement.as_deref(), Some("rack r1: node r1-a (4), node r1-b (1)"));
    let answer = hall().add(placed("ours/wide", &["r1-b", "r3-b"], &[1, 1])).explain("ours/wide", Admin);
    assert_eq!(answer.assignment[0].placement.as_deref(), Some("node r1-b (1), node r3-b (1)"));
}
