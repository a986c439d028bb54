//! What `kuota diff` predicts of a QueuePolicy, and what `kuota usage` reports under one.

use kuota_engine::Period;
use kuota_overview::diff::{Diff, Wait, predict};
use kuota_overview::usage::{Scope, csv, report, table};
use kuota_terminal::Palette;
use serde_json::{Value, json};

use crate::fixtures::{cluster, queue, running, waiting, with};

fn policy(mut spec: Value) -> Value {
    spec["clusterQueues"] = json!(["a"]);
    json!({"apiVersion": "kuota.dev/v1alpha1", "kind": "QueuePolicy", "metadata": {"name": "rules"}, "spec": spec})
}

fn limited(workload: Value, seconds: u32) -> Value {
    with(workload, "maximumExecutionTimeSeconds", json!(seconds))
}

/// A strict queue of 4 CPUs, of which 2 are held for five minutes more.
fn diff(spec: Value) -> Diff {
    let strict = with(queue("a", None, json!(4)), "queueingStrategy", json!("StrictFIFO"));
    let jobs = [(running("a", "old", 2), 900), (waiting("a", "large", 4), 3600), (waiting("a", "short", 1), 120)];
    let cluster = cluster(&[&[strict][..], &jobs.map(|(job, seconds)| limited(job, seconds))].concat());
    let manifests = kuota_manifests::parse("new.yaml", &policy(spec).to_string());
    predict(&cluster, manifests.expect("YAML"), "a").expect("it is valid")
}

#[test]
fn backfill_starts_a_short_job_and_moves_no_other() {
    let diff = diff(json!({"backfill": {"reserveAfterSeconds": 0}}));
    let moved: Vec<_> =
        diff.waits[0].jobs.iter().map(|it| (it.job.to_string(), it.wait.before, it.wait.after)).collect();
    assert_eq!(moved, [("a/short".to_owned(), Wait::Seconds(3900), Wait::Seconds(0))]);
    assert_eq!((diff.starts.len(), diff.changes[0].kind.as_str()), (1, "QueuePolicy"));
}

#[test]
fn a_ceiling_strands_what_may_run_longer() {
    let diff = diff(json!({"executionTime": {"maximumSeconds": 1800}}));
    let stranded: Vec<_> = diff.never_fit.iter().map(|it| format!("{} {}", it.job, it.reason)).collect();
    assert_eq!(stranded, ["a/large its maximum execution time is above the 30m that ClusterQueue a allows"]);
}

fn usage(scope: Scope<'_>) -> Result<kuota_overview::usage::Report, String> {
    let budget = policy(json!({"budget": {"period": "Day", "hours": {"cpu": 8, "memory": "1Ti"}}}));
    let mut cluster =
        cluster(&[queue("a", None, json!(8)), queue("b", None, json!(8)), budget, running("a", "job", 6)]);
    let table = "namespace,localQueue,flavor,resource,day,previousDay,week,previousWeek,month,previousMonth\n\
        a,main,spot,cpu,3600000,7200000,10800000,0,3600000,7200000\n=gone,main,std,cpu,1800000,0,1800000,0,1800000,0\n";
    cluster.put_stored(
        kuota_lifecycle::record::Kind::Logbook,
        json!({
            "metadata": {"name": "kuota-usage-a", "namespace": "kueue-system", "uid": "00000000-0000-0000-0000-0000000000ff", "resourceVersion": "1"},
            "data": {"version": "1", "clusterQueue": "a", "through": "1970-01-01T00:55:00Z", "usage.csv": table},
        }),
    );
    report(&cluster, scope).map_err(|error| error.to_string())
}

#[test]
fn usage_is_what_is_stored_and_what_has_run_since() {
    let report = usage(Scope::default()).unwrap();
    let rows: Vec<_> = table(&report, Palette::PLAIN)
        .lines()
        .map(|row| Vec::from_iter(row.split_whitespace().take(8)).join(" "))
        .collect();
    let expected = [
        "a =gone main cpu std 0.5 8 6%",
        "a a main cpu spot 1 8 18%",
        "a a main cpu std 0.5 8 18%",
        "a a main memory - 0 1Ti 0%",
    ];
    assert_eq!(rows[1..], expected);
    let day = "1970-01-01T00:00:00Z,1970-01-02T00:00:00Z";
    assert_eq!(csv(&report).unwrap().lines().nth(1).unwrap(), format!("a,'=gone,main,std,cpu,{day},0.5,0.5,8"));
    assert_eq!(json!(report.items[1])["totalHours"], 1.5);
}

#[test]
fn usage_has_other_periods_and_says_why_there_is_none() {
    let hours = |period, previous| {
        let report = usage(Scope { namespace: Some("a"), period: Some(period), previous, ..Scope::default() }).unwrap();
        (report.items[0].hours.number(), report.items[0].budget_hours.is_some())
    };
    assert_eq!([hours(Period::Day, true), hours(Period::Week, false)], [(2.0, true), (3.0, false)]);
    let refusal = |queue| usage(Scope { queue: Some(queue), ..Scope::default() }).unwrap_err();
    assert_eq!(refusal("b"), "usage is counted only where a QueuePolicy applies, and none selects b");
    assert_eq!(refusal("c"), "there is no ClusterQueue \"c\"");
}
