//! Changes the pod counts of a slice in place: any of one that waits, and downwards of one that has quota.

use std::time::Duration;

use kuota_engine::{Timestamp, Uid};

use super::crew_of_slice;
use super::growth::{change_text, counts_of, exceeds};
use super::tally::Tally;
use crate::agenda::{Lane, Plan, Step};
use crate::jobs::{JobEntry, Likeness};
use crate::record::{Kind, PodCounts, Version};
use crate::workloads::WorkloadEntry;
use crate::{Action, Event, Lifecycle, Outcome, Severity, Target};

/// A smaller size waits for the job's controller to remove pods, since one that is soon undone may never reach that
/// controller, whose pods would then run on without quota. It waits only this long if the job reports no active pods.
const GRACE: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_millis(200);

/// Kept while a job is smaller than its slice, and while a write that shrinks the slice may land.
#[derive(Debug)]
pub(crate) struct Shrink {
    since: Timestamp,
    sent: Option<Sent>,
}

#[derive(Debug)]
struct Sent {
    on: Version,
    counts: PodCounts,
    /// It has once ended with an unknown outcome, so a later refusal proves nothing.
    in_doubt: bool,
}

impl WorkloadEntry {
    /// The counts of a write that may yet take quota from it.
    pub(super) fn shrinking_to(&self) -> Option<&PodCounts> {
        let sent = self.shrink.as_ref()?.sent.as_ref();
        sent.filter(|sent| sent.on == self.stored.meta.version).map(|sent| &sent.counts)
    }
}

impl Lifecycle {
    /// The counts that the slice can and should be given.
    fn new_counts(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<PodCounts> {
        job.stored.elastic.as_ref().filter(|_| !job.stored.prebuilt)?;
        let tallies = self.tallies(&entry.stored, job);
        let due: PodCounts = tallies.iter().map(|set| (set.name.clone(), set.due_count())).collect();
        // With a successor, that is what follows the job.
        let is_fixed = tallies.iter().any(Tally::is_outgrown) || self.successor(&entry.stored).is_some();
        (due != counts_of(&entry.stored) && !is_fixed && self.likeness(entry, job) == Likeness::Same).then_some(due)
    }

    /// Notes when a slice came to be larger than its job.
    pub(crate) fn track_shrink(&mut self, uid: Uid) {
        let Some(entry) = self.workloads.get(uid).filter(|entry| entry.stored.slice.is_some()) else { return };
        let wanted = self.bond(entry).job().and_then(|job| self.new_counts(entry, job));
        let is_too_large = wanted.is_some_and(|wanted| exceeds(&counts_of(&entry.stored), &wanted));
        let (goes_on, since) = (is_too_large || entry.shrinking_to().is_some(), self.now);
        if let Some(entry) = self.workloads.get_mut(uid) {
            let fresh = || Box::new(Shrink { since, sent: None });
            entry.shrink = goes_on.then(|| entry.shrink.take().unwrap_or_else(fresh));
        }
    }

    /// `None` if there is nothing to change, or not yet.
    pub(crate) fn plan_resize(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        // A write that may land is settled by sending it again, whatever the job says by now.
        let unsettled = entry.shrinking_to().cloned();
        let counts =
            unsettled.or_else(|| self.new_counts(entry, job).filter(|it| !self.awaits_pods(entry, job, it)))?;
        let workload = &entry.stored;
        let message = format!("Resized Workload {} {}", workload.meta.name, change_text(&counts_of(workload), &counts));
        let event = Event::new(job.target(), Severity::Normal, "UpdatedWorkload", &message, self.now);
        let lane = if entry.has_quota() { Lane::Follow } else { Lane::Enter };
        Some(
            Plan::step(lane, Target::new(Kind::Workload, &workload.meta), Action::ResizeSlice(counts))
                .announcing([event]),
        )
    }

    fn awaits_pods(&self, entry: &WorkloadEntry, job: &JobEntry, counts: &PodCounts) -> bool {
        let is_seen_to_run = job.stored.has_active_pods && self.is_listed(Kind::Pod);
        let may_have_pods = entry.has_quota() || self.predecessor(&entry.stored).is_some();
        may_have_pods
            && entry.shrink.as_ref().is_some_and(|shrink| is_seen_to_run || self.now < shrink.since.plus(GRACE))
            && self.has_pods_beyond(&entry.stored, counts)
    }

    /// When to see again whether the pods that a shrink waits for have gone.
    pub(crate) fn next_look_at_pods(&self, entry: &WorkloadEntry) -> Option<Timestamp> {
        let end = entry.shrink.as_ref()?.since.plus(GRACE);
        Some(if self.now < end { end.min(self.now.plus(RECHECK)) } else { self.now.plus(GRACE) })
    }

    pub(crate) fn resize_sent(&mut self, uid: Uid, step: &Step) {
        let Action::ResizeSlice(counts) = &step.action else { return };
        let Some(entry) = self.workloads.get_mut(uid).filter(|entry| entry.stored.status.reservation().is_some())
        else {
            return;
        };
        if entry.shrinking_to().is_none() {
            let sent = Some(Sent { on: step.target.version, counts: counts.clone(), in_doubt: false });
            let since = entry.shrink.as_ref().map_or(self.now, |shrink| shrink.since);
            entry.shrink = Some(Box::new(Shrink { since, sent }));
            // Pods that were about to be let through may no longer be covered.
            crew_of_slice(&entry.stored).into_iter().for_each(|crew| self.mark_crew(&crew));
        }
    }

    pub(crate) fn resize_resolved(&mut self, uid: Uid, step: &Step, outcome: &Outcome) {
        let shrink = self.workloads.get_mut(uid).and_then(|entry| entry.shrink.as_mut());
        let Some(shrink) = shrink.filter(|_| matches!(step.action, Action::ResizeSlice(_))) else { return };
        match (outcome, &mut shrink.sent) {
            (Outcome::Unknown, Some(sent)) => sent.in_doubt = true,
            (Outcome::Busy | Outcome::Refused(_), sent) => _ = sent.take_if(|sent| !sent.in_doubt),
            _ => {}
        }
    }
}
