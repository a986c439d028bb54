//! Logs that are played under a QueuePolicy.

use std::collections::BTreeMap;

use crate::desk::{Desk, queue};

fn desk(spec: &str, log: &str) -> Desk {
    let policy = format!(
        "---\n{{apiVersion: kuota.dev/v1alpha1, kind: QueuePolicy, metadata: {{name: p}}, spec: {{clusterQueues: [lab], {spec}}}}}"
    );
    let cluster = queue("lab", 4, "preemption: {withinClusterQueue: LowerPriority}") + &policy;
    Desk::with(&[("all.yaml", &cluster), ("log.csv", log)])
}

fn events(spec: &str, log: &str, event: &str) -> Vec<String> {
    let events = desk(spec, log).events("-f all.yaml --jobs log.csv", event);
    events.iter().map(|event| event.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_victim_has_its_time_and_a_default_limit_cuts_a_run_short() {
    let log = "name,submit,duration,cpu,priority\nlow,0,900,4,0\nhigh,10,50,4,9\n";
    let spec = "minimumRunTime: {withinQueueSeconds: 300}, executionTime: {defaultSeconds: 600}";
    assert_eq!(events(spec, log, "started"), ["0 low", "300 high", "350 low"]);
    assert_eq!(events(spec, log, "outOfTime"), ["950 low"]);
}

#[test]
fn a_large_job_starts_at_its_reservation_and_a_short_one_before_it() {
    let log = "name,submit,duration,limit,cpu\na,0,100,100,2\nlarge,1,10,10,4\nlong,20,200,200,2\nshort,30,60,60,2\n";
    assert_eq!(events("", log, "started"), ["0 a", "20 long", "100 short", "220 large"]);
    assert_eq!(
        events("backfill: {reserveAfterSeconds: 10}", log, "started"),
        ["0 a", "30 short", "100 large", "110 long"]
    );
}

#[test]
fn the_comparison_in_the_manual_holds() {
    let desk = Desk::with(&[]);
    let hours = ["queues", "strict", "backfill"].map(|file| {
        let line = format!(
            "-f examples/backfill/queues.yaml -f examples/backfill/{file}.yaml --jobs examples/backfill/jobs.csv"
        );
        let [submitted, started] = ["submitted", "started"].map(|event| {
            let rows = desk.events(&line, event);
            let fields =
                rows.iter().map(|row| row.split(' ').collect::<Vec<_>>()).filter(|it| it[1].starts_with("large"));
            fields.map(|it| (it[1].to_owned(), it[0].parse::<f64>().unwrap())).collect::<BTreeMap<_, _>>()
        });
        let mut waits: Vec<_> = submitted.iter().map(|(job, at)| (started[job] - at) / 3600.0).collect();
        waits.sort_by(f64::total_cmp);
        format!("{:.1}, {:.1}, {:.1} h", waits[61], waits[117], waits[123])
    });
    assert_eq!(hours, ["11.2, 32.2, 34.5 h", "17.5, 32.0, 36.5 h", "7.1, 15.3, 18.8 h"]);
}

#[test]
fn a_budget_is_renewed_by_the_calendar_of_the_log() {
    let log = "name,submit,duration,cpu\na,2027-03-07T20:00:00Z,3600,4\nb,2027-03-07T22:00:00Z,60,1\n";
    assert_eq!(events("budget: {period: Week, hours: {cpu: 4}}", log, "started"), ["0 a", "14400 b"]);
}

#[test]
fn what_a_policy_holds_back_for_good_is_named_and_the_run_still_ends() {
    let log = "name,submit,duration,cpu\na,0,60,1\n";
    let report = desk("budget: {period: Day, hours: {cpu: 0}}", log).run("-f all.yaml --jobs log.csv");
    assert_eq!(report.runs[0].stuck[0].reason, "in ClusterQueue lab, its LocalQueue has a budget of no cpu");
    let refusal = desk("executionTime: {defaultSeconds: 0}", log).try_run("-f all.yaml --jobs log.csv").unwrap_err();
    assert!(refusal.starts_with("all.yaml:14:") && refusal.contains("spec.executionTime.defaultSeconds"), "{refusal}");
}
