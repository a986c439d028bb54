//! Explanations for jobs that claim devices.

use kuota_explain::Audience::Admin;
use kuota_explain::answer::State;
use kuota_snapshot::Snapshot;
use serde_json::{Value, json};

use crate::scene::{NOW, Scene, workload};

const CONFIG: &str = "resources: {deviceClassMappings: [{name: gpu.memory, deviceClassNames: [parts], sources: \
    [{counter: {name: memory, driver: a.io, deviceSelector: {cel: {expression: 'true'}}}}]}]}";

fn apply(scene: &mut Scene, kind: &str, spec: Value) {
    let object = json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": "parts"}, "spec": spec});
    scene.0.apply(&object, "ours").expect("it is valid");
}

#[test]
fn each_missing_object_is_named_in_turn_and_then_the_quota_that_the_devices_need() {
    let mut scene = Scene(Snapshot::empty(kuota_api::config::parse(CONFIG).unwrap(), NOW));
    scene.add(json!({"kind": "ResourceFlavor", "metadata": {"name": "spot"}}));
    let quotas = json!([{"name": "cpu", "nominalQuota": 8}, {"name": "gpu.memory", "nominalQuota": "30Gi"}]);
    let groups =
        json!([{"coveredResources": ["cpu", "gpu.memory"], "flavors": [{"name": "spot", "resources": quotas}]}]);
    let spec = json!({"namespaceSelector": {}, "resourceGroups": groups});
    scene
        .team("ours", "nominalQuota: 8", "")
        .add(json!({"kind": "ClusterQueue", "metadata": {"name": "ours"}, "spec": spec}));
    let mut train = workload("ours/train", 4, 10);
    let claims = json!([{"name": "c", "resourceClaimTemplateName": "parts"}]);
    train["spec"]["podSets"][0]["template"]["spec"]["resourceClaims"] = claims;
    scene.add(train);

    let requests = json!([{"name": "r", "exactly": {"deviceClassName": "parts"}}]);
    let device =
        json!({"name": "d", "consumesCounters": [{"counterSet": "s", "counters": {"memory": {"value": "10Gi"}}}]});
    let pool = json!({"name": "p", "generation": 1, "resourceSliceCount": 1});
    for (reason, kind, spec) in [
        ("ClaimTemplateMissing", "ResourceClaimTemplate", json!({"spec": {"devices": {"requests": requests}}})),
        ("DeviceClassMissing", "DeviceClass", json!({})),
        ("TooFewDevices", "ResourceSlice", json!({"driver": "a.io", "pool": pool, "devices": [device]})),
    ] {
        let answer = scene.explain("ours/train", Admin);
        let reasons: Vec<_> = answer.blockers.iter().map(|blocker| blocker.reason.as_str()).collect();
        assert_eq!((answer.state, reasons, answer.remedies.len()), (State::Held, vec![reason], 0));
        apply(&mut scene, kind, spec);
    }

    let answer = scene.explain("ours/train", Admin);
    assert!(answer.message.ends_with("needs 40Gi gpu.memory, but spot allows 30Gi"), "{}", answer.message);
    assert_eq!(json!(answer.blockers[0].quota), json!({"needed": "40Gi", "free": "30Gi", "capacity": "30Gi"}));
    assert!(answer.remedies[0].message.contains("3 pods"), "{:?}", answer.remedies);
}
