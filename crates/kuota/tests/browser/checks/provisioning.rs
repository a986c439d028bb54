//! A workload behind a provisioning check.

use kuota_sandbox::KUEUE;
use serde_json::json;

use super::tenants::{BATCH_USER, sign_in};
use crate::objects::{team, workload};
use crate::{Browser, Sandbox};

const REQUEST: &str = "provisioningrequest big-nodes-1 -n scaled";

pub async fn requests_are_shown_to_those_who_may_list_them(sandbox: &mut Sandbox, browser: &Browser) {
    let named = |kind, spec| json!({"apiVersion": KUEUE, "kind": kind, "metadata": {"name": "nodes"}, "spec": spec});
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "nodes"});
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let mut objects = team("scaled", 2);
    objects[1]["spec"]["admissionChecksStrategy"] = json!({"admissionChecks": [{"name": "nodes"}]});
    objects.extend([
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "provisioningrequests.autoscaling.x-k8s.io"},
            "spec": {
                "group": "autoscaling.x-k8s.io",
                "scope": "Namespaced",
                "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
                "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
            },
        }),
        named("ProvisioningRequestConfig", json!({"provisioningClassName": "bulk"})),
        named("AdmissionCheck", json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters})),
        workload("scaled", "big", 1),
        workload("scaled", "other", 1),
    ]);
    sandbox.create(&objects).await;

    browser.open_once_there(&sandbox.page("workloads/scaled/big")).await;
    browser.tabulates("#requests", &["Request", "State"], &["big-nodes-1 1 pod of class bulk | No answer"]).await;
    browser.shows("#provisioning", &["big-nodes-1", "attempt 1"]).await;
    sandbox.set_condition(REQUEST, "Provisioned", "Two nodes are up").await;
    browser.tabulates("#requests", &["State", "The autoscaler says"], &["Provisioned | Two nodes are up"]).await;

    let token = sandbox.account("scaled", "user", BATCH_USER).await;
    let url = sign_in(sandbox, browser, &token).await;
    browser.open(&format!("{url}workloads/scaled/big")).await;
    browser.shows("#requests", &["the right to list provisioningrequests in the namespace scaled"]).await;
}
