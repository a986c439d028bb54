//! Elastic jobs under the real Job controller. No pod is scheduled, so each that has lost its gates counts as running.

use serde_json::json;

use crate::cluster::{CONTROLLER, Cluster};

/// 6 CPUs, of which another Workload has 3.
const QUEUES: &str = r#"
- create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: plain}, spec: FLAVOR}
  - kind: ClusterQueue
    metadata: {name: main}
    spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 6}]}]}]}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - kind: Workload
    metadata: {name: other}
    spec: {queueName: main, podSets: [{count: 1, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 3}}}]}}}]}
- {expect: {kind: Workload, name: other}, match: {status: {conditions: [{type: Admitted, status: "True"}]}}}
- create:
  - kind: Job
    metadata: {name: frames, labels: {kueue.x-k8s.io/queue-name: main}, annotations: {kueue.x-k8s.io/elastic-job: "true"}}
    spec:
      parallelism: 2
      completions: 40
      template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}
"#;
const MAKE_ROOM: &str = "- delete: {kind: Workload, name: other}\n";
const NEVER_STOPPED: &str = "- {expect: {kind: Event, where: {reason: Stopped}}, count: 0}\n";

async fn start() -> Cluster {
    let mut cluster = Cluster::without_kuota().await;
    cluster.start_kuota(CONTROLLER, &json!({})).await;
    cluster.start_builtin_controllers(&["job-controller"]).expect("the controller manager starts");
    cluster
}

fn scale_to(pods: u32) -> String {
    format!("- {{patch: {{kind: Job, name: frames}}, with: {{spec: {{parallelism: {pods}}}}}}}\n")
}

fn runs(pods: u32, of: u32) -> String {
    format!(
        "- {{expect: {{kind: Pod}}, count: {of}}}\n\
         - {{expect: {{kind: Pod, where: {{spec: {{schedulingGates: null}}}}}}, count: {pods}, stays: 1.5}}\n"
    )
}

fn waits_for(pods: u32) -> String {
    let waiting = "{status: {admission: null, conditions: {$none: {type: Finished}}}}";
    format!(
        "- {{expect: {{kind: Workload, owner: frames, where: {waiting}}}, count: 1, \
         match: {{spec: {{podSets: [{{count: {pods}}}]}}, status: {{conditions: [{{message: '~from 2 to {pods} pods'}}]}}}}}}\n"
    )
}

#[tokio::test]
async fn scaled_beyond_its_quota_twice_and_across_a_restart_it_runs_only_covered_pods() {
    let mut cluster = start().await;
    cluster.play_all("studio", &[QUEUES.replace("FLAVOR", "{}"), runs(2, 2), scale_to(4), scale_to(5)]).await;
    cluster.kill(CONTROLLER).unwrap();
    cluster.restart(CONTROLLER).unwrap();
    cluster.await_controller(CONTROLLER).await.unwrap();
    cluster
        .play_all("studio", &[waits_for(5), runs(2, 5), scale_to(8), waits_for(8), MAKE_ROOM.into(), runs(2, 8)])
        .await;
    cluster.play_all("studio", &[scale_to(6), runs(6, 6), NEVER_STOPPED.into()]).await;
}

const NODES: &str = r#"
- create:
  - {kind: Topology, metadata: {name: hall}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
  - kind: Node
    metadata: {name: large, labels: {pool: p, kubernetes.io/hostname: large}}
    status: {allocatable: {cpu: 6, pods: 9}, conditions: [{type: Ready, status: "True"}]}
"#;
const MORE_QUOTA: &str = r#"
- {patch: {kind: ClusterQueue, name: main}, with: {spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 20}]}]}]}}}
"#;
const ANOTHER_NODE: &str = r#"
- create:
  - kind: Node
    metadata: {name: small, labels: {pool: p, kubernetes.io/hostname: small}}
    status: {allocatable: {cpu: 1, pods: 9}, conditions: [{type: Ready, status: "True"}]}
"#;
const SPREAD: &str = r#"
- {expect: {kind: Pod, where: {spec: {nodeSelector: {kubernetes.io/hostname: large}}}}, count: 3}
- {expect: {kind: Pod, where: {spec: {nodeSelector: {kubernetes.io/hostname: small}}}}, count: 1}
"#;

#[tokio::test]
async fn on_a_topology_its_pods_stay_where_they_are_and_only_the_new_ones_need_room() {
    let (mut cluster, queues) =
        (start().await, QUEUES.replace("FLAVOR", "{nodeLabels: {pool: p}, topologyName: hall}"));
    cluster.play_all("studio", &[NODES.into(), queues, MORE_QUOTA.into(), runs(2, 2), scale_to(4), waits_for(4)]).await;
    cluster
        .play_all("studio", &[runs(2, 4), ANOTHER_NODE.into(), runs(4, 4), SPREAD.into(), NEVER_STOPPED.into()])
        .await;
}
