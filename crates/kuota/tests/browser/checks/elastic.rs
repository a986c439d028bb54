//! A job that is resized while it runs.

use serde_json::json;

use crate::objects::{job, team};
use crate::{Browser, Sandbox};

pub async fn a_job_that_waits_to_grow_says_so_and_links_to_its_present_size(sandbox: &mut Sandbox, browser: &Browser) {
    let mut frames = job("stretchy", "frames", 1);
    frames["metadata"]["annotations"] = json!({"kueue.x-k8s.io/elastic-job": "true"});
    (frames["spec"]["parallelism"], frames["spec"]["completions"]) = (1.into(), 9.into());
    sandbox.create(&[team("stretchy", 3), vec![frames, job("stretchy", "other", 1)]].concat()).await;
    for name in ["frames", "other"] {
        sandbox.until(&format!("job {name} -n stretchy"), ".spec.suspend", "false").await;
    }
    sandbox.shell(r#"kubectl patch job frames -n stretchy -p '{"spec": {"parallelism": 3}}'"#).await;

    browser.open(&sandbox.page("workloads?namespace=stretchy&state=waiting")).await;
    browser.click("a.name", "frames").await;
    browser.shows("#explanation", &["It runs, and is waiting to go from 1 to 3 pods."]).await;
    browser.shows("#explanation", &["Needs Free Free if idle cpu on on-demand 2 1 3"]).await;
    sandbox.shell("kubectl delete job other -n stretchy").await;
    browser.shows("#explanation", &["It is admitted."]).await;
    browser.click("#facts a", "1 pod").await;
    browser.shows("#explanation", &["It has finished: WorkloadSliceReplaced."]).await;
}
