//! What `kuota diff` predicts for jobs that claim devices.

use kuota_overview::diff::{Diff, Refusal, predict};
use kuota_snapshot::Snapshot;
use serde_json::{Value, json};

use crate::fixtures::{NOW, object, waiting};

const CONFIG: &str = "resources: {deviceClassMappings: [{name: a.io/gpu, deviceClassNames: [gpus]}]}";

fn queue(gpus: u32) -> Value {
    let quotas = json!([{"name": "cpu", "nominalQuota": 9}, {"name": "a.io/gpu", "nominalQuota": gpus}]);
    let groups = json!([{"coveredResources": ["cpu", "a.io/gpu"], "flavors": [{"name": "std", "resources": quotas}]}]);
    object("ClusterQueue", "a", json!({"namespaceSelector": {}, "resourceGroups": groups}))
}

fn of_devices(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn template(name: &str, count: u32) -> Value {
    let requests = json!([{"name": "r", "exactly": {"deviceClassName": "gpus", "count": count}}]);
    of_devices("ResourceClaimTemplate", name, json!({"spec": {"devices": {"requests": requests}}}))
}

/// With four GPUs: `large` needs six, `early` lacks its template, and `legacy` asks for a resource that has no quota.
fn diff(manifest: &Value) -> Result<Diff, Refusal> {
    let claimant = |name: &str, template: &str| {
        let mut workload = waiting("a", name, 1);
        let claims = json!([{"name": "c", "resourceClaimTemplateName": template}]);
        workload["spec"]["podSets"][0]["template"]["spec"]["resourceClaims"] = claims;
        workload
    };
    let mut legacy = waiting("a", "legacy", 1);
    legacy["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["resources"]["limits"] = json!({"b.io/card": 3});
    let mut cluster = Snapshot::empty(kuota_api::config::parse(CONFIG).expect("it is valid"), NOW);
    let local = object("LocalQueue", "main", json!({"clusterQueue": "a"}));
    let settings = [object("ResourceFlavor", "std", json!({})), queue(4), local, template("six", 6)];
    for object in settings.into_iter().chain([claimant("large", "six"), claimant("early", "two"), legacy]) {
        cluster.apply(&object, "a").expect("it is valid");
    }
    predict(&cluster, kuota_manifests::parse("new.yaml", &manifest.to_string()).expect("YAML"), "a")
}

#[test]
fn quota_a_template_and_a_class_each_start_the_job_that_waits_for_them() {
    let class = of_devices("DeviceClass", "gpus", json!({"extendedResourceName": "b.io/card"}));
    for (manifest, job, gpus) in [(queue(6), "a/large", 6), (template("two", 2), "a/early", 2), (class, "a/legacy", 3)]
    {
        let diff = diff(&manifest).unwrap();
        let starts: Vec<_> = diff.starts.iter().map(|it| format!("{} {}", it.job, it.resources)).collect();
        assert_eq!(starts, [format!("{job} {gpus} a.io/gpu, 1 cpu")]);
    }
}

#[test]
fn a_template_that_is_too_dear_strands_its_job_and_a_stored_one_cannot_change() {
    let stranded = diff(&template("two", 5)).unwrap().never_fit;
    let stranded: Vec<_> = stranded.iter().map(|it| format!("{} {}", it.job, it.reason)).collect();
    assert_eq!(stranded, ["a/early needs 5 a.io/gpu, but std allows 4"]);
    assert_eq!(diff(&template("six", 6)).unwrap().changes, []);
    assert!(diff(&template("six", 1)).unwrap_err().to_string().contains("delete the template first"));
}
