//! The Standard Workload Format of the Parallel Workloads Archive: 18 numbers for each job, with -1 for the unknown.

use anyhow::{Context, anyhow, ensure};
use kuota_engine::{Name, Shared, Timestamp};
use kuota_lifecycle::record::NANOS_PER_UNIT;

use super::cells::length_of;
use super::{Options, add, quoted};
use crate::trace::LeftOut;
use crate::{Demand, Job, Priority, Sender, Trace};

const FIELDS: usize = 18;
const JOB: usize = 0;
const SUBMIT: usize = 1;
const RUN_TIME: usize = 3;
const ALLOCATED_PROCESSORS: usize = 4;
const USED_KIB: usize = 6;
const REQUESTED_PROCESSORS: usize = 7;
const REQUESTED_KIB: usize = 9;
const STATUS: usize = 10;
const QUEUE_FIELDS: [(&str, usize); 4] = [("user", 11), ("group", 12), ("queue", 14), ("partition", 15)];
/// A job that was swapped out has a line for each part of its run, besides the one for the whole.
const PARTIAL_RUN: std::ops::RangeInclusive<f64> = 2.0..=4.0;
const LARGEST: f64 = 1e11;

pub(super) fn recognises(file: &str, text: &str) -> bool {
    let file = file.to_ascii_lowercase();
    file.trim_end_matches(".gz").ends_with(".swf") || job_lines(text).next().is_some_and(|(_, it)| fields(it).is_ok())
}

pub(super) fn read(file: &str, text: &str, options: &Options, trace: &mut Trace) -> anyhow::Result<()> {
    let wanted = options.queue_column.as_deref().unwrap_or("queue");
    let field = QUEUE_FIELDS.iter().find(|(name, _)| wanted.eq_ignore_ascii_case(name));
    let (_, queue) =
        field.with_context(|| format!("{file}: --queue-column must be user, group, queue or partition"))?;
    let [cpu, memory] = ["cpu", "memory"].map(|name| options.resources.get(name));
    ensure!(cpu.is_some() || options.resources.contains("pods"), "{file} counts processors, but no queue covers cpu");
    let layout = Layout { queue: *queue, cpu, memory, start: start_time(text) };
    let mut never_ran = LeftOut::default();
    for (number, line) in job_lines(text) {
        let fail = |problem: String| anyhow!("{file}:{number}: {problem}");
        let fields = fields(line).map_err(fail)?;
        if PARTIAL_RUN.contains(&fields[STATUS]) {
            continue;
        }
        match layout.job(&fields).map_err(fail)? {
            Some(job) => add(trace, job).map_err(fail)?,
            None => never_ran.add(|| format!("{file}:{number}")),
        }
    }
    trace.warnings.extend(never_ran.warning("the submit time, the run time or the number of processors is unknown"));
    Ok(())
}

fn job_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines()).map(|(number, line)| (number, line.split(';').next().unwrap_or(line).trim()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with("```"))
}

fn fields(line: &str) -> Result<[f64; FIELDS], String> {
    let number = |word: &str| {
        let number = word.parse().ok().filter(|number: &f64| number.abs() < LARGEST);
        number.ok_or_else(|| format!("{} is not a number of up to 11 digits", quoted(word)))
    };
    let numbers = line.split_whitespace().map(number).collect::<Result<Vec<_>, _>>()?;
    numbers.try_into().map_err(|all: Vec<_>| format!("the line has {} fields, and must have {FIELDS}", all.len()))
}

/// With it, the logs of several months follow each other.
fn start_time(text: &str) -> Timestamp {
    let mut header = text.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with(';'));
    let seconds = header.find_map(|line| line.split_once("UnixStartTime:")?.1.trim().parse::<u32>().ok());
    Timestamp::from_seconds(seconds.unwrap_or(0).into())
}

struct Layout<'a> {
    queue: usize,
    cpu: Option<&'a Name>,
    memory: Option<&'a Name>,
    start: Timestamp,
}

impl Layout<'_> {
    /// Each processor is a pod.
    fn job(&self, fields: &[f64; FIELDS]) -> Result<Option<Job>, String> {
        let first_known = |choices: [usize; 2]| choices.map(|at| fields[at]).into_iter().find(|number| *number > 0.0);
        let processors = first_known([ALLOCATED_PROCESSORS, REQUESTED_PROCESSORS]);
        let Some(processors) = processors.filter(|_| fields[SUBMIT] >= 0.0 && fields[RUN_TIME] >= 0.0) else {
            return Ok(None);
        };
        let count = u32::try_from(processors.ceil() as u64).map_err(|_| "the number of processors is out of range")?;
        let bytes = first_known([REQUESTED_KIB, USED_KIB]).map(|kib| (kib * 1024.0) as i128);
        let requests = self.cpu.zip(Some(1)).into_iter().chain(self.memory.zip(bytes));
        let requests = requests.map(|(resource, units)| (resource.clone(), units * NANOS_PER_UNIT)).collect();
        let queue = Some(fields[self.queue]).filter(|number| *number >= 0.0).map(|number| number.to_string().into());
        let sender =
            Sender { namespace: None, queue, priority: Priority::default(), is_from_log: true, requeues: true };
        Ok(Some(Job {
            name: fields[JOB].to_string().into(),
            submitted: Timestamp::from_millis(self.start.millis() + (fields[SUBMIT] * 1000.0).round() as i64),
            run_time: Some(length_of(fields[RUN_TIME]).map_err(|problem| format!("the run time {problem}"))?),
            limit: None,
            sender: Shared::new(sender),
            demand: Shared::new(Demand::Pods { count, requests, span: None }),
            elastic: None,
        }))
    }
}
