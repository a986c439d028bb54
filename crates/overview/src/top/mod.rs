//! `kuota top`: the cohort trees, who uses their quota, and what waits.

mod bar;
mod command;
mod demand;
mod lending;
mod quotas;
mod render;
mod survey;
mod tree;
mod workers;

use kuota_snapshot::Notice;
use serde::Serialize;

pub use command::{Arguments, run};
pub use demand::needs;
pub use render::{Look, render};
pub use survey::{NoSuchQueue, Scope, members, survey};

use crate::{Figure, Job, Resources};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// Each is followed by all that is below it.
    pub items: Vec<Member>,
    /// Workloads that are in no line, since their queue is missing or their LocalQueue is stopped.
    pub stray_workloads: usize,
    pub notices: Vec<Notice>,
}

/// A cohort or a ClusterQueue. A cohort's counts are those of all the queues below it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub kind: MemberKind,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(skip)]
    pub depth: usize,
    /// Why it admits nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inactive: Option<String>,
    /// Only with fair sharing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weighted_share: Option<i64>,
    #[serde(flatten)]
    pub counts: Counts,
    pub quotas: Vec<Quota>,
    /// The heaviest first.
    pub users: Vec<User>,
    pub first_in_line: Vec<Waiter>,
    /// The worker clusters that have its jobs, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Worker>,
    /// The jobs that have its quota and run in no worker yet, the earliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seeking_workers: Vec<Seeker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum MemberKind {
    Cohort,
    ClusterQueue,
}

/// As in a queue's status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub pending_workloads: usize,
    pub reserving_workloads: usize,
    pub admitted_workloads: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub flavor: String,
    pub resource: String,
    /// For a cohort, with that of everything below it. So is `used`.
    pub nominal: Figure,
    /// Reserved, whether admitted yet or not.
    pub used: Figure,
    pub borrowed: Figure,
    pub lent: Figure,
    /// What it could take now, borrowing included.
    pub free: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub borrowing_limit: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lending_limit: Option<Figure>,
}

/// A LocalQueue that has workloads in a ClusterQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub namespace: String,
    pub local_queue: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub uses: Resources,
    pub waits_for: Resources,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiter {
    /// In its ClusterQueue, from 1.
    pub place: usize,
    pub job: Job,
    pub priority: i32,
    #[serde(serialize_with = "as_text")]
    pub since: jiff::Timestamp,
    pub needs: Resources,
    /// As the controller last wrote it.
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    pub name: String,
    pub admitted_workloads: usize,
    pub uses: Resources,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Seeker {
    pub job: Job,
    /// When it got its quota.
    #[serde(serialize_with = "as_text")]
    pub since: jiff::Timestamp,
    /// What each worker says, for people.
    pub reasons: Vec<String>,
}

fn as_text<S: serde::Serializer>(time: &jiff::Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(time)
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.pending_workloads += other.pending_workloads;
        self.reserving_workloads += other.reserving_workloads;
        self.admitted_workloads += other.admitted_workloads;
    }
}
