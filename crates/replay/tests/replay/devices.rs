//! Jobs that claim devices.

use crate::desk::Desk;

const EXAMPLE: &str = "--config examples/devices/config.yaml -f examples/devices";

#[test]
fn a_job_waits_for_the_devices_that_another_has_claimed() {
    let starts = ["0 research/train research standard", "6 research/evaluate research standard"];
    assert_eq!(Desk::with(&[]).events(EXAMPLE, "started"), starts);
}

#[test]
fn a_template_counts_in_its_own_namespace_and_a_job_without_one_is_not_queued() {
    let objects = |namespace: &str| {
        format!(
            "---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {{name: main, namespace: {namespace}}}, spec: {{clusterQueue: research}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {{name: evaluate, namespace: {namespace}, labels: {{kueue.x-k8s.io/queue-name: main}}}}
spec:
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{{name: gpus, resourceClaimTemplateName: three-gpus}}]
      containers: [{{name: work, image: busybox}}]
"
        )
    };
    let template = "---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: three-gpus, namespace: thrifty}
spec: {spec: {devices: {requests: [{name: gpus, exactly: {deviceClassName: gpu.example.com}}]}}}
";
    let desk = Desk::with(&[("more.yaml", &(objects("thrifty") + &objects("bare") + template))]);
    let line = format!("{EXAMPLE} -f more.yaml");
    let starts = ["0 research/train", "0 thrifty/evaluate", "6 research/evaluate"];
    assert_eq!(desk.events(&line, "started"), starts.map(|it| format!("{it} research standard")));
    let not_queued = format!("{:?}", desk.run(&line).runs[0].not_queued);
    assert!(not_queued.contains("ResourceClaimTemplate three-gpus does not exist in namespace bare"), "{not_queued}");
}
