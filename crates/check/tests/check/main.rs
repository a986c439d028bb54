//! Each case is a file in which a comment such as `#! unknown-field` marks every line that has a finding.

mod configuration;
mod devices;
mod elastic;
mod fleet;
mod fuzz;
mod jobs;
mod output;
mod provisioning;
mod queue_policy;
mod queues;
mod topology;
mod warnings;

use kuota_check::{Basis, Report, check};
use kuota_manifests::Reader;

/// Sound queues, for the cases to refer to.
const QUEUES: &str = "\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: research, namespace: ignored}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: spot
      resources: [{name: cpu, nominalQuota: 9.5}, {name: memory, nominalQuota: 36Gi}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main}
spec: {clusterQueue: research}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 100
";

fn report_on(basis: Basis, files: &[(&str, &str)]) -> Report {
    let mut reader = Reader::default();
    files.iter().for_each(|(name, text)| reader.add_source(name, text.as_bytes()));
    check(&reader.finish(), basis)
}

/// Checks `case` beside [`QUEUES`]. A mark is a code and then any words of the message; `#!` can be repeated.
#[track_caller]
fn expect(case: &str) -> Report {
    expect_on(Basis::default(), case)
}

#[track_caller]
fn expect_on(basis: Basis, case: &str) -> Report {
    let report = report_on(basis, &[("queues.yaml", QUEUES), ("case.yaml", case)]);
    let mut findings: Vec<_> = report.findings().collect();
    let mut absent = Vec::new();
    for (number, line) in (1..).zip(case.lines()) {
        for mark in line.split("#! ").skip(1).map(str::trim) {
            let (code, words) = mark.split_once(' ').unwrap_or((mark, ""));
            let found = findings.iter().position(|it| {
                (&*it.file, it.line, it.code.name()) == ("case.yaml", Some(number), code) && it.message.contains(words)
            });
            match found {
                Some(index) => _ = findings.remove(index),
                None => absent.push(format!("line {number}: {mark}")),
            }
        }
    }
    assert!(absent.is_empty() && findings.is_empty(), "not found: {absent:#?}\nnot expected: {findings:#?}");
    report
}

/// An object of one of Kueue's kinds, after a separator. `rest` begins on the line of its name.
fn object(kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: {kind}\nmetadata: {{name: {name}}}{rest}\n")
}

/// A ClusterQueue that selects every namespace.
fn cluster_queue(name: &str, spec: &str) -> String {
    object("ClusterQueue", name, &format!("\nspec:\n  namespaceSelector: {{}}\n  {spec}"))
}

/// One line of a spec.
fn quota(resource: &str, fields: &str) -> String {
    format!(
        "resourceGroups: [{{coveredResources: [{resource}], flavors: [{{name: spot, resources: [{{name: {resource}, {fields}}}]}}]}}]"
    )
}

/// A Job with a line of `metadata`, and one each of its spec, its pod's spec and its container's resources.
fn job(metadata: &str, [spec, pod, resources]: [&str; 3]) -> String {
    format!(
        "---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  generateName: train-\n  {metadata}\nspec:\n  {spec}\n  \
         template:\n    spec:\n      restartPolicy: Never\n      {pod}\n      containers:\n      - name: main\n        \
         image: busybox\n        resources:\n          {resources}\n"
    )
}

const IN_MAIN: &str = "labels: {kueue.x-k8s.io/queue-name: main}";
const ONE_CPU: &str = "requests: {cpu: 1}";

fn v1beta1(text: &str) -> String {
    text.replace("v1beta2", "v1beta1")
}
