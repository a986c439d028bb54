//! What the columns of a CSV mean.

use kuota_engine::Name;
use kuota_lifecycle::record::is_counted_in_bytes;

use super::cells::{quantity_suffix, time_unit};
use super::{Options, quoted};

// Of two columns that mean the same, the one whose name comes first here counts.
const NAME: &[&str] = &["name", "jobname", "job", "workload", "jobid", "id"];
const NAMESPACE: &[&str] = &["namespace", "ns"];
const QUEUE: &[&str] = &["localqueue", "queue", "queuename", "clusterqueue", "partition"];
const PRIORITY: &[&str] = &["priority", "priorityclass"];
const PODS: &[&str] = &["pods", "replicas", "parallelism", "workers"];
const SUBMIT: &[&str] = &[
    "submit",
    "submitted",
    "submittime",
    "submittedat",
    "submissiontime",
    "arrival",
    "arrivaltime",
    "created",
    "createdat",
    "creationtime",
    "creationtimestamp",
];
const DURATION: &[&str] = &["duration", "runtime", "elapsed", "elapsedtime"];
const START: &[&str] = &["start", "started", "starttime", "startedat"];
const END: &[&str] = &["end", "ended", "endtime", "finish", "finished", "finishtime", "finishedat"];
const LIMIT: &[&str] = &["limit", "timelimit", "maxexectime", "maximumexecutiontime"];
const CPU: &[&str] = &["cpu", "cpus", "cores", "vcpu", "vcpus", "ncpus", "numcpu", "numcpus"];
const MEMORY: &[&str] = &["memory", "mem", "ram"];
const GPU: &[&str] = &["gpu", "gpus", "ngpus", "numgpu", "numgpus"];

#[derive(Clone, Copy)]
pub(super) struct TimeColumn {
    pub index: usize,
    /// The seconds in a bare number, if the header says.
    pub unit: Option<f64>,
}

#[derive(Clone, Copy)]
pub(super) enum RunTime {
    Length(TimeColumn),
    Between(TimeColumn, TimeColumn),
}

pub(super) struct ResourceColumn {
    pub index: usize,
    pub resource: Name,
    pub unit: &'static str,
}

pub(super) struct Columns {
    pub names: Vec<String>,
    pub name: Option<usize>,
    pub namespace: Option<usize>,
    pub queue: Option<usize>,
    pub priority: Option<usize>,
    pub pods: Option<usize>,
    /// The required level, and the preferred.
    pub topology: [Option<usize>; 2],
    pub submit: Option<TimeColumn>,
    pub run_time: RunTime,
    pub limit: Option<TimeColumn>,
    pub resources: Vec<ResourceColumn>,
    pub unused: Vec<String>,
}

/// The cells of a row that may be the header, and which of them have been given a meaning.
pub(super) struct Header {
    names: Vec<String>,
    keys: Vec<String>,
    taken: Vec<bool>,
}

