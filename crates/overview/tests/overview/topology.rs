//! What `kuota diff` predicts where pods are placed on nodes.

use kuota_overview::diff::{Diff, predict};
use serde_json::{Value, json};

use crate::fixtures::{cluster, object, queue, running, waiting};

fn node(name: &str, cpus: u32) -> Value {
    let metadata = json!({"name": name, "labels": {"pool": "p", "rack": &name[..1]}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": {"cpu": cpus}}})
}

fn racked(name: &str, cpus: u32) -> Value {
    serde_json::from_str(&queue(name, None, json!(cpus)).to_string().replace("std", "racked")).expect("JSON")
}

/// Queue `b` has 3 of the 4 CPUs of rack `x`, and rack `y` has 2. In queue `a`, 2 pods of 2 CPUs wait for one rack.
fn diff(manifest: &Value) -> Diff {
    let mut gang = waiting("a", "gang", 2);
    (gang["spec"]["podSets"][0]["count"], gang["spec"]["podSets"][0]["topologyRequest"]) =
        (2.into(), json!({"required": "rack"}));
    let mut holder = running("b", "holder", 3);
    let assigned = &mut holder["status"]["admission"]["podSetAssignments"][0];
    let slices = json!([{"domainCount": 1, "valuesPerLevel": [{"universal": "x1"}], "podCounts": {"universal": 1}}]);
    assigned["topologyAssignment"] = json!({"levels": ["kubernetes.io/hostname"], "slices": slices});
    assigned["flavors"]["cpu"] = "racked".into();
    let cluster = cluster(&[
        object("Topology", "hall", json!({"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})),
        object("ResourceFlavor", "racked", json!({"nodeLabels": {"pool": "p"}, "topologyName": "hall"})),
        node("x1", 4),
        node("y1", 2),
        racked("a", 4),
        racked("b", 4),
        holder,
        gang,
    ]);
    predict(&cluster, kuota_manifests::parse("new.yaml", &manifest.to_string()).expect("YAML"), "a")
        .expect("it is valid")
}

#[test]
fn only_room_in_one_rack_starts_a_gang_that_has_the_quota() {
    let mut drained = racked("b", 4);
    drained["spec"]["stopPolicy"] = "HoldAndDrain".into();
    let mut larger = node("y1", 4);
    larger["status"] = json!({"capacity": {"cpu": 4}});
    let cases =
        [(larger, 1), (racked("a", 40), 0), (node("z1", 2), 0), (node("y2", 2), 1), (node("y1", 4), 1), (drained, 1)];
    for (manifest, starts) in cases {
        let diff = diff(&manifest);
        let started: Vec<_> = diff.starts.iter().map(|start| start.job.to_string()).collect();
        assert_eq!((diff.changes.len(), started), (1, vec!["a/gang".to_owned(); starts]), "{manifest}");
    }
}

#[test]
fn cordoning_the_only_rack_that_is_large_enough_strands_a_gang() {
    let mut cordoned = node("x1", 4);
    cordoned["spec"] = json!({"unschedulable": true});
    let diff = diff(&cordoned);
    assert_eq!(Vec::from_iter(diff.changes[0].fields.iter().map(|it| &it.field.path)), ["spec.unschedulable"]);
    let gang = diff.never_fit.iter().find(|it| it.job.to_string() == "a/gang").expect("it is stranded");
    assert!(
        gang.reason.contains("rack y has room for 1") && gang.reason.contains("1 not ready or cordoned"),
        "{gang:?}"
    );
}
