//! The provisioning check, where the scenarios cannot go: a CRD that comes late, and a crash.

use serde_json::json;

use crate::cluster::{CONTROLLER, Cluster};
use crate::crds::{establish, stand_in};
use crate::steps::{QUEUED, UNLABELLED, admitted, queue_of_one, submit};

const BEHIND_A_CHECK: &str = r#"
- create:
  - {kind: ProvisioningRequestConfig, metadata: {name: bulk}, spec: {provisioningClassName: bulk}}
  - kind: AdmissionCheck
    metadata: {name: nodes}
    spec:
      controllerName: kueue.x-k8s.io/provisioning-request
      parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: bulk}
- {patch: {kind: ClusterQueue, name: "${id}"}, with: {spec: {admissionChecksStrategy: {admissionChecks: [{name: nodes}]}}}}
- expect: {kind: AdmissionCheck, name: nodes}
  match: {status: {conditions: [{type: Active, status: "False", reason: ProvisioningUnavailable, message: "~CRD"}]}}
- {expect: {kind: ClusterQueue, name: "${id}"}, match: {status: {conditions: [{reason: AdmissionCheckInactive}]}}}
"#;
const EXPLAINED: &str = r#"
- expect: {path: /apis/visibility.kuota.dev/v1alpha1/namespaces/scaled/explanations/job.train}
  match: {state: QuotaReserved, provisioning: [{check: nodes, attempt: 1, lastAttempt: 4, state: Unanswered}]}
"#;
const PROVISION: &str = r#"
- {expect: &request {apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest}, count: 1}
- {patch: *request, status: {status: {conditions: [{type: Provisioned, status: "True"}]}}}
"#;

#[tokio::test]
async fn a_request_waits_for_its_crd_and_outlasts_a_crash() {
    let mut cluster = Cluster::without_kuota().await;
    cluster.start_kuota(CONTROLLER, &json!({})).await;
    cluster.play_all("scaled", &[queue_of_one(UNLABELLED), BEHIND_A_CHECK.to_owned(), submit("train", QUEUED)]).await;

    let definition = stand_in("autoscaling.x-k8s.io", "v1", "ProvisioningRequest", "provisioningrequests", true);
    establish(cluster.api(), &definition, "autoscaling.x-k8s.io/v1", "ProvisioningRequest").await;
    cluster.play("scaled", EXPLAINED).await;

    cluster.kill(CONTROLLER).unwrap();
    cluster.play("scaled", PROVISION).await;
    cluster.restart(CONTROLLER).unwrap();
    cluster.play("scaled", &admitted("train")).await;
}
