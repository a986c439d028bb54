//! Dynamic resource allocation, beyond what `testdata/scenarios/devices.yaml` can say.

use serde_json::json;

use crate::cluster::{CONTROLLER, Cluster};
use crate::steps::{QUEUED, UNLABELLED, admitted, queue_of_one, submit};
use crate::terminal::Terminal;

#[tokio::test]
async fn the_example_runs_on_devices_that_the_real_scheduler_allocates() {
    let arguments = ["--config", "examples/devices/config.yaml", "-f", "examples/devices", "--exit-when-done"];
    let mut terminal = Terminal::start(&arguments, "").await;
    let (status, errors) = terminal.exit().await;
    assert!(status.success(), "{status}: {errors}");
    terminal.assert_order(&["started research/train", "finished research/train", "finished research/evaluate"]);
    let waiting = terminal.jobs("waiting");
    assert!(
        waiting.contains(&("research/evaluate", "needs 3 example.com/gpu; standard has 2 of 4 free")),
        "{waiting:?}"
    );
}

#[tokio::test]
async fn a_cluster_without_the_api_holds_back_only_the_jobs_that_claim_devices() {
    let mut cluster = Cluster::with_flags(vec!["--runtime-config=resource.k8s.io/v1=false".to_owned()]).await;
    let mappings = json!([{"name": "a.io/gpu", "deviceClassNames": ["gpus"]}]);
    cluster.start_kuota(CONTROLLER, &json!({"resources": {"deviceClassMappings": mappings}})).await;
    let claims = "resourceClaims: [{name: c, resourceClaimTemplateName: gpus}], restartPolicy";
    let held = "- {expect: {kind: Workload, owner: claimant}, match: {status: {conditions: \
        [{reason: Inadmissible, message: '~does not serve resource.k8s.io/v1'}]}}}\n";
    let claimant = submit("claimant", QUEUED).replace("restartPolicy", claims);
    let steps = [queue_of_one(UNLABELLED), claimant, held.to_owned(), submit("plain", QUEUED), admitted("plain")];
    cluster.play_all("team", &steps).await;
}

#[test]
fn a_selector_that_does_not_compile_stops_the_start() {
    let counter =
        json!({"name": "memory", "driver": "a.io", "deviceSelector": {"cel": {"expression": "devise.driver"}}});
    let mappings = json!([{"name": "gpu.memory", "deviceClassNames": ["parts"], "sources": [{"counter": counter}]}]);
    let folder = tempfile::tempdir().unwrap();
    let (config, kubeconfig) = (folder.path().join("config.yaml"), folder.path().join("absent"));
    std::fs::write(&config, json!({"resources": {"deviceClassMappings": mappings}}).to_string()).unwrap();
    let mut command = std::process::Command::new(crate::KUOTA);
    let output = command.args(["run", "--config"]).arg(config).arg("--kubeconfig").arg(kubeconfig).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && errors.contains("deviceClassMappings[0].sources[0]"), "{errors}");
    assert!(errors.contains("no variable devise"), "{errors}");
}