impl Header {
    pub fn new<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<String> = cells.map(str::to_owned).collect();
        Self { keys: names.iter().map(|name| key(name)).collect(), taken: vec![false; names.len()], names }
    }

    /// Whether it names two things that are known, which a title does not.
    pub fn is_plausible(&self, options: &Options) -> bool {
        let known = [NAME, NAMESPACE, QUEUE, PRIORITY, PODS, SUBMIT, DURATION, START, END, LIMIT, CPU, MEMORY, GPU];
        let is_unit = |rest: &str| rest.is_empty() || time_unit(rest).is_some() || quantity_suffix(rest).is_some();
        let resources: Vec<String> = options.resources.iter().map(|name| key(name)).collect();
        let known: Vec<&str> = known.concat().into_iter().chain(resources.iter().map(String::as_str)).collect();
        let is_known = |key: &&String| known.iter().any(|name| key.strip_prefix(name).is_some_and(is_unit));
        self.keys.iter().filter(is_known).count() > 1
    }

    pub fn into_columns(mut self, options: &Options) -> Result<Columns, String> {
        let queue = match &options.queue_column {
            Some(name) => {
                Some(self.plain(&[&key(name)])?.ok_or_else(|| format!("no column is named {}", quoted(name)))?)
            }
            None => self.plain(QUEUE)?,
        };
        let run_time = match self.time(DURATION)? {
            Some(column) => Some(RunTime::Length(column)),
            None => self.time(START)?.zip(self.time(END)?).map(|(start, end)| RunTime::Between(start, end)),
        };
        let mut columns = Columns {
            name: self.plain(NAME)?,
            namespace: self.plain(NAMESPACE)?,
            queue,
            priority: self.plain(PRIORITY)?,
            pods: self.plain(PODS)?,
            topology: [self.plain(&["requiredtopology"])?, self.plain(&["preferredtopology"])?],
            submit: self.time(SUBMIT)?,
            run_time: run_time.ok_or("no column says how long jobs run: name one duration, or two start and end")?,
            limit: self.time(LIMIT)?,
            resources: self.resources(options)?,
            names: Vec::new(),
            unused: Vec::new(),
        };
        if columns.resources.is_empty() && !options.resources.contains("pods") {
            let covered = Vec::from_iter(options.resources.iter().map(Name::as_str)).join(", ");
            return Err(format!("no column is named after a resource that the queues cover ({covered})"));
        }
        let unused = self.names.iter().zip(&self.taken).filter(|(name, taken)| !**taken && !name.is_empty());
        columns.unused = unused.map(|(name, _)| name.clone()).collect();
        Ok(Columns { names: self.names, ..columns })
    }

    fn resources(&mut self, options: &Options) -> Result<Vec<ResourceColumn>, String> {
        let gpus: Vec<_> = options.resources.iter().filter(|name| name.ends_with("/gpu")).collect();
        let mut columns = Vec::new();
        for resource in options.resources.iter().filter(|name| **name != "pods") {
            let own = key(resource);
            let others = match resource.as_str() {
                "cpu" => CPU,
                "memory" => MEMORY,
                _ if gpus == [resource] => GPU,
                _ => &[],
            };
            // A header's case is not kept, and nobody counts thousandths of a byte.
            let unit = |word: &str| match word {
                "" => Some(""),
                "m" if is_counted_in_bytes(resource) => Some("M"),
                _ => quantity_suffix(word),
            };
            let found = self.find(&[&[own.as_str()], others].concat(), unit)?;
            columns.extend(found.map(|(index, unit)| ResourceColumn { index, resource: resource.clone(), unit }));
        }
        if let [first, second, ..] = gpus[..]
            && let Some(index) = self.plain(GPU)?
        {
            let name = quoted(&self.names[index]);
            return Err(format!("the column {name} may mean {first} or {second}: name it after the resource"));
        }
        Ok(columns)
    }

    fn plain(&mut self, names: &[&str]) -> Result<Option<usize>, String> {
        Ok(self.find(names, |rest| rest.is_empty().then_some(()))?.map(|(index, ())| index))
    }

    fn time(&mut self, names: &[&str]) -> Result<Option<TimeColumn>, String> {
        let unit = |rest: &str| if matches!(rest, "" | "utc") { Some(None) } else { time_unit(rest).map(Some) };
        Ok(self.find(names, unit)?.map(|(index, unit)| TimeColumn { index, unit }))
    }

    /// Takes the column that has one of these names, followed by something that `unit` can read.
    fn find<U>(&mut self, names: &[&str], unit: impl Fn(&str) -> Option<U>) -> Result<Option<(usize, U)>, String> {
        for name in names {
            let free = self.keys.iter().enumerate().filter(|(index, _)| !self.taken[*index]);
            let mut found = free.filter_map(|(index, key)| Some((index, unit(key.strip_prefix(name)?)?)));
            match (found.next(), found.next()) {
                (Some((first, _)), Some((second, _))) => {
                    let (first, second) = (quoted(&self.names[first]), quoted(&self.names[second]));
                    return Err(format!("the columns {first} and {second} mean the same: remove or rename one"));
                }
                (Some((index, unit)), None) => {
                    self.taken[index] = true;
                    return Ok(Some((index, unit)));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// A name without its case, spaces and punctuation.
fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
