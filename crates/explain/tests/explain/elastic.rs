//! Explanations for jobs that run, and wait to grow.

use kuota_explain::Audience::Admin;
use kuota_explain::answer::Explanation;
use serde_json::json;

use crate::scene::{NOW, Scene, running, workload};

/// Of 10 CPUs it has 4, and another job has 4 for twenty minutes more.
fn growing_to(pods: u32) -> Explanation {
    let (mut old, mut new, mut other) =
        (running("ours/train", 4, 30), workload("ours/train", pods, 5), running("ours/other", 4, 10));
    old["metadata"]["annotations"] = json!({"kueue.x-k8s.io/elastic-job": "true"});
    new["metadata"]["annotations"] =
        json!({"kueue.x-k8s.io/elastic-job": "true", "kueue.x-k8s.io/workload-slice-replacement-for": "ours/train"});
    new["metadata"]["name"] = "train-2".into();
    other["spec"]["maximumExecutionTimeSeconds"] = 1800.into();
    Scene::new().team("ours", "nominalQuota: 10", "").add(old).add(new).add(other).explain("ours/train", Admin)
}

#[test]
fn it_is_short_only_of_the_difference() {
    let answer = growing_to(8);
    assert_eq!(answer.message, "runs, and is waiting to go from 4 to 8 pods");
    assert_eq!(answer.workload.unwrap().replaces.as_deref(), Some("train"));
    assert_eq!(json!(answer.blockers[0].quota), json!({"needed": "4", "free": "2", "capacity": "10"}));
    assert_eq!(answer.estimate.unwrap().start.unwrap().0.as_second() - NOW.seconds(), 20 * 60);
    let remedies: Vec<_> = answer.remedies.iter().map(|remedy| remedy.message.as_str()).collect();
    assert_eq!(
        remedies,
        [
            "fits on spot if it had 6 pods",
            "fits on spot if nominalQuota on ClusterQueue ours were 12 cpu of spot",
            "fits on spot if Job ours/other ended"
        ]
    );
}

#[test]
fn a_size_beyond_all_quota_is_out_of_reach_although_the_job_runs() {
    let answer = growing_to(11);
    assert!(answer.can_never_run && answer.estimate.is_none());
    assert!(answer.message.starts_with("runs, but will never be able to go from 4 to 11 pods"), "{}", answer.message);
}
