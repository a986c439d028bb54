//! A queue under a QueuePolicy.

use serde_json::json;

use crate::objects::{job, team};
use crate::{Browser, Sandbox};

pub async fn a_spent_budget_is_shown_on_the_queue_and_on_the_job_that_waits(sandbox: &mut Sandbox, browser: &Browser) {
    // Under four seconds of one CPU.
    let spec = json!({"clusterQueues": ["thrifty"], "budget": {"period": "Month", "hours": {"cpu": "1m"}}});
    let policy =
        json!({"apiVersion": "kuota.dev/v1alpha1", "kind": "QueuePolicy", "metadata": {"name": "lean"}, "spec": spec});
    sandbox
        .create(&[team("thrifty", 4), vec![policy, job("thrifty", "first", 3), job("thrifty", "second", 3)]].concat())
        .await;

    browser.open(&sandbox.page("workloads?namespace=thrifty&state=waiting")).await;
    browser.click("a.name", "").await;
    browser.shows("#explanation", &["Its LocalQueue has spent this month's budget of cpu"]).await;
    browser.open(&sandbox.page("cluster-queues/thrifty")).await;
    browser
        .shows("#policy", &["Usage this month", "QueuePolicy lean", "cpu on", "%", "a month, and then waits."])
        .await;
    sandbox.shell("kubectl delete queuepolicy lean").await;
}
