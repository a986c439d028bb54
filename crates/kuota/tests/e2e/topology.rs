//! Placement on nodes, where it takes the kube-scheduler or a restart to show it.

use kuota_sandbox::{KUEUE, Patch, Signal};
use serde_json::{Value, json};

use crate::cluster::{CONTROLLER, Cluster};
use crate::scenario::parse_yaml;
use crate::terminal::Terminal;

/// Prints the index and the node of each running pod, once there are four and none is on `$lost`.
const SHOW_PODS: &str = r#"
show() {
  kubectl get pods -n training --field-selector="status.phase=Running,spec.nodeName!=$lost" --no-headers \
    -o 'custom-columns=:.metadata.labels.batch\.kubernetes\.io/job-completion-index,:.spec.nodeName' | sort
}
until [ "$(show | wc -l)" = 4 ]; do sleep 0.5; done
show | xargs
"#;

#[tokio::test]
async fn a_gang_lands_in_one_rack_and_survives_the_loss_of_a_node() {
    let mut terminal = Terminal::start(&["-f", "examples/racks/cluster.yaml"], "").await;
    terminal.line_with("Applied").await;
    let job = crate::repository("examples/racks/jobs.yaml");
    let submit = format!("kubectl wait --for=create node/gpu-node-6 >&2\nkubectl create -f '{}' >&2", job.display());
    let pods = terminal.shell(&format!("{submit}\nlost=none{SHOW_PODS}")).await;
    assert_eq!(pods, "0 gpu-node-1 1 gpu-node-1 2 gpu-node-2 3 gpu-node-2");

    let pods = terminal.shell(&format!("lost=gpu-node-2\nkubectl delete node $lost >&2{SHOW_PODS}")).await;
    assert_eq!(pods, "0 gpu-node-1 1 gpu-node-1 2 gpu-node-3 3 gpu-node-3");
    assert_eq!(terminal.shell("kubectl get job -n training gang -o jsonpath={.metadata.generation}").await, "2");
    terminal.signal(Signal::INT);
    assert!(terminal.exit().await.0.success());
}

/// Rack `a` is the tighter fit, so a job in `b` is there only if its placement was kept.
const BEFORE: &str = r#"
- create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: Topology, metadata: {name: hall}, spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
  - {kind: ResourceFlavor, metadata: {name: racked}, spec: {nodeLabels: {pool: racked}, topologyName: hall}}
  - kind: ClusterQueue
    metadata: {name: main}
    spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: racked, resources: [{name: cpu, nominalQuota: 20}]}]}]}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - &node
    kind: Node
    metadata: {name: n-b1-x, labels: {pool: racked, rack: b, kubernetes.io/hostname: n-b1-x}}
    status: {allocatable: {cpu: 2, pods: 9}, conditions: &ready [{type: Ready, status: "True"}]}
  - {<<: *node, metadata: {name: n-b2-x, labels: {pool: racked, rack: b, kubernetes.io/hostname: n-b2-x}}}
  - {<<: *node, metadata: {name: spare, labels: {pool: racked, rack: b, kubernetes.io/hostname: spare}}}
  - kind: Node
    metadata: {name: tight, labels: {pool: racked, rack: a, kubernetes.io/hostname: tight}}
    status: {allocatable: {cpu: 4, pods: 9}, conditions: *ready}
"#;

const STARTED_BY_KUEUE: &str = r#"
- create:
  - kind: Job
    metadata: {name: old, labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      parallelism: 4
      completions: 4
      completionMode: Indexed
      template: &started
        metadata:
          labels: &labels {kueue.x-k8s.io/podset: main}
          annotations: &annotations {kueue.x-k8s.io/podset-required-topology: rack, kueue.x-k8s.io/workload: old}
        spec: &spec
          restartPolicy: Never
          # With the defaults that a Job gets, as its Workload has them too.
          containers: &containers
          - {name: c, image: i, resources: {requests: {cpu: 1}}, imagePullPolicy: Always, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}
          nodeSelector: {pool: racked}
          schedulingGates: [{name: kueue.x-k8s.io/topology}]
  - kind: Pod
    metadata: {name: sent, labels: {<<: *labels, batch.kubernetes.io/job-completion-index: "0"}, annotations: *annotations}
    spec: {containers: *containers, nodeName: n-b1-x, nodeSelector: {pool: racked, kubernetes.io/hostname: n-b1-x}}
  - {kind: Pod, metadata: {name: gated, labels: {<<: *labels, batch.kubernetes.io/job-completion-index: "2"}, annotations: *annotations}, spec: *spec}
- {expect: {kind: Job}, save: {uid: metadata/uid}}
- create:
  - kind: Workload
    metadata: {name: old, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: old, uid: "${uid}", controller: true}]}
    spec:
      queueName: main
      podSets:
      - name: main
        count: 4
        template: {spec: {restartPolicy: Never, containers: *containers}}
        topologyRequest: {required: rack, podIndexLabel: batch.kubernetes.io/job-completion-index}
  # This one is from a Kueue that had yet to replace a node.
  - kind: Workload
    metadata: {name: ailing}
    spec: {queueName: main, podSets: [{name: main, count: 1, template: {spec: {containers: *containers}}, topologyRequest: {required: rack}}]}
