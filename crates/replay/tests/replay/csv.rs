//! CSVs as people have them.

use std::io::Write;
use std::time::Duration;

use kuota_engine::Timestamp;
use kuota_replay::log::{DateOrder, Options};
use kuota_replay::{Demand, Job};

use crate::desk::{options, read, read_with};

pub const CLEAN: &str = "\
name,namespace,queue,submit,duration,priority,pods,cpu,memory,gpu,limit
train,team-a,main,2026-03-02 09:00:00,3600,100,2,1.5,4Gi,1,2h
eval,team-b,main,2026-03-14 13:10:30,1200.5,high,1,500m,512Mi,0,
";
const MARCH_2_AT_9: i64 = 1_772_442_000;
const GIB: i128 = 1 << 30;

fn one(header: &str, row: &str) -> Result<Job, String> {
    Ok(read(format!("{header}\n{row}\n"))?.jobs.remove(0))
}

/// The pods, and what each asks for in thousandths.
fn demand(job: &Job) -> (u32, Vec<(&str, i128)>) {
    let Demand::Pods { count, requests, .. } = &*job.demand else { panic!("a log has no pod sets") };
    (*count, requests.iter().map(|(name, nanos)| (name.as_str(), nanos / 1_000_000)).collect())
}

#[test]
fn every_column_is_read() {
    let trace = read(CLEAN).unwrap();
    let [train, eval] = &trace.jobs[..] else { panic!("{trace:?}") };
    assert_eq!((&*train.name, train.submitted), ("train", Timestamp::from_seconds(MARCH_2_AT_9)));
    assert_eq!([train.run_time, train.limit], [3600, 7200].map(|seconds| Some(Duration::from_secs(seconds))));
    assert_eq!([train.sender.namespace.as_deref(), train.sender.queue.as_deref()], [Some("team-a"), Some("main")]);
    assert_eq!(demand(train), (2, vec![("cpu", 1500), ("memory", 4000 * GIB), ("nvidia.com/gpu", 1000)]));
    assert_eq!((eval.run_time, eval.limit), (Some(Duration::from_millis(1_200_500)), None));
    assert_eq!(demand(eval), (1, vec![("cpu", 500), ("memory", 500 * GIB)]));
    assert_eq!(
        (train.sender.priority.value, eval.sender.priority.workload_class.as_deref()),
        (Some(100), Some("high"))
    );
    assert_eq!(trace.warnings, [""; 0]);
}

