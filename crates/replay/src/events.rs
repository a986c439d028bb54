//! The file of `--events`: a CSV row for everything that happens.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;
use kuota_engine::{Assignment, Name};
use kuota_terminal::inert;

use crate::books::charges;

pub(crate) struct Events {
    path: PathBuf,
    writer: csv::Writer<File>,
    /// The first failure to write.
    outcome: csv::Result<()>,
}

pub(crate) struct Event<'a> {
    pub run: &'a str,
    pub millis: u64,
    pub kind: &'a str,
    pub job: &'a str,
    pub queue: &'a str,
    pub assignment: Option<&'a Assignment>,
    pub preemptor: &'a str,
}

impl Events {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let mut writer = csv::Writer::from_path(path).with_context(|| format!("cannot write {}", path.display()))?;
        let outcome = writer.write_record(["run", "seconds", "event", "job", "clusterQueue", "flavors", "preemptor"]);
        Ok(Self { path: path.to_owned(), writer, outcome })
    }

    pub fn write(&mut self, Event { run, millis, kind, job, queue, assignment, preemptor }: Event) {
        let flavors: BTreeSet<&Name> = assignment.into_iter().flat_map(charges).map(|charge| &charge.flavor).collect();
        let flavors = Vec::from_iter(flavors.into_iter().map(Name::as_str)).join(" ");
        let seconds = (millis as f64 / 1000.0).to_string();
        if self.outcome.is_ok() {
            self.outcome = self.writer.write_record([run, &seconds, kind, job, queue, &flavors, preemptor].map(inert));
        }
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        let outcome = self.outcome.and_then(|()| Ok(self.writer.flush()?));
        outcome.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
