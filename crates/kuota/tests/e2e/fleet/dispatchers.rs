//! Who is offered a job, and when.

use serde_json::json;

use super::rig::Fleet;
use super::rig::Worker::{East, West};
use super::team::{Job, check, yaml};
use crate::frameworks::condition;
use crate::steps::TEMPLATE;

pub async fn the_incremental_one_asks_a_step_of_workers_at_a_time(fleet: &mut Fleet) {
    let name = "kueue.x-k8s.io/multikueue-dispatcher-incremental";
    fleet.restart_manager(json!({"dispatcherName": name, "incrementalDispatcherConfig": {"stepSize": 1}})).await;
    let team = fleet.team("rounds").only(&[Job::Batch]).settle(&[West]).await.submit().await;
    team.expect(check("Pending", "^east: keeps it waiting: .*\nwest: is not nominated$")).await;
    team.has_left(West).await;

    // The rounds are counted from these, so this is as if the first had passed.
    let earlier = |path| json!({"op": "replace", "path": path, "value": "2020-01-01T00:00:00Z"});
    let conditions = json!([{"type": "QuotaReserved", "status": "True", "reason": "QuotaReserved", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]);
    let patch = json!([earlier("/status/admissionChecks/0/lastTransitionTime"), {"op": "replace", "path": "/status/conditions", "value": conditions}]);
    team.at_home(json!([{"patch": Job::Batch.workload(), "status": patch}])).await;
    team.runs_only_in(West).await;
    team.finish_in(West).await;
}

/// The test stands in for the Widget's own controller, which makes its Workload in the manager.
const WIDGET: &str = r#"
- create: [{apiVersion: example.org/v1, kind: Widget, metadata: {name: w}, spec: {managedBy: kueue.x-k8s.io/multikueue, size: 3}}]
- {expect: {apiVersion: example.org/v1, kind: Widget}, save: {uid: metadata/uid}}
- create:
  - kind: Workload
    metadata: {name: widget, ownerReferences: [{apiVersion: example.org/v1, kind: Widget, name: w, uid: "${uid}", controller: true}]}
    spec: {queueName: main, podSets: [{template: TEMPLATE}]}
"#;

const RIGHT_TO_WIDGETS: &str = "
- patch: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: multikueue}
  with: [{op: add, path: /rules/-, value: {apiGroups: [example.org], resources: [widgets], verbs: ['*']}}]
";

pub async fn an_external_one_decides_who_is_asked_also_for_an_external_framework(fleet: &mut Fleet) {
    fleet.team("default").abroad(West, yaml(RIGHT_TO_WIDGETS)).await;
    let widgets = json!([{"name": "Widget.v1.example.org"}]);
    fleet.restart_manager(json!({"dispatcherName": "example.org/ours", "externalFrameworks": widgets})).await;
    let team = fleet.team("external").settle(&[East, West]).await.submit().await;
    team.at_home(yaml(&WIDGET.replace("TEMPLATE", TEMPLATE))).await;
    team.expect(check("Pending", "^east: is not nominated\nwest: is not nominated$")).await;
    team.has_left(West).await;
    let workloads = json!({"kind": "Workload"});
    let reserved = json!({"expect": workloads, "count": 4, "match": condition("QuotaReserved", "True")});
    team.at_home(json!([reserved, {"patch": workloads, "status": {"status": {"nominatedClusterNames": ["west"]}}}]))
        .await;
    team.runs_only_in(West).await;

    let widget = json!({"apiVersion": "example.org/v1", "kind": "Widget", "name": "w"});
    let copy = json!({"metadata": {"annotations": {"kueue.x-k8s.io/prebuilt-workload-name": "widget"}}, "spec": {"$exactly": {"size": 3}}});
    let progress = json!({"status": {"turned": 2}});
    team.abroad(West, json!([{"expect": widget, "match": copy}, {"patch": widget, "status": progress}])).await;
    team.at_home(json!([{"expect": widget, "match": progress}, {"delete": widget}])).await;
    team.abroad(West, json!([{"expect": widget, "count": 0}])).await;
    team.finish_in(West).await;
}
