//! The examples in `examples/frameworks/`. No operator runs: the test writes the status that one would.

use futures::future::join_all;
use kuota_sandbox::Api;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::{CONTROLLER, Cluster};
use crate::crds;
use crate::scenario::{Player, parse_yaml};

const NAMESPACE: &str = "frameworks";

/// `placed` is a pattern for the started job. The others are its status while it runs, once it has stopped, and at
/// its end, if it has one.
const SUSPENDABLE: &str = r#"
- file: jobset
  pod_sets: [{name: coordinator, count: 1}, {name: workers, count: 6}]
  placed: {suspend: false, replicatedJobs: [{name: workers, template: {spec: {template: &pod {spec: &pool {
    nodeSelector: {example.com/pool: batch}, tolerations: [{key: example.com/pool}]}}}}}]}
  active: {replicatedJobsStatus: [
    {name: coordinator, active: 1, ready: 1, succeeded: 0, failed: 0, suspended: 0},
    {name: workers, active: 2, ready: 2, succeeded: 0, failed: 0, suspended: 0}]}
  idle: {replicatedJobsStatus: []}
  done: {conditions: [{type: Completed, <<: &now {status: "True", reason: Seen, message: seen, lastTransitionTime: "${now}"}}]}
- &kubeflow
  file: pytorchjob
  pod_sets: [{name: master, count: 1}, {name: worker, count: 3}]
  placed: {runPolicy: {suspend: false}, pytorchReplicaSpecs: &workers {Worker: {template: *pod}}}
  active: {replicaStatuses: {Worker: {active: 2}}, conditions: [{type: Running, <<: *now}]}
  idle: {replicaStatuses: {Worker: {active: 0}}, conditions: []}
  done: {conditions: [{type: Succeeded, <<: *now}]}
- <<: *kubeflow
  file: tfjob
  pod_sets: [{name: chief, count: 1}, {name: ps, count: 1}, {name: worker, count: 2}]
  placed: {runPolicy: {suspend: false}, tfReplicaSpecs: *workers}
- <<: *kubeflow
  file: xgboostjob
  pod_sets: [{name: master, count: 1}, {name: worker, count: 2}]
  placed: {runPolicy: {suspend: false}, xgbReplicaSpecs: *workers}
- <<: *kubeflow
  file: paddlejob
  pod_sets: [{name: worker, count: 2}]
  placed: {runPolicy: {suspend: false}, paddleReplicaSpecs: *workers}
- <<: *kubeflow
  file: jaxjob
  pod_sets: [{name: worker, count: 4}]
  placed: {runPolicy: {suspend: false}, jaxReplicaSpecs: *workers}
- <<: *kubeflow
  file: mpijob
  pod_sets: [{name: launcher, count: 1}, {name: worker, count: 2}]
  placed: {runPolicy: {suspend: false}, mpiReplicaSpecs: *workers}
- file: trainjob
  pod_sets: [{name: node, count: 3, template: {spec: {containers: [{resources: {requests: {cpu: "2"}}}]}}}]
  placed: {suspend: false, runtimePatches: [{manager: kueue.x-k8s.io/manager, trainingRuntimeSpec: {template: {spec: {
    replicatedJobs: [{name: node, template: {spec: {template: *pod}}}]}}}}]}
  active: {jobsStatus: [{name: node, active: 1, ready: 1, succeeded: 0, failed: 0, suspended: 0}]}
  idle: {jobsStatus: [{name: node, active: 0, ready: 0, succeeded: 0, failed: 0, suspended: 1}]}
  done: {conditions: [{type: Complete, <<: *now}]}
- file: raycluster
  pod_sets: &ray-sets [{name: head, count: 1}, {name: workers, count: 2}]
  placed: &running-ray {suspend: false, <<: &ray {headGroupSpec: {template: *pod}, workerGroupSpecs: [{template: *pod}]}}
  active: {state: ready}
  idle: {state: suspended}
- file: rayjob
  pod_sets: [{name: head, count: 1}, {name: workers, count: 2}, {name: submitter, count: 1}]
  placed: {suspend: false, rayClusterSpec: *ray, submitterPodTemplate: *pod}
  active: {jobDeploymentStatus: Running, rayClusterStatus: {state: ready}}
  idle: {jobDeploymentStatus: Suspended, rayClusterStatus: null}
  done: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}
