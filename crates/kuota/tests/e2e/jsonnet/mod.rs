//! The Jsonnet library, evaluated by the real `jsonnet`.

use std::collections::BTreeMap;
use std::fs;

use kuota_sandbox::Program;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::cluster::{Cluster, programs};
use crate::crds::read_objects;
use crate::{repository, tools};

/// Evaluates `source`, which can import the library, `compare.libsonnet`, and `input` as `input.json`.
async fn evaluate(source: &str, input: &Value) -> Value {
    let folder = TempDir::new().expect("a temporary folder");
    fs::write(folder.path().join("input.json"), input.to_string()).expect("a writable folder");
    let mut jsonnet = Command::new(tools::program("jsonnet").await);
    for path in [repository("deploy/jsonnet"), repository("crates/kuota/tests/e2e/jsonnet"), folder.path().into()] {
        jsonnet.arg("--jpath").arg(path);
    }
    let output = jsonnet.args(["--exec", source]).output().await.expect("jsonnet can be started");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("jsonnet prints JSON")
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Verdicts {
    right: Vec<String>,
    wrong: Vec<String>,
    missing: Vec<String>,
    extra: Vec<String>,
}

/// Sorts the findings of an expression over `library`, `compare` and `input`.
async fn verdicts(findings: &str, input: &Value) -> Verdicts {
    let source = format!(
        "local library = (import 'main.libsonnet').kueue, input = import 'input.json';
         local compare = import 'compare.libsonnet';
         {findings}"
    );
    let mut sorted = BTreeMap::<String, Vec<Value>>::new();
    for finding in evaluate(&source, input).await.as_array().expect("a list of findings") {
        let verdict = finding["verdict"].as_str().expect("a verdict");
        sorted.entry(verdict.to_owned()).or_default().push(finding["function"].clone());
    }
    serde_json::from_value(json!(sorted)).expect("known verdicts")
}

const NONE: [&str; 0] = [];

#[tokio::test]
async fn every_field_of_every_crd_has_its_functions_and_there_are_no_others() {
    let files = fs::read_dir(repository("deploy/crds")).unwrap().map(|entry| entry.unwrap().path());
    let mut crds: Vec<_> = files.flat_map(|file| read_objects(&file)).collect();
    crds.retain(|object| object["kind"] == "CustomResourceDefinition" && object["spec"]["group"] == "kueue.x-k8s.io");
    let every_kind = "[finding for crd in input for version in crd.spec.versions
                               for finding in compare().kind(library, crd, version)]";
    let verdicts = verdicts(every_kind, &crds.into()).await;
    assert_eq!([verdicts.wrong, verdicts.missing, verdicts.extra].concat(), NONE);
    assert_eq!(verdicts.right.iter().filter(|function| function.ends_with(".mixin.new")).count(), 22);
    for function in [
        "v1beta1.clusterQueue.spec.withCohort",
        "v1beta2.clusterQueue.spec.withResourceGroupsMixin",
        "v1beta2.clusterQueue.spec.resourceGroups.flavors.resources.withNominalQuota",
        "v1beta2.clusterQueue.spec.preemption.borrowWithinCohort.withPolicy",
    ] {
        assert!(verdicts.right.iter().any(|right| right == function), "{function} was not checked");
    }
}

#[tokio::test]
async fn metadata_keeps_its_old_functions_and_versions_are_at_the_top_too() {
    let source = "local kueue = import 'main.libsonnet'; local metadata = kueue.v1beta1.localQueue.metadata;
        kueue.v1beta2.localQueue.new('a') + metadata.withClusterName(clusterName='b') + metadata.withSelfLink('c')";
    let expected = json!({"name": "a", "clusterName": "b", "selfLink": "c"});
    assert_eq!(evaluate(source, &Value::Null).await["metadata"], expected);
}

/// A Workload that has to borrow, in the older version.
const WORKLOAD: &str = "
local workload = (import 'main.libsonnet').kueue.v1beta1.workload;
local podSet = workload.spec.podSets, container = podSet.template.spec.containers;
workload.new('train') + workload.metadata.withNamespace('serving') + workload.spec.withQueueName('default')
+ workload.spec.withPodSets(
  podSet.withName('main') + podSet.withCount(2) + podSet.template.spec.withRestartPolicy('Never')
  + podSet.template.spec.withContainers(
    container.withName('main') + container.withImage('trainer') + container.resources.withRequests({ cpu: '5' })))";

const IT_BORROWS: &str = r#"
- expect: {kind: Workload, namespace: serving, name: train}
  match: {status: {conditions: [{type: Admitted, status: "True"}]}}
  within: 120
- expect: {kind: ClusterQueue, name: serving}
  match: {status: {flavorsUsage: [{name: standard, resources: [{name: cpu, total: "10", borrowed: "6"}]}]}}
  within: 120
"#;

#[tokio::test]
async fn the_example_applies_and_built_in_types_have_the_fields_that_the_api_server_knows() {
    let example = evaluate("import 'example.jsonnet'", &Value::Null).await;
    let workload = evaluate(WORKLOAD, &Value::Null).await;
    let programs = programs().await;
    let mut cluster = Cluster::start(&json!({})).await;
    for objects in [example, workload] {
        let file = cluster.folder().join("rendered.json");
        fs::write(&file, objects.to_string()).unwrap();
        let mut kubectl = Command::new(programs.path(Program::Kubectl));
        kubectl.env("KUBECONFIG", cluster.kubeconfig()).env("KUBECACHEDIR", cluster.folder().join("kubectl"));
        let output = kubectl.args(["apply", "--validate=strict", "-f"]).arg(file).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    cluster.play("jsonnet", IT_BORROWS).await;
    let schemas = cluster.api().get("/openapi/v3/api/v1").await.unwrap()["components"]["schemas"].take();
    drop(cluster);

    let built_in = "
        local workload = library.v1beta2.workload;
        local metadata = input['io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta'].properties;
        local template = input['io.k8s.api.core.v1.PodTemplateSpec'].properties;
        // The convention has no functions for these lists' items, and only five fields in a template's metadata.
        local own = metadata { managedFields: { type: 'array' }, ownerReferences: { type: 'array' } };
        local embedded = { [key]: own[key] for key in ['annotations', 'finalizers', 'labels', 'name', 'namespace'] };
        local against = compare(input { 'io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta': { properties: embedded } });
        against.fields(workload.metadata, own, ['metadata'], ['metadata'])
        + against.fields(workload.spec.podSets.template, template, ['template'], ['template'])";
    let verdicts = verdicts(built_in, &schemas).await;
    // Extras are the fields of a newer Kubernetes.
    assert_eq!([verdicts.wrong, verdicts.missing].concat(), NONE);
    assert!(verdicts.right.len() > 1000, "only {} functions were checked", verdicts.right.len());
}