#[test]
fn differently_saved_copies_give_the_same_jobs() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let each_line = |change: &dyn Fn(&str) -> String| CLEAN.lines().map(|line| change(line) + "\n").collect::<String>();
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,,\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", "\"1,200.5\"").replace("3600", "3.6e3").replace(",2,", ",2.0,"),
        format!("\u{feff}{}", CLEAN.trim_end()),
        format!("Jobs of March\nDuration,30 days\n\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("```csv\n{CLEAN}```\n"),
        format!("{CLEAN}# the end\n{header}\nTotal,,,,4800.5,,3,2,,1,\n"),
        format!("Job Name,NS,Local Queue,Submit Time (UTC),RunTime,Priority,Replicas,CPUs,Mem,GPUs,Time limit\n{rows}"),
        each_line(&|line| format!("{line},")),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\", \""))),
        each_line(&|line| Vec::from_iter(line.rsplit(',')).join(",")),
    ];
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(CLEAN.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([zipped.finish().unwrap(), utf16]) {
        assert_eq!(read(&bytes), read(CLEAN), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn times_have_many_spellings() {
    for text in [
        "2026-03-02T09:00:00Z",
        "2026-03-02 09:00",
        "2026-03-02T10:00:00.000+01:00",
        "2026-03-02 04:00:00 -0500",
        "2026-03-02 10:00:00+01",
        "2026-03-02 09:00:00 +0000 UTC",
        "2026/3/2 9:00",
        "02.03.2026 09:00:00",
        "2 Mar 2026 09:00",
        "March 2, 2026 9:00 AM",
        "1772442000",
        "1772442000000",
    ] {
        let job = one("submit|duration|cpu", &format!("{text}|1|1"));
        assert_eq!(job.map(|job| job.submitted.seconds()), Ok(MARCH_2_AT_9), "{text}");
    }
    assert_eq!(one("submit (min),duration,cpu", "1.5,1,1").unwrap().submitted.seconds(), 90);
    assert_eq!(one("submit,duration,cpu", "1h30m,1,1").unwrap().submitted.seconds(), 5400);
}

#[test]
fn one_clear_date_or_a_flag_says_whether_the_day_comes_first() {
    let first = |dates: [&str; 2], date_order| {
        let text = format!("submit,duration,cpu\n{} 09:00,1,1\n{} 09:00,1,1\n", dates[0], dates[1]);
        read_with(text, &Options { date_order, ..options() }).map(|trace| trace.jobs[0].submitted.seconds())
    };
    assert_eq!(first(["02/03/2026", "14/03/2026"], None), Ok(MARCH_2_AT_9));
    assert_eq!(first(["3/2/2026", "3/14/2026"], None), Ok(MARCH_2_AT_9));
    assert_eq!(first(["3/2/2026", "3/4/2026"], Some(DateOrder::MonthFirst)), Ok(MARCH_2_AT_9));
    assert!(
        first(["3/2/2026", "3/4/2026"], None).unwrap_err().contains("log:2: column \"submit\": \"3/2/2026 09:00\" may")
    );
    assert!(first(["14/3/2026", "3/14/2026"], None).unwrap_err().starts_with("log:3: "));
}

#[test]
fn lengths_have_many_spellings() {
    for (header, text, seconds) in [
        ("duration", "1h30m", 5400),
        ("duration", "90 min", 5400),
        ("duration", "01:30:00", 5400),
        ("elapsed", "1-00:00:10", 86_410),
        ("duration", "2 days 00:01:00", 172_860),
        ("duration", "5\u{a0}400", 5400),
        ("Duration (hours)", "1,5", 5400),
        ("runtime_ms", "2000", 2),
        ("start|end", "2026-03-02T09:00:00|2026-03-02T10:30:00", 5400),
    ] {
        let job = one(&format!("{header}|cpu"), &format!("{text}|1"));
        assert_eq!(job.map(|job| job.run_time), Ok(Some(Duration::from_secs(seconds))), "{text}");
    }
    assert_eq!(one("duration,cpu", "UNLIMITED,1").unwrap().run_time, None);
}

#[test]
fn amounts_take_their_unit_from_the_cell_or_the_header() {
    for (header, text, thousandths) in [
        ("memory", "4 GiB", 4000 * GIB),
        ("memory", "2GB", 2_000_000_000_000),
        ("memory", "1073741824", 1000 * GIB),
        ("Memory (GiB)", "0,5", 500 * GIB),
        ("mem_mb", "1.5e2", 150_000_000_000),
        ("cpu_milli", "250", 250),
        ("nvidia.com/gpu", "8", 8000),
    ] {
        assert_eq!(
            demand(&one(&format!("duration|{header}"), &format!("1|{text}")).unwrap()).1[0].1,
            thousandths,
            "{text}"
        );
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_place() {
    for (text, expected) in [
        ("", "log is empty"),
        ("duration,cpu\n", "log holds no jobs"),
        ("apiVersion: v1\n", "log is neither a CSV"),
        ("PK\x03\x04", "save it as CSV"),
        ("queue,cpu\na,1", "log:1: no column says how long jobs run"),
        ("queue,duration\na,1", "log:1: no column is named after a resource that the queues cover (cpu, memory, nv"),
        ("duration,cpu,CPU\n1,1,2", "log:1: the columns \"cpu\" and \"CPU\" mean the same"),
        ("title\nduration,cpu\n\n\n1,x", "log:5: column \"cpu\": \"x\" is not an amount"),
        ("duration,cpu\n1,1,5", "log:2: the row has 3 fields, but the header has 2"),
        ("duration,cpu,pods\n1,1", "log:2: the row has 2 fields"),
        ("duration,cpu\n\"1,200\",1", "\"1,200\" may be thousands or a fraction"),
        ("duration;cpu\n1.200;1", "\"1.200\" may be thousands or a fraction"),
        ("duration,cpu\n1:30,1", "\"1:30\" is not a length of time"),
        ("duration,cpu\nNaN,1", "\"NaN\" is not a length of time"),
        ("duration,cpu\n-5,1", "\"-5\" is negative"),
        ("duration,cpu\n1772442000,1", "longer than the limit of 10 years"),
        ("duration,cpu\n1,-1", "\"-1\" is not an amount"),
        ("duration,memory\n1,16", "its unit must be missing"),
        ("duration,memory\n1,512m", "its unit must be missing"),
        ("duration,cpu,pods\n1,1,1.5", "is not a whole number"),
        ("duration,cpu,priority\n1,1,1e10", "is out of range"),
        ("submit,duration,cpu\n46083.375,1,1", "a spreadsheet's dates"),
        ("submit,duration,cpu\n2026-03-02,1,1\n5,1,1", "log:3: column \"submit\": \"5\" does not go with"),
        ("submit,duration,cpu\n2026-02-30,1,1", "is neither seconds nor a time"),
        ("submit,duration,cpu\n14/03/26,1,1", "is neither seconds nor a time"),
        ("duration,cpu,name\n1,1,\"train\n1,1,eval\n", "log:2: a quote is not closed"),
        ("submit,duration,cpu\n20260302,1,1\n20260303,1,1", "dates without separators"),
        ("submit,duration,cpu\n20260302090000,1,1", "dates without separators"),
        ("submit,duration,cpu\n0,1,1\n100000001,1,1", "log has times both below"),
        ("start,end,cpu\n9,5,1", "the time from start to end is negative"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(expected), "{text:?} gives {error:?}");
    }
    assert_eq!(
        read(format!("{CLEAN}{}", ",".repeat(70_000))).unwrap_err(),
        "log:4: the line is longer than the limit of 64 KiB"
    );
}

#[test]
fn what_only_resembles_a_mistake_is_a_job() {
    assert_eq!(&*one("name,submit,queue,duration,cpu", "sum,10,,60,1").unwrap().name, "sum");
    assert_eq!(&*one("duration,cpu,name", "1,1,\"two\nlines\"").unwrap().name, "two\nlines");
    assert_eq!(read("submit,duration,cpu\n5,1,1\n20260302,1,1").unwrap().jobs[1].submitted.seconds(), 20_260_302);
}

#[test]
fn what_is_left_out_or_assumed_is_told() {
    let trace = read("duration,cpu,prority\n5,1,1\n,1,1\n,1,1\n").unwrap();
    let expected = [
        "log:3: this job and 1 more are left out, as the run time is missing",
        "log: no column is named submit, so all jobs arrive at the start",
        "log: these columns are unknown, or resources without a quota: \"prority\"",
    ];
    assert_eq!((trace.jobs.len(), trace.warnings), (1, expected.map(String::from).into()));
}
