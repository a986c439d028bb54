use std::collections::BTreeSet;

use serde_json::Value;

use crate::fleet::WORKERS;
use crate::object::{condition, entries, holds, items, text};

/// Where a job stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    Started,
    Preempted,
    /// Evicted for another reason than preemption.
    Stopped,
    Finished,
    Failed,
    Deleted,
}

impl Stage {
    pub(super) fn is_final(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Deleted)
    }
}

pub(super) fn end_of_job(job: &Value) -> Option<(Stage, String)> {
    let failed = || holds(job, "Failed").map(|failed| (Stage::Failed, explanation(failed)));
    holds(job, "Complete").map(|_| (Stage::Finished, String::new())).or_else(failed)
}

/// `None` while the controller has said nothing.
pub(super) fn of_workload(workload: &Value) -> Option<(Stage, String)> {
    if let Some(finished) = holds(workload, "Finished") {
        return Some(match text(&finished["reason"]) {
            "Succeeded" => (Stage::Finished, String::new()),
            "OwnerNotFound" | "WorkloadSliceReplaced" => (Stage::Deleted, explanation(finished)),
            _ => (Stage::Failed, explanation(finished)),
        });
    }
    let reservation = condition(workload, "QuotaReserved")?;
    if reservation["status"] != "True" {
        // Giving quota back repeats the eviction's message, which has been told.
        let repeats = holds(workload, "Evicted").is_some_and(|evicted| evicted["message"] == reservation["message"]);
        return Some((Stage::Waiting, if repeats { "back in its queue".into() } else { explanation(reservation) }));
    }
    Some(match holds(workload, "Evicted") {
        Some(evicted) if evicted["reason"] == "Preempted" => (Stage::Preempted, explanation(evicted)),
        Some(evicted) => (Stage::Stopped, explanation(evicted)),
        None if holds(workload, "Admitted").is_some() => (Stage::Started, placement(workload)),
        None if is_dispatched(workload) => (Stage::Waiting, what_workers_say(workload)?),
        None => (Stage::Waiting, "has quota, but its admission checks are not all ready".into()),
    })
}

fn is_dispatched(workload: &Value) -> bool {
    items(&workload["status"]["admissionChecks"]).iter().any(|check| check["name"] == WORKERS)
}

/// `None` while they have said nothing, and once one has been chosen.
fn what_workers_say(workload: &Value) -> Option<String> {
    let status = &workload["status"];
    let message = text(&items(&status["admissionChecks"]).iter().find(|check| check["name"] == WORKERS)?["message"]);
    let is_news = message.contains(": ") && status["clusterName"].is_null();
    is_news.then(|| format!("for a worker: {}", message.replace('\n', "; ")))
}

fn explanation(condition: &Value) -> String {
    let message = text(&condition["message"]);
    if message.is_empty() { text(&condition["reason"]) } else { message }.to_owned()
}

fn placement(workload: &Value) -> String {
    let admission = &workload["status"]["admission"];
    let assignments = items(&admission["podSetAssignments"]).iter();
    let flavors: BTreeSet<_> =
        assignments.flat_map(|set| entries(&set["flavors"])).map(|(_, name)| text(name)).collect();
    match workload["status"]["clusterName"].as_str() {
        // The worker chooses flavors of its own.
        Some(worker) => format!("in {worker}"),
        None if flavors.is_empty() => format!("in {}, using no quota", text(&admission["clusterQueue"])),
        None => format!("on {}", Vec::from_iter(flavors).join(" and ")),
    }
}
