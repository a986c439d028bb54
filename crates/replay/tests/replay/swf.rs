//! The Standard Workload Format.

use kuota_replay::Demand;
use kuota_replay::log::Options;

use crate::desk::{Desk, options, queue, read, read_with};

pub const LOG: &str = "\
; Version: 2.2
; UnixStartTime: 1000000000
;
    1    0   5  100   4  -1  -1   4  200  2048  1  7  3 -1  2 -1 -1 -1
    2   10  -1   -1  -1  -1  -1   8  200    -1  5  7  3 -1  2 -1 -1 -1
    3   20   0   50  -1  -1  -1   2   60    -1  0  9  3 -1  1 -1 -1 -1
    3   20   0   30   2  -1  -1   2   60    -1  2  9  3 -1  1 -1 -1 -1
";

#[test]
fn each_processor_is_a_pod_and_only_whole_runs_count() {
    let trace = read(LOG).unwrap();
    let jobs = trace.jobs.iter().map(|job| (&*job.name, job.submitted.seconds(), job.run_time.unwrap().as_secs()));
    assert_eq!(Vec::from_iter(jobs), [("1", 1_000_000_000, 100), ("3", 1_000_000_020, 50)]);
    let (cpu, memory) = (("cpu".into(), 1_000_000_000), ("memory".into(), (2 << 20) * 1_000_000_000));
    assert_eq!(*trace.jobs[0].demand, Demand::Pods { count: 4, requests: vec![cpu.clone(), memory], span: None });
    assert_eq!(*trace.jobs[1].demand, Demand::Pods { count: 2, requests: vec![cpu], span: None });
    assert!(trace.warnings[0].starts_with("log:5: this job is left out"), "{:?}", trace.warnings);
    assert_eq!(read(LOG.replace("  ", "\t").replace('\n', "\r\n")), Ok(trace));
}

#[test]
fn any_of_four_fields_can_name_the_queue() {
    let queues = |column: &str| {
        let trace = read_with(LOG, &Options { queue_column: Some(column.into()), ..options() })?;
        Ok::<_, String>(trace.jobs.iter().map(|job| job.sender.queue.as_deref().unwrap_or("-")).collect::<String>())
    };
    assert_eq!(["queue", "user", "group", "partition"].map(|it| queues(it).unwrap()), ["21", "79", "33", "--"]);
    assert!(queues("team").unwrap_err().contains("must be user, group, queue or partition"));
}

#[test]
fn a_broken_line_is_named() {
    assert_eq!(read(format!("{LOG}4 30 0")).unwrap_err(), "log:8: the line has 3 fields, and must have 18");
    assert!(read(LOG.replace("50", "NaN")).unwrap_err().starts_with("log:6: \"NaN\" is not a number"));
}

#[test]
fn a_log_runs_on_the_only_queue_without_the_memory_that_it_does_not_cover() {
    let desk = Desk::with(&[("q.yaml", &queue("a", 4, "")), ("log.swf", LOG)]);
    assert_eq!(desk.events("-f q.yaml --jobs log.swf", "started"), ["0 1 a plain", "100 3 a plain"]);
}
