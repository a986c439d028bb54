//! Workloads behind a provisioning check.

use kuota_engine::Timestamp;
use kuota_explain::answer::Explanation;
use kuota_explain::{Allowance, Audience, render};
use kuota_lifecycle::record::{Answer, Body, Holder, Meta, Origin, ProvisioningRequest, Record, Verdict, Version};
use kuota_terminal::Palette;
use serde_json::{Value, json};

use crate::scene::{NOW, Scene, condition, explain_in, minutes_ago, running, workload};

fn scene(workload: Value) -> Scene {
    let mut scene = Scene::new();
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "bulk"});
    let spec = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters});
    scene.add(json!({"kind": "AdmissionCheck", "metadata": {"name": "nodes"}, "spec": spec}));
    let spec = json!({"provisioningClassName": "bulk"});
    scene.add(json!({"kind": "ProvisioningRequestConfig", "metadata": {"name": "bulk"}, "spec": spec}));
    scene.team("a", "nominalQuota: 4", "admissionChecksStrategy: {admissionChecks: [{name: nodes}]}").add(workload);
    scene
}

fn retried_once() -> Value {
    json!([{"name": "nodes", "state": "Pending", "message": "", "retryCount": 1, "lastTransitionTime": minutes_ago(13)}])
}

/// Its second request was made twelve minutes ago.
fn with_request(answer: Option<Answer>) -> Explanation {
    let mut reserved = running("a/train", 2, 12);
    reserved["status"]["conditions"] = json!([condition("QuotaReserved", "QuotaReserved", "", 12)]);
    reserved["status"]["admissionChecks"] = retried_once();
    let scene = scene(reserved);
    let (mut lifecycle, owner) = (scene.0.lifecycle(), scene.0.workloads().next().expect("one").meta.uid);
    let created_at = Timestamp::from_seconds(NOW.seconds() - 720);
    let origin = Origin { holder: Holder::Workload(owner), stamp: None, created_at };
    let meta = Meta { namespace: "a".into(), name: "train-nodes-2".into(), version: Version(1), ..Meta::default() };
    let request = ProvisioningRequest { origin, answer, ..ProvisioningRequest::default() };
    lifecycle.changed(Record { meta, body: Body::ProvisioningRequest(Box::new(request)) });
    explain_in(&lifecycle, "a/train", Audience::Tenant, Allowance::default())
}

#[test]
fn a_silence_is_told_with_its_length_and_its_end() {
    let answer = with_request(None);
    let text = render(&answer, Palette::PLAIN);
    let expected = "ProvisioningRequest train-nodes-2 (attempt 2 of 4) has had no answer for 12m: see whether the \
                    autoscaler runs and serves its class; without one, the quota is given back in 18m";
    assert!(text.contains(expected), "{text}");
    let data = &serde_json::to_value(answer).unwrap()["provisioning"][0];
    assert_eq!(
        [&data["state"], &data["silentSince"], &data["givesUpAt"]],
        ["Unanswered", &minutes_ago(12), &minutes_ago(-18)]
    );
}

#[test]
fn the_autoscalers_words_are_passed_on() {
    let answer = with_request(Some(Answer { verdict: Verdict::Accepted, message: "ETA 14:00".into() }));
    let own = &answer.provisioning[0];
    assert_eq!((own.state.as_str(), own.answer.as_deref(), own.silent_since), ("Accepted", Some("ETA 14:00"), None));
    assert!(own.message.ends_with("its nodes are not there yet; the autoscaler says: ETA 14:00"), "{own:?}");
}

#[test]
fn a_back_off_names_the_next_request_and_its_time() {
    let mut waiting = workload("a/train", 2, 20);
    waiting["status"] = json!({
        "conditions": [condition("Evicted", "AdmissionCheck", "Retrying after failure: out of stock", 1)],
        "admissionChecks": retried_once(),
        "requeueState": {"requeueAt": minutes_ago(-5)},
    });
    let text = render(&scene(waiting).explain("a/train", Audience::Tenant), Palette::PLAIN);
    assert!(text.contains("train-nodes-2 (attempt 2 of 4) is made in 5m, once it has quota again"), "{text}");
    assert!(text.contains("out of stock"), "{text}");
}
