//! Queues behind a provisioning check.

use crate::desk::{Desk, queue};

const CHECK: &str = "---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: nodes}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: bulk}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 9}
";

fn config(fields: &str) -> String {
    let spec = format!("{{provisioningClassName: bulk, {fields}}}");
    format!(
        "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ProvisioningRequestConfig, metadata: {{name: bulk}}, spec: {spec}}}"
    )
}

/// It takes the whole queue for a minute.
fn job(name: &str, after: u32, label: &str) -> String {
    let labels = format!("{{kueue.x-k8s.io/queue-name: main, {label}}}");
    let container = "{name: c, image: i, command: [sleep, '60'], resources: {requests: {cpu: 2}}}";
    format!(
        "---
apiVersion: batch/v1
kind: Job
metadata: {{name: {name}, namespace: a, labels: {labels}, annotations: {{sandbox.kuota.dev/submit-after: {after}s}}}}
spec: {{template: {{spec: {{restartPolicy: Never, containers: [{container}]}}}}}}
"
    )
}

fn desk(label_of_second: &str) -> Desk {
    let fields = "admissionChecksStrategy: {admissionChecks: [{name: nodes}]}\n  preemption: {withinClusterQueue: LowerPriority}";
    let all = queue("a", 2, fields) + CHECK + &job("first", 0, "") + &job("second", 10, label_of_second);
    Desk::with(&[
        ("all.yaml", &all),
        ("any.yaml", &config("")),
        ("gpus.yaml", &config("managedResources: [nvidia.com/gpu]")),
    ])
}

#[test]
fn a_job_holds_its_quota_while_its_nodes_come_and_that_counts_as_waiting() {
    let (desk, line) = (desk(""), "-f all.yaml -f any.yaml --provisioning-delay 2m");
    assert_eq!(desk.events(line, "reserved"), ["0 a/first a plain", "180 a/second a plain"]);
    assert_eq!(desk.events(line, "started"), ["120 a/first a plain", "300 a/second a plain"]);
    let report = desk.run(line);
    let total = &report.runs[0].total;
    assert_eq!(
        (total.wait_seconds.as_ref().map(|waits| waits.longest), total.resources[0].average),
        (Some(290.0), 2.0)
    );
    assert_eq!(report.warnings, [""; 0]);
}

#[test]
fn one_that_is_preempted_meanwhile_loses_no_work_and_asks_again() {
    let (desk, line) = (desk("kueue.x-k8s.io/priority-class: high"), "-f all.yaml -f any.yaml --provisioning-delay 2m");
    assert_eq!(desk.events(line, "started"), ["130 a/second a plain", "310 a/first a plain"]);
    let total = desk.run(line).runs.remove(0).total;
    assert_eq!((total.finished, total.preemptions, total.lost_seconds, total.resources[0].peak), (2, 1, 0.0, 2.0));
}

#[test]
fn only_jobs_that_need_nodes_wait_and_only_if_a_delay_is_set() {
    let (desk, at_once) = (desk(""), ["0 a/first a plain", "60 a/second a plain"]);
    assert_eq!(desk.events("-f all.yaml -f gpus.yaml --provisioning-delay 2m", "started"), at_once);
    assert_eq!(desk.events("-f all.yaml -f any.yaml", "started"), at_once);
    assert!(desk.run("-f all.yaml -f any.yaml").warnings[0].contains("--provisioning-delay sets a time"));
    let error = desk.try_run("-f all.yaml").unwrap_err();
    assert!(error.contains("AdmissionChecks that are not active: nodes"), "{error}");
}
