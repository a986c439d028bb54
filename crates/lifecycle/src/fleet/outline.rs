//! Where a Workload went and what each worker says of it, as its stored status tells anyone who may read it.

use kuota_engine::Name;

use crate::Lifecycle;
use crate::record::{CheckState, ConditionType, Workload};
use crate::wording::clipped;

/// Twenty such lines stay well within what a check's message may hold.
const LONGEST_LINE: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub check: Name,
    /// The worker that has been chosen.
    pub cluster: Option<Name>,
    pub workers: Vec<WorkerSays>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerSays {
    pub worker: Name,
    /// To follow its name in a sentence.
    pub text: String,
}

impl std::fmt::Display for WorkerSays {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.worker, self.text)
    }
}

/// One line of the check's message. Its form is stored, so it stays readable.
pub(super) fn line(worker: &Name, text: &str) -> String {
    format!("{worker}: {}", clipped(text, LONGEST_LINE).replace('\n', " "))
}

impl Lifecycle {
    /// `None` unless the Workload has gone to a worker, or holds quota behind a MultiKueue check.
    pub fn dispatch_of(&self, workload: &Workload) -> Option<Dispatch> {
        let status = &workload.status;
        let is_placed = status.cluster.is_some() || !status.nominees().is_empty();
        // Those who may not list AdmissionChecks can tell only by the status.
        let by_status = || status.checks.iter().find(|check| is_placed && !lines_of(&check.message).is_empty());
        let check = self.dispatch_check(status).or_else(by_status).or(status.checks.first().filter(|_| is_placed))?;
        let is_open = status.reservation().is_some() && !status.is(ConditionType::Evicted);
        if !is_open && !is_placed {
            return None;
        }
        let mut workers = lines_of(&check.message);
        let plain = |worker: &Name, text: &str| WorkerSays { worker: worker.clone(), text: text.to_owned() };
        match &status.cluster {
            Some(cluster) if status.is(ConditionType::Finished) => workers = vec![plain(cluster, "ran it")],
            Some(cluster) if workers.is_empty() && check.state == CheckState::Ready => {
                workers.push(plain(cluster, "runs it"));
            }
            _ if workers.is_empty() => {
                let asked = status.cluster.iter().chain(status.nominees());
                workers.extend(asked.map(|worker| plain(worker, "is being asked")));
            }
            _ => {}
        }
        Some(Dispatch { check: check.name.clone(), cluster: status.cluster.clone(), workers })
    }
}

/// Any other message begins with words, and a worker's name has no spaces.
fn lines_of(message: &str) -> Vec<WorkerSays> {
    let lines = message.lines().filter_map(|line| line.split_once(": ")).filter(|(name, _)| !name.contains(' '));
    lines.map(|(worker, text)| WorkerSays { worker: worker.into(), text: text.to_owned() }).collect()
}