"#;

/// Not the cut that Kuota would choose, so that a rewrite would show.
const SLICES: &str = "[
  {domainCount: 2, valuesPerLevel: [{individual: {prefix: n-, roots: [b1-x, b2-x]}}], podCounts: {individual: [2, 2]}}]";

const AFTER: &str = r#"
- {expect: {kind: Pod, name: gated}, match: {spec: {schedulingGates: null, nodeSelector: {kubernetes.io/hostname: n-b2-x}}}}
- expect: {kind: Workload, name: ailing}
  match: {status: {unhealthyNodes: null, admission: {podSetAssignments: [{topologyAssignment: {slices: [{valuesPerLevel: [{universal: spare}]}]}}]}}}
# Rack b would hold this one only if the old job's room were taken for free.
- create:
  - kind: Job
    metadata: {name: new, labels: {kueue.x-k8s.io/queue-name: main}}
    spec:
      parallelism: 5
      template:
        metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}
        spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}
- {expect: {kind: Workload, owner: new}, match: {status: {admission: null, conditions: [{type: QuotaReserved, message: "~rack"}]}}}
- {patch: {kind: Job, name: old}, status: {status: {active: 4, ready: 4, startTime: "${now}"}}}
- expect: {kind: Workload, name: old}
  match: {status: {conditions: [{type: PodsReady, status: "True"}], admission: {podSetAssignments: [{topologyAssignment: {slices: {$exactly: SLICES}}}]}}}
- {expect: {kind: Job, name: old}, match: {metadata: {generation: 1}}}
"#;

#[tokio::test]
async fn a_job_that_kueue_placed_keeps_its_placement() {
    let mut cluster = Cluster::without_kuota().await;
    cluster.start_kuota(CONTROLLER, &json!({"waitForPodsReady": {"timeout": "1h", "blockAdmission": false}})).await;
    cluster.play("team", BEFORE).await;
    cluster.kill(CONTROLLER).unwrap();
    cluster.remove_webhooks().await;
    cluster.play("team", STARTED_BY_KUEUE).await;
    let lost = json!([
        {"domainCount": 1, "valuesPerLevel": [{"universal": "lost"}], "podCounts": {"universal": 1}},
    ]);
    leave_status(&cluster, "old", placed(4, parse_yaml(SLICES).unwrap())).await;
    let mut ailing = placed(1, lost);
    ailing["unhealthyNodes"] = json!([{"name": "lost"}]);
    leave_status(&cluster, "ailing", ailing).await;

    cluster.restart(CONTROLLER).unwrap();
    cluster.await_controller(CONTROLLER).await.unwrap();
    cluster.play("team", &AFTER.replace("SLICES", &SLICES.replace('\n', ""))).await;
}

fn placed(count: u32, slices: Value) -> Value {
    let assignment = json!({
        "name": "main",
        "count": count,
        "flavors": {"cpu": "racked"},
        "resourceUsage": {"cpu": count.to_string()},
        "topologyAssignment": {"levels": ["kubernetes.io/hostname"], "slices": slices},
    });
    let since = format!("{:.0}", k8s_openapi::jiff::Timestamp::now());
    let condition =
        |kind| json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": since});
    let conditions = ["QuotaReserved", "Admitted"].map(condition);
    json!({"admission": {"clusterQueue": "main", "podSetAssignments": [assignment]}, "conditions": conditions})
}

async fn leave_status(cluster: &Cluster, name: &str, status: Value) {
    let patch = json!({"apiVersion": KUEUE, "kind": "Workload", "metadata": {"name": name}, "status": status});
    let path = format!("/apis/{KUEUE}/namespaces/team/workloads/{name}/status?fieldManager=kueue-admission&force=true");
    cluster.api().patch(&path, Patch::Apply, &patch).await.expect("a valid status");
}
