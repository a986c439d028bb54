//! What `kuota diff` says of provisioning checks and their configurations.

use kuota_overview::diff::{RequestEffect, render};
use kuota_snapshot::Snapshot;
use kuota_terminal::Palette;
use serde_json::{Value, json};

use crate::diff::diff;
use crate::fixtures::{cluster, object, queue, running, waiting, with};

fn check() -> Value {
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "bulk"});
    let spec = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters});
    object("AdmissionCheck", "nodes", spec)
}

fn config() -> Value {
    object("ProvisioningRequestConfig", "bulk", json!({"provisioningClassName": "bulk"}))
}

fn checked_queue() -> Value {
    with(queue("a", None, json!(2)), "admissionChecksStrategy", json!({"admissionChecks": [{"name": "nodes"}]}))
}

/// One job runs on provisioned nodes, and one waits for its own.
fn provisioning() -> Snapshot {
    let [mut granted, mut asking] = ["granted", "asking"].map(|name| running("a", name, 1));
    let listed =
        |state| json!([{"name": "nodes", "state": state, "message": "", "lastTransitionTime": "1970-01-01T00:50:00Z"}]);
    (granted["status"]["admissionChecks"], asking["status"]["admissionChecks"]) = (listed("Ready"), listed("Pending"));
    asking["status"]["conditions"].as_array_mut().expect("a list").truncate(1);
    cluster(&[check(), config(), checked_queue(), granted, asking])
}

fn effects(cluster: &Snapshot, manifests: &[Value]) -> Vec<(String, RequestEffect, bool)> {
    diff(cluster, manifests).provisioning.iter().map(|it| (it.job.to_string(), it.effect, it.starts)).collect()
}

#[test]
fn adding_a_check_asks_for_nodes_for_running_jobs_and_without_its_configuration_holds_the_queue() {
    let before = cluster(&[queue("a", None, json!(2)), running("a", "old", 2), waiting("a", "next", 1)]);
    let whole = diff(&before, &[check(), config(), checked_queue()]);
    let text = render(&whole, false, Palette::PLAIN);
    assert!(
        text.contains("a/old   nodes   would be made, though the job runs already") && whole.held.is_empty(),
        "{text}"
    );

    let half = diff(&before, &[check(), checked_queue()]);
    assert!(half.held[0].reason.ends_with("not active: nodes") && half.provisioning.is_empty(), "{half:?}");
    assert!(
        half.notices.iter().any(|it| it.message.contains("ProvisioningRequestConfig \"bulk\" is not in")),
        "{half:?}"
    );
}

#[test]
fn a_configuration_that_was_missing_lets_its_queue_admit() {
    let diff = diff(&cluster(&[check(), checked_queue(), waiting("a", "next", 1)]), &[config()]);
    assert!(diff.starts[0].awaits_checks, "{diff:?}");
}

#[test]
fn removing_a_check_deletes_its_requests_and_starts_those_that_waited_for_it() {
    let withdrawn = |job: &str, starts| (job.to_owned(), RequestEffect::Withdrawn, starts);
    let unchecked = [queue("a", None, json!(2))];
    assert_eq!(effects(&provisioning(), &unchecked), [withdrawn("a/asking", true), withdrawn("a/granted", false)]);
    assert!(render(&diff(&provisioning(), &unchecked), false, Palette::PLAIN).contains("1 job would start."));
}

#[test]
fn a_changed_configuration_bears_only_on_requests_that_wait() {
    let after = |field, value| effects(&provisioning(), &[with(config(), field, value)]);
    let asking = |effect, starts| [("a/asking".to_owned(), effect, starts)];
    assert_eq!(after("parameters", json!({"tier": "gold"})), asking(RequestEffect::Replaced, false));
    assert_eq!(after("managedResources", json!(["nvidia.com/gpu"])), asking(RequestEffect::Withdrawn, true));
    assert_eq!(after("retryStrategy", json!({"backoffLimitCount": 9})), []);
    assert_eq!(diff(&provisioning(), &[with(config(), "retryStrategy", json!({"backoffLimitCount": 3}))]).changes, []);
}
