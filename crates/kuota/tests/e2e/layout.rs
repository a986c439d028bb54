//! Simulated nodes in blocks and racks, and what becomes of their pods when one is taken away.

use kuota_sandbox::{Simulation, WORKLOAD_CONTROLLERS};
use serde_json::json;

use crate::cluster::{CONTROLLER, Cluster};

const STEPS: &str = r#"
- create:
  - kind: Topology
    metadata: {name: site}
    spec: {levels: [{nodeLabel: example.org/block}, {nodeLabel: example.org/rack}, {nodeLabel: kubernetes.io/hostname}]}
  - kind: ResourceFlavor
    metadata: {name: gpu, annotations: {sandbox.kuota.dev/layout: 2x2x2, sandbox.kuota.dev/node-size: cpu=4}}
    spec: {nodeLabels: {pool: gpu}, topologyName: site}
- expect: {kind: Node, apiVersion: v1}
  count: 8
  match: {metadata: {labels: {pool: gpu}}, status: {allocatable: {cpu: "4"}}}
- create:
  - kind: Pod
    metadata: {name: orphan, finalizers: [example.org/witness]}
    spec: {nodeSelector: {kubernetes.io/hostname: gpu-node-1}, containers: [{name: c, image: i}]}
  - kind: Pod
    metadata: {name: evicted}
    spec: {nodeSelector: {kubernetes.io/hostname: gpu-node-2}, containers: [{name: c, image: i}]}
  - kind: Pod
    metadata: {name: bystander}
    spec: {nodeSelector: {example.org/block: b2, example.org/rack: r4}, containers: [{name: c, image: i}]}
- {expect: {kind: Pod}, count: 3, match: {status: {phase: Running}}, within: 60}
- delete: {kind: Node, apiVersion: v1, name: gpu-node-1}
- patch: {kind: Node, apiVersion: v1, name: gpu-node-2}
  with: {spec: {taints: [{key: broken, effect: NoExecute}]}}
- expect: {kind: Pod, name: orphan}
  match:
    metadata: {deletionGracePeriodSeconds: 0}
    status: {phase: Failed, conditions: [{type: DisruptionTarget, status: "True", reason: DeletionByPodGC}]}
- {expect: {kind: Pod, name: evicted}, count: 0, within: 60}
- {expect: {kind: Pod, name: bystander}, match: {status: {phase: Running}}}
- {expect: {kind: Node, apiVersion: v1}, count: 7}
"#;

#[tokio::test]
async fn a_node_that_is_taken_away_stays_away_and_its_pods_end() {
    let mut cluster = Cluster::without_kuota().await;
    cluster.start_kuota(CONTROLLER, &json!({})).await;
    cluster.start_builtin_controllers(WORKLOAD_CONTROLLERS).unwrap();
    cluster.start_scheduler().unwrap();
    let _simulation = Simulation::start(cluster.api());
    cluster.play("default", STEPS).await;
}