- file: rayservice
  pod_sets: *ray-sets
  placed: {rayClusterConfig: *running-ray}
  active: {conditions: [{type: Ready, <<: *now}]}
  idle: {conditions: []}
- file: appwrapper
  pod_sets: [{name: report-0, count: 2}]
  placed: {suspend: false, components: [{template: {kind: Job}, podSetInfos: [*pool]}]}
  active: {conditions: [{type: QuotaReserved, <<: *now}, {type: PodsReady, <<: *now}]}
  idle: {conditions: []}
  done: {phase: Succeeded}
- file: sparkapplication
  pod_sets: [{name: driver, count: 1}, {name: executor, count: 2}]
  placed: {suspend: false, driver: *pool, executor: *pool}
  active: {driverInfo: {}, applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: RUNNING}}
  idle: {applicationState: {state: SUSPENDED}}
  done: {applicationState: {state: COMPLETED}}
"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub file: String,
    pod_sets: Value,
    placed: Value,
    pub active: Value,
    idle: Value,
    pub done: Option<Value>,
}

impl Case {
    pub fn all() -> Vec<Self> {
        parse_yaml(SUSPENDABLE).unwrap_or_else(|error| panic!("{error}"))
    }
}

/// The objects of a file in `examples/frameworks/`. The last is the job.
pub struct Example(Vec<Value>);

impl Example {
    pub fn read(name: &str) -> Self {
        Self(crds::read_objects(&crate::repository(&format!("examples/frameworks/{name}.yaml"))))
    }

    /// A cluster that has the CRDs of these examples and their queue, and in which Kuota queues `frameworks`.
    pub async fn cluster(examples: &[Self], frameworks: &[&str]) -> Cluster {
        let mut cluster = Cluster::without_kuota().await;
        join_all(examples.iter().map(|example| example.install_crds(cluster.api()))).await;
        let config =
            json!({"integrations": {"frameworks": frameworks}, "featureGates": {"SparkApplicationIntegration": true}});
        cluster.start_kuota(CONTROLLER, &config).await;
        Self::read("cluster").create(cluster.api()).await;
        cluster
    }

    pub async fn install_crds(&self, api: &Api) {
        for object in &self.0 {
            let namespaced = object["metadata"]["namespace"].is_string();
            crds::install(api, text(&object["apiVersion"]), text(&object["kind"]), namespaced).await;
        }
    }

    /// All but the job.
    pub async fn create_referents(&self, api: &Api) {
        Self(self.0[..self.0.len() - 1].to_vec()).create(api).await;
    }

    /// Returns the job as it was first stored.
    pub async fn create(&self, api: &Api) -> Value {
        let mut stored = Value::Null;
        for object in &self.0 {
            let collection = api.collection(text(&object["apiVersion"]), text(&object["kind"])).await;
            let path = collection.expect("its CRD is installed").path(NAMESPACE) + "?fieldValidation=Strict";
            stored = api.post(&path, object).await.unwrap_or_else(|error| panic!("{path}: {}", error.message));
        }
        stored
    }
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

/// The scenario targets of a job and of its Workload.
pub fn targets(job: &Value) -> [Value; 2] {
    let name = &job["metadata"]["name"];
    [
        json!({"apiVersion": job["apiVersion"], "kind": job["kind"], "name": name}),
        json!({"kind": "Workload", "owner": name}),
    ]
}

/// A pattern for a Workload with this condition.
pub fn condition(kind: &str, status: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status}]}})
}

#[tokio::test]
async fn each_suspendable_kind_is_admitted_evicted_restored_and_admitted_again() {
    let cases = Case::all();
    let examples: Vec<_> = cases.iter().map(|case| Example::read(&case.file)).collect();
    let kinds = kuota_jobs::kinds().iter().map(|kind| kind.identity()).filter(|it| it.framework != "batch/job");
    let (frameworks, mut files): (Vec<_>, Vec<_>) = kinds.map(|it| (it.framework, it.kind.to_lowercase())).unzip();
    files.retain(|file| cases.iter().all(|case| case.file != *file));
    assert!(files.is_empty(), "these kinds have no example: {files:?}");

    let mut cluster = Example::cluster(&examples, &frameworks).await;
    let api = cluster.api().clone();
    let trips = join_all(cases.iter().zip(&examples).map(|(case, example)| round_trip(&api, case, example)));
    let failures: Vec<_> = trips.await.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));

    // A kind of runtime whose CRD came late, and a job that came before its runtime.
    crds::install(&api, "trainer.kubeflow.org/v1alpha1", "TrainingRuntime", true).await;
    cluster.play(NAMESPACE, LATE_RUNTIME).await;

    let mut service = Example::read("rayservice");
    service.0[0]["metadata"]["name"] = "cleaning".into();
    service.0[0]["metadata"]["finalizers"] = json!(["example.org/cleaning"]);
    service.0[0]["spec"]["rayClusterConfig"]["gcsFaultToleranceOptions"] = json!({"redisAddress": "redis"});
    service.create(&api).await;
    cluster.play(NAMESPACE, A_DELETED_SERVICE_KEEPS_ITS_QUOTA_WHILE_IT_CLEANS_UP).await;
}

