//! Jobs that are resized while they run.

use crate::desk::Desk;

const EXAMPLE: &str = include_str!("../../../../examples/elastic/jobs.yaml");

/// The example's job of twelve times ten minutes, as it is from this second on.
fn sized(pods: u32, second: u32) -> String {
    let annotations = format!("  annotations:\n    sandbox.kuota.dev/submit-after: {second}s\n");
    format!(
        "---\n{}",
        EXAMPLE.replace("parallelism: 2", &format!("parallelism: {pods}")).replace("  annotations:\n", &annotations)
    )
}

/// Each event of the elastic job with its second, and the CPU-hours of all jobs.
fn story(sizes: &[(u32, u32)], others: &str) -> (String, f64) {
    let cluster = include_str!("../../../../examples/elastic/cluster.yaml");
    let urgent = "preemption: {withinClusterQueue: LowerPriority}\n  namespaceSelector";
    let sizes: String = sizes.iter().map(|(pods, second)| sized(*pods, *second)).collect();
    let log = format!("name,submit,duration,cpu,priority\n{others}");
    let desk = Desk::with(&[("all.yaml", &(cluster.replace("namespaceSelector", urgent) + &sizes)), ("log.csv", &log)]);
    let report =
        desk.run(&format!("-f all.yaml --events events.out{}", if others.is_empty() { "" } else { " --jobs log.csv" }));
    let total = &report.runs[0].total;
    assert_eq!((total.jobs, total.finished), (1 + others.lines().count() as u64, total.jobs));
    let events = desk.read("events.out");
    let rows = events.lines().map(|row| row.split(',').collect::<Vec<_>>()).filter(|row| row[3] == "rendering/frames");
    (rows.skip(1).map(|row| format!("{} {}", row[2], row[1])).collect::<Vec<_>>().join(", "), total.resources[0].hours)
}

#[test]
fn a_job_that_grows_or_shrinks_does_the_same_work_in_another_time() {
    assert_eq!(story(&[(2, 0)], ""), ("started 0, finished 3600".to_owned(), 2.0));
    assert_eq!(story(&[(2, 0), (6, 1800)], ""), ("started 0, resized 1800, finished 2400".to_owned(), 2.0));
    assert_eq!(story(&[(6, 0), (2, 600)], ""), ("started 0, resized 600, finished 2400".to_owned(), 2.0));
}

#[test]
fn growth_waits_for_the_difference_and_follows_the_latest_size() {
    let other = "other,0,1800,3,0\n";
    assert_eq!(story(&[(2, 0), (6, 60)], other).0, "started 0, resized 1800, finished 2400");
    assert_eq!(story(&[(2, 0), (6, 60), (3, 900)], other).0, "started 0, resized 900, finished 2700");
    assert_eq!(story(&[(2, 0), (12, 60)], other).0, "started 0, finished 3600");
}

#[test]
fn a_job_that_is_preempted_as_it_waits_to_grow_returns_at_the_new_size() {
    let others = "steady,0,1800,3,5\nurgent,120,60,3,9\n";
    assert_eq!(
        story(&[(2, 0), (6, 60)], others).0,
        "started 0, preempted 120, requeued 120, started 1800, finished 3000"
    );
}

#[test]
fn a_preemption_loses_what_was_held_at_each_size_and_shrinking_makes_no_job_younger() {
    let run = |sizes: String, log: &str| {
        let cluster = include_str!("../../../../examples/elastic/cluster.yaml");
        let cluster = cluster
            .replace("namespaceSelector", "preemption: {withinClusterQueue: LowerPriority}\n  namespaceSelector");
        let desk = Desk::with(&[
            ("all.yaml", &(cluster + &sizes)),
            ("log.csv", &format!("name,submit,duration,cpu,priority\n{log}")),
        ]);
        desk.try_run("-f all.yaml --jobs log.csv").map(|report| report.runs[0].total.resources[0].lost_hours)
    };
    assert_eq!(run(sized(2, 0) + &sized(6, 1800), "urgent,1950,60,6,9"), Ok(1.25));
    assert_eq!(run(sized(3, 0) + &sized(2, 200), "later,100,9000,2,0\nurgent,1000,60,4,9"), Ok(0.5));
    let refusal = run(sized(2, 0) + &sized(2, 60).replace("cpu: 1", "cpu: 3"), "").unwrap_err();
    assert!(refusal.ends_with("the definitions of an elastic job may differ only in their sizes"), "{refusal}");
}
