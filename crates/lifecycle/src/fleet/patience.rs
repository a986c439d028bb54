//! How long a worker is left alone with what it has failed at.

use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use kuota_engine::{Name, Timestamp};

use super::worker::Worker;
use super::{Label, Place, Task};
use crate::agenda::{FIRST_RETRY, doubled};

const LONGEST_WAIT_AFTER_FAULT: Duration = Duration::from_secs(5);
const LONGEST_WAIT_AFTER_REFUSAL: Duration = Duration::from_secs(30);
/// Between retries of offers in one namespace. Each costs a read here, which all workers would have to wait for.
const RETRY_SPACING: Duration = Duration::from_millis(250);
const FIRST_EXCLUSION: Duration = Duration::from_secs(2);
const LONGEST_EXCLUSION: Duration = Duration::from_mins(5);

/// The same task waits before it is tried again.
#[derive(Debug)]
pub(super) struct Pause {
    pub task: Discriminant<Task>,
    pub since: Timestamp,
    pub until: Timestamp,
    pub streak: u32,
    /// `None` if the task was done, and only has yet to show.
    pub why: Option<Name>,
    pub is_refusal: bool,
}

#[derive(Debug, Default)]
pub(super) struct Exclusion {
    pub until: Timestamp,
    streak: u32,
}

impl Worker {
    /// `failure` has the reason, and whether that is a refusal. Returns the objects that need wait no longer.
    pub fn pause_after(
        &mut self,
        place: Place,
        task: &Task,
        failure: Option<(Option<String>, bool)>,
        now: Timestamp,
    ) -> Vec<Place> {
        let (old, has_failed) = (self.pauses.remove(&place), failure.is_some());
        let (why, is_refusal) = match (failure, &old) {
            // A rehearsal that went unanswered does not take a refusal back.
            (Some((_, false)), Some(old)) if matches!(task, Task::Rehearse { .. }) => (old.why.clone(), old.is_refusal),
            (Some((why, is_refusal)), _) => (why.map(Name::from), is_refusal),
            (None, _) => (None, false),
        };
        let cure = old.as_ref().and_then(|old| old.why.as_ref()).filter(|_| !has_failed);
        let cured = cure.map(|why| self.end_pauses(&place.namespace, why, now)).unwrap_or_default();
        // Even a task that was done waits, since one that changes nothing would otherwise be sent in a loop.
        let same = old.filter(|old| old.task == discriminant(task));
        let (since, streak) = same.map_or((now, 1), |same| (same.since, same.streak.saturating_add(1)));
        let longest = if has_failed && !is_refusal { LONGEST_WAIT_AFTER_FAULT } else { LONGEST_WAIT_AFTER_REFUSAL };
        let mut until = now.plus(doubled(FIRST_RETRY, streak, longest));
        let is_offer = matches!(task, Task::Send { label: Label::Reservation(_), .. } | Task::Rehearse { .. });
        if is_offer && why.is_some() && streak > 1 {
            let last = self.retries_until.entry(place.namespace.clone()).or_default();
            *last = now.max(*last).plus(RETRY_SPACING);
            until = until.max(*last);
        }
        self.pauses.insert(place, Pause { task: discriminant(task), since, until, streak, why, is_refusal });
        cured
    }

    /// One offer has got through, so those that failed for the same reason are tried at once.
    fn end_pauses(&mut self, namespace: &Name, why: &Name, now: Timestamp) -> Vec<Place> {
        if self.retries_until.remove(namespace).is_none() {
            return Vec::new();
        }
        let alike = self
            .pauses
            .iter_mut()
            .filter(|(place, own)| place.namespace == *namespace && own.why.as_ref() == Some(why));
        alike
            .map(|(place, own)| {
                own.until = now;
                place.clone()
            })
            .collect()
    }

    /// Why it would not create the object when it was last asked to.
    pub fn refusal(&self, place: &Place) -> Option<&Name> {
        let pause = self.pauses.get(place).filter(|pause| pause.is_refusal)?;
        pause.why.as_ref().filter(|_| self.held(place).is_none())
    }

    pub fn leave_out(&mut self, workload: &Place, now: Timestamp) {
        let exclusion = self.left_out.entry(workload.clone()).or_default();
        // Each pod of a group may be refused, and that is one failure.
        if exclusion.until <= now {
            exclusion.streak = exclusion.streak.saturating_add(1);
            exclusion.until = now.plus(doubled(FIRST_EXCLUSION, exclusion.streak, LONGEST_EXCLUSION));
        }
    }

    /// Until when it is not offered the Workload.
    pub fn exclusion(&self, workload: &Place, now: Timestamp) -> Option<Timestamp> {
        self.left_out.get(workload).map(|exclusion| exclusion.until).filter(|until| *until > now)
    }
}