async fn round_trip(api: &Api, case: &Case, example: &Example) -> Result<(), String> {
    let created = example.create(api).await;
    let [job, workload] = targets(&created);
    let restored = json!({"spec": {"$exactly": created["spec"]}, "metadata": {"annotations": {"$exactly": {}}}});
    let mut steps = vec![
        json!({"expect": workload, "count": 1, "match": {"spec": {"podSets": case.pod_sets}}}),
        json!({"expect": job, "match": {"spec": case.placed}}),
        json!({"patch": job, "status": {"status": case.active}}),
        json!({"expect": workload, "match": condition("PodsReady", "True"), "save": {"uid": "metadata/uid"}}),
        json!({"patch": workload, "with": {"spec": {"active": false}}}),
        json!({"expect": workload, "match": condition("Evicted", "True")}),
        json!({"expect": workload, "match": condition("QuotaReserved", "True"), "stays": 1}),
        json!({"patch": job, "status": {"status": case.idle}}),
        json!({"expect": workload, "match": condition("QuotaReserved", "False")}),
        json!({"expect": job, "match": restored}),
        json!({"patch": workload, "with": {"spec": {"active": true}}}),
        json!({"expect": job, "match": {"spec": case.placed}}),
        json!({"expect": workload, "count": 1, "match": {"metadata": {"uid": "${uid}"}}}),
    ];
    if let Some(done) = &case.done {
        steps.push(json!({"patch": job, "status": {"status": done}}));
        steps.push(json!({"expect": workload, "match": {"status": {"conditions": [{"type": "Finished", "reason": "Succeeded"}]}}}));
    }
    Player::new(api.clone(), NAMESPACE).play(&steps).await.map_err(|failure| format!("{}: {failure}", case.file))
}

const A_DELETED_SERVICE_KEEPS_ITS_QUOTA_WHILE_IT_CLEANS_UP: &str = "
- {expect: &own {kind: Workload, owner: cleaning}, match: &held {metadata: {finalizers: [kueue.x-k8s.io/resource-in-use]}, status: {conditions: [{type: Admitted}]}}}
- delete: &service {apiVersion: ray.io/v1, kind: RayService, name: cleaning}
- {expect: *own, match: *held, stays: 1}
- {patch: *service, with: {metadata: {finalizers: []}}}
- {expect: {kind: Workload, owner: cleaning, where: *held}, count: 0}
";

const LATE_RUNTIME: &str = r#"
- create:
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: {name: early, labels: {kueue.x-k8s.io/queue-name: main}}
    spec: {runtimeRef: {kind: TrainingRuntime, name: late}}
- expect: {kind: Event, where: {reason: ErrWorkloadCompose, involvedObject: {name: early}}}
  match: {message: "~late.*no such TrainingRuntime"}
- create:
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainingRuntime
    metadata: {name: late}
    spec:
      mlPolicy: {numNodes: 500}
      template:
        spec:
          replicatedJobs:
          - name: node
            template:
              metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
              spec: {template: {spec: {containers: [{name: node, image: app, resources: {requests: {cpu: "1"}}}]}}}
- {expect: {kind: Workload, owner: early}, match: {spec: {podSets: [{count: 500}]}}}
- patch: {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, name: late}
  with: {spec: {mlPolicy: {numNodes: 2}}}
- {expect: {kind: Workload, owner: early}, match: {spec: {podSets: [{count: 2}]}}}
- {expect: {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: early}, match: {spec: {suspend: false}}}
"#;
