//! Panels hold the objects that price their workloads' devices.

use kuota_engine::Timestamp;
use kuota_explain::why_held;
use kuota_overview::top::needs;
use kuota_snapshot::Snapshot;
use serde_json::{Value, json};

use super::{NOW, workload};
use crate::cluster::board::PANELS;
use crate::cluster::{Board, Phase};

const CONFIG: &str = "resources: {deviceClassMappings: [{name: a.io/gpu, deviceClassNames: [gpus]}]}";

fn apply(snapshot: &mut Snapshot, kind: &str, name: &str, spec: Value) {
    let is_ours = kind.ends_with("Queue") || ["ResourceFlavor", "Workload"].contains(&kind);
    let version = if is_ours { "kueue.x-k8s.io/v1beta2" } else { "resource.k8s.io/v1" };
    snapshot
        .apply(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}), "ns")
        .unwrap();
}

#[test]
fn a_claimant_is_held_until_its_device_appears_which_renews_no_other_panel() {
    let mut snapshot = Snapshot::empty(kuota_api::config::parse(CONFIG).unwrap(), Timestamp::from_seconds(NOW));
    let quotas = json!([{"name": "cpu", "nominalQuota": 4}, {"name": "a.io/gpu", "nominalQuota": 1}]);
    let groups = json!([{"coveredResources": ["cpu", "a.io/gpu"], "flavors": [{"name": "f", "resources": quotas}]}]);
    apply(&mut snapshot, "ResourceFlavor", "f", json!({}));
    for (name, claims) in [("claimant", json!([{"name": "c", "resourceClaimTemplateName": "t"}])), ("plain", json!([]))]
    {
        let mut spec = workload(name, 1, 0, &[])["spec"].take();
        (spec["queueName"], spec["podSets"][0]["template"]["spec"]["resourceClaims"]) = (name.into(), claims);
        apply(&mut snapshot, "ClusterQueue", name, json!({"namespaceSelector": {}, "resourceGroups": groups}));
        apply(&mut snapshot, "LocalQueue", name, json!({"clusterQueue": name}));
        apply(&mut snapshot, "Workload", name, spec);
    }
    let exactly = json!({"deviceClassName": "gpus", "count": 2, "selectors": [{"cel": {"expression": "true"}}]});
    let requests = json!([{"name": "r", "exactly": exactly}]);
    apply(&mut snapshot, "ResourceClaimTemplate", "t", json!({"spec": {"devices": {"requests": requests}}}));
    apply(&mut snapshot, "DeviceClass", "gpus", json!({}));

    let before = Board::build(snapshot.clone(), None, None, PANELS);
    let row = before.row("ns", "claimant").unwrap();
    let why = why_held(&before.panel_of(row).lifecycle, before.workload(row).unwrap());
    let expected = "ResourceClaimTemplate t, request r: each pod needs 2 matching devices of gpus; the cluster has 0";
    assert_eq!((row.phase, row.place, why.as_str()), (Phase::Held, None, expected));

    apply(&mut snapshot, "ResourceSlice", "s", json!({"driver": "a.io", "devices": [{"name": "a"}, {"name": "b"}]}));
    let after = Board::build(snapshot, None, Some(&before), PANELS);
    let row = after.row("ns", "claimant").unwrap();
    assert_eq!(row.never_fits.as_deref(), Some("needs 2 a.io/gpu, but f allows 1"));
    assert_eq!(needs(&after.panel_of(row).lifecycle, after.workload(row).unwrap()).to_string(), "2 a.io/gpu, 1 cpu");
    let edition = |board: &Board| board.panel_of(board.row("ns", "plain").unwrap()).edition;
    assert_eq!(edition(&after), edition(&before));
}
