//! Which workers are offered a Workload.

use std::time::Duration;

use kuota_engine::{Name, Timestamp};

use super::consignment::Stage;
use super::worker::Reach;
use crate::record::{ConditionType, WorkloadStatus};
use crate::workloads::WorkloadEntry;
use crate::{Dispatcher, Lifecycle};

const INCREMENTAL_ROUND: Duration = Duration::from_mins(5);

impl Lifecycle {
    /// The nominees, and when there will be more. A nominee stays one for as long as it is `listed`.
    pub(super) fn nominate(
        &self,
        entry: &WorkloadEntry,
        status: &WorkloadStatus,
        listed: &[Name],
    ) -> (Vec<Name>, Option<Timestamp>) {
        if let Some(leader) = self.leader_of(entry).filter(|leader| !std::ptr::eq(*leader, entry)) {
            let venue = if let Stage::At(venue) = self.stage(leader) { Some(venue.clone()) } else { None };
            return (Vec::from_iter(venue), None);
        }
        let is_nominee = |name: &&Name| status.nominees().contains(name);
        let step = match self.settings.fleet.dispatcher {
            Dispatcher::External => return (status.nominees().to_vec(), None),
            Dispatcher::AllAtOnce => {
                let is_up = |name: &&Name| self.fleet.workers.get(*name).is_some_and(|worker| worker.is_up());
                return (listed.iter().filter(|name| is_nominee(name) || is_up(name)).cloned().collect(), None);
            }
            Dispatcher::Incremental { step } => step,
        };
        // The rounds are counted from stored times, so a restart neither repeats nor skips one.
        let reserved = status.condition(ConditionType::QuotaReserved).map(|reserved| reserved.since);
        let began = status.checks.iter().map(|check| check.since).chain(reserved).max().unwrap_or(self.now);
        let rounds = u32::try_from(self.now.since(began).as_secs() / INCREMENTAL_ROUND.as_secs()).unwrap_or(u32::MAX);
        let rounds = rounds.saturating_add(1);
        // One that cannot take it uses up no place in a round.
        let is_able = |name: &&Name| {
            let worker = self.fleet.workers.get(*name);
            worker.is_some_and(|it| !matches!(it.reach, Reach::Down { .. }) && self.obstacle_in(it, entry).is_none())
        };
        let mut nominees: Vec<Name> = listed.iter().filter(is_nominee).cloned().collect();
        let places = (step.saturating_mul(rounds) as usize).saturating_sub(nominees.iter().filter(is_able).count());
        nominees.extend(listed.iter().filter(|name| !is_nominee(name)).filter(is_able).take(places).cloned());
        let next = (nominees.len() < listed.len()).then(|| began.plus(INCREMENTAL_ROUND.saturating_mul(rounds)));
        (nominees, next)
    }

    /// The groups of a set all run in one worker: that of the first which has one, or else the one that the very first
    /// will get. `None` unless the Workload is of a set, and that group has a Workload.
    pub(super) fn leader_of(&self, entry: &WorkloadEntry) -> Option<&WorkloadEntry> {
        let (set, _) = self.pods.group(entry.stored.owner()?.uid)?.set?;
        let groups = self.pods.set(set)?.groups.iter();
        let mut workloads = groups.filter_map(|(key, _)| self.workload_of(self.jobs.get(*key)?));
        let first = workloads.clone().next();
        workloads.find(|group| matches!(self.stage(group), Stage::At(_))).or(first)
    }
}
