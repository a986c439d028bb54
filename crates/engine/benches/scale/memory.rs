//! What a waiting workload or a node takes. Each case runs in a process of its own, whose heap nothing has used before.

use std::process::{Command, Stdio};

use kuota_engine::{Decision, Shape, Shared, Timestamp};

use crate::Size;
use crate::cluster::{Layout, Mode, settle};
use crate::jobs::{Jobs, Shapes};
use crate::meter::resident_bytes;
use crate::report::Report;

pub const ALONE: &str = "--memory-alone";
const CASES: [Shapes; 2] = [Shapes::Few, Shapes::Distinct];
const WAITING_IN_EACH: usize = 100;

fn layout(size: Size) -> Layout {
    Layout { mode: Mode::Plain, queues: size.pick(10_000, 20), cohort_size: 10, room: 4 }
}

pub fn run(report: &mut Report, size: Size) {
    let queues = layout(size).queues;
    let title =
        format!("Resident memory for each of {} waiting workloads in {queues} queues", queues * WAITING_IN_EACH);
    report.table(title, &[("per_workload", "bytes")]);
    CASES.into_iter().for_each(|shapes| measure_apart(report, shapes.name(), size));
    report.table("Resident memory for each node of a topology".to_owned(), &[("per_node", "bytes")]);
    measure_apart(report, crate::topology::MEMORY_CASE, size);
}

fn measure_apart(report: &mut Report, case: &str, size: Size) {
    let name = format!("memory.{case}");
    if report.wants(&name) {
        let mut child = Command::new(std::env::current_exe().expect("the path of this program"));
        child.args([ALONE, case, if size == Size::Full { "--bench" } else { "--quick" }]);
        let output = child.stderr(Stdio::inherit()).output().expect("a second process");
        assert!(output.status.success(), "{name} failed");
        report.row(&name, &[String::from_utf8_lossy(&output.stdout).trim().parse().expect("a number of bytes")]);
    }
}

/// Everything counts against the waiting workloads: their shapes, the queues, and the workloads that fill the quota.
pub fn measure_alone(case: &str, size: Size) {
    let shapes = CASES.into_iter().find(|shapes| shapes.name() == case).expect("a known case");
    let (layout, before) = (layout(size), resident_bytes());
    let (mut engine, mut jobs) = (layout.engine(), Jobs::new(shapes, 1));
    let (wanted, mut submitted, mut admitted, mut told) = (layout.queues * WAITING_IN_EACH, 0, 0, 0);
    while submitted - admitted < wanted {
        for queue in (submitted..admitted + wanted).map(|serial| serial % layout.queues) {
            let (uid, waiting) = jobs.next(queue);
            engine.enqueue(uid, waiting);
        }
        submitted = admitted + wanted;
        settle(&mut engine, Timestamp::default(), |decision| match decision {
            Decision::Reserve { .. } => admitted += 1,
            _ => told += 1,
        });
    }
    let bytes = resident_bytes() - before;
    assert!(admitted >= layout.queues && told >= wanted, "{admitted} admitted, {told} told why they wait");
    let kept = Shared::<Shape>::num_objects_interned();
    assert!(if shapes == Shapes::Few { kept < 50 } else { kept >= wanted }, "{kept} shapes");
    println!("{}", bytes / wanted as f64);
}
