//! What `kuota diff` predicts for jobs that wait to grow.

use kuota_overview::diff::{Diff, Wait, predict, render};
use kuota_terminal::Palette;
use serde_json::{Value, json};

use crate::fixtures::{cluster, queue, running, waiting, with};

fn slice(mut workload: Value, pods: u32, replaces: Option<&str>) -> Value {
    workload["metadata"]["annotations"] = json!({
        "kueue.x-k8s.io/elastic-job": "true",
        "kueue.x-k8s.io/workload-slice-replacement-for": replaces,
    });
    workload["metadata"]["ownerReferences"][0]["name"] = "frames".into();
    workload["spec"]["podSets"][0]["count"] = pods.into();
    workload
}

/// A job runs one pod of 2 CPUs and waits for two more, beside one that has 2 CPUs for five minutes more.
fn diff(cpus: u32) -> Diff {
    let other = with(running("a", "other", 2), "maximumExecutionTimeSeconds", json!(900));
    let slices = [slice(running("a", "one", 2), 1, None), slice(waiting("a", "three", 2), 3, Some("a/one"))];
    let cluster = cluster(&[&[queue("a", None, json!(6)), other][..], &slices].concat());
    let manifests = kuota_manifests::parse("new.yaml", &queue("a", None, json!(cpus)).to_string());
    predict(&cluster, manifests.expect("YAML"), "a").expect("it is valid")
}

#[test]
fn quota_for_the_difference_lets_it_grow() {
    let diff = diff(8);
    let text = render(&diff, false, Palette::PLAIN);
    assert!(text.contains("a/frames") && text.contains("4 cpu more on std"), "{text}");
    assert!(diff.starts[0].grows && diff.evictions.is_empty());
    assert_eq!((diff.waits[0].longest.before, diff.waits[0].longest.after), (Wait::Seconds(300), Wait::Seconds(0)));
}

#[test]
fn with_less_quota_than_its_new_size_it_never_grows() {
    assert_eq!(diff(7).starts, []);
    let stranded: Vec<_> = diff(5).never_fit.iter().map(|it| format!("{} {}", it.job, it.reason)).collect();
    assert_eq!(stranded, ["a/frames needs 6 cpu, but std allows 5"]);
}
