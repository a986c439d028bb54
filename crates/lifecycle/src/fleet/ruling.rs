//! What a Workload's MultiKueue check is to say, given what the workers have.

use std::time::Duration;

use kuota_engine::{Name, Timestamp};

use super::consignment::{Form, Stage};
use super::outline::line;
use super::worker::{Reach, Worker};
use crate::Lifecycle;
use crate::record::{CheckState, CheckStatus, ConditionType, Phase, RemoteProgress, WorkloadStatus};
use crate::wording::duration_text;
use crate::workloads::WorkloadEntry;

/// Most Workloads are taken sooner, and never need a reason written.
const SHORTEST_REWORDING_GAP: Duration = Duration::from_secs(2);
const LONGEST_REWORDING_GAP: Duration = Duration::from_mins(1);

pub(crate) enum Ruling {
    /// Too little is known.
    Silence,
    /// Only its message may change.
    Say(String),
    Offer {
        nominees: Vec<Name>,
        message: String,
        more_at: Option<Timestamp>,
    },
    Choose {
        worker: Name,
        message: String,
    },
    Become(CheckState, String),
    /// As its copy has, where its job does not show that.
    Finish {
        reason: Name,
        message: Name,
    },
}

impl Lifecycle {
    /// `status` is the one that is about to be stored, which may be the first with its reservation.
    pub(crate) fn rule(&self, entry: &WorkloadEntry, status: &WorkloadStatus, check: &CheckStatus) -> Ruling {
        let is_on_hold = self.bond(entry).job().is_some_and(|job| job.stored.on_hold);
        if !matches!(check.state, CheckState::Pending | CheckState::Ready) || is_on_hold {
            return Ruling::Silence;
        }
        if status.cluster.is_none() && status.is(ConditionType::Admitted) {
            return Ruling::Say("It was admitted before its queue had this check, and runs here".to_owned());
        }
        if let Some(why) = self.why_unfit(entry) {
            return Ruling::Become(CheckState::Rejected, why);
        }
        if !self.knows_fleet() {
            return Ruling::Silence;
        }
        let listed = match self.workers_of(&check.name) {
            Ok(listed) => listed,
            // A job that runs is not stopped over a MultiKueueConfig that may only be in the middle of being replaced.
            Err(_) if status.cluster.is_some() => status.cluster.as_slice(),
            Err(why) => return Ruling::Say(format!("There are no workers, as {why}")),
        };
        match &status.cluster {
            Some(_) if entry.stored.status.cluster.is_none() => Ruling::Silence,
            Some(venue) => self.rule_at(entry, venue, listed),
            None if check.state == CheckState::Ready => {
                Ruling::Become(CheckState::Retry, "It was marked Ready, though no worker has it".to_owned())
            }
            None if status.checks.iter().any(|other| other.name != check.name && other.state != CheckState::Ready) => {
                Ruling::Say("No worker is asked until its other checks have passed".to_owned())
            }
            None => self.rule_on_offer(entry, status, listed),
        }
    }

    /// When the check's message may next be stored for its own sake.
    pub(crate) fn next_rewording(&self, entry: &WorkloadEntry) -> Timestamp {
        let written_at = self.consignment(entry).map_or(self.now, |own| own.written_at);
        let waited = written_at.since(entry.stored.status.reservation_mark().since);
        written_at.plus((waited / 2).clamp(SHORTEST_REWORDING_GAP, LONGEST_REWORDING_GAP))
    }

    fn rule_on_offer(&self, entry: &WorkloadEntry, status: &WorkloadStatus, listed: &[Name]) -> Ruling {
        let (nominees, more_at) = self.nominate(entry, status, listed);
        let mut unlost = self.fleet.workers.iter().filter(|(_, worker)| !worker.is_lost());
        if let Some(worker) = self.front_runner(entry).filter(|name| nominees.contains(name) && listed.contains(name))
            && !unlost.any(|(name, other)| self.has_live_remnant(name, other, entry))
        {
            let message = line(worker, "has admitted it, and is being sent the job");
            return Ruling::Choose { worker: worker.clone(), message };
        }
        let follows = self.leader_of(entry).is_some_and(|leader| !std::ptr::eq(leader, entry));
        let reason = |name: &Name| match self.fleet.workers.get(name).map(|worker| (worker, &worker.reach)) {
            Some((_, Reach::Down { reason, .. })) => format!("is out of reach ({reason})"),
            _ if !nominees.contains(name) && follows => "is not where the other groups of its set run".to_owned(),
            _ if !nominees.contains(name) => "is not nominated".to_owned(),
            Some((worker, Reach::Up)) => self.why_not_taken(entry, name, worker),
            _ => "is being connected to".to_owned(),
        };
        let message = listed.iter().map(|name| line(name, &reason(name))).collect::<Vec<_>>().join("\n");
        Ruling::Offer { nominees, message, more_at }
    }

    fn why_not_taken(&self, entry: &WorkloadEntry, name: &Name, worker: &Worker) -> String {
        if let Some(obstacle) = self.obstacle_in(worker, entry) {
            return format!("cannot take it: {obstacle}");
        }
        let is_left_out =
            || self.consignment(entry).is_some_and(|own| worker.exclusion(&own.place, self.now).is_some());
        let failure = || worker.pauses.get(&self.consignment(entry)?.place)?.why.as_ref();
        match self.copy_in(worker, entry).map(|copy| &copy.progress) {
            _ if self.remnants(name, worker, entry).next().is_some() => "is stopping an earlier run".to_owned(),
            None if is_left_out() => "is left out for a while, as the job could not start there".to_owned(),
            None => failure().map_or("is being asked".to_owned(), |why| format!("cannot be asked just now: {why}")),
            Some(RemoteProgress::Waiting(why)) if why.is_empty() => "has yet to judge it".to_owned(),
            Some(RemoteProgress::Waiting(why)) => format!("keeps it waiting: {why}"),
            Some(RemoteProgress::Admitted(_)) => "has admitted it".to_owned(),
            Some(RemoteProgress::Evicted(why)) => format!("has evicted it: {why}"),
            Some(RemoteProgress::Finished { reason, message }) => format!("has ended it ({reason}): {message}"),
        }
    }

    fn rule_at(&self, entry: &WorkloadEntry, name: &Name, listed: &[Name]) -> Ruling {
        let retry = |why: &str| Ruling::Become(CheckState::Retry, line(name, why));
        let Some(worker) = self.fleet.workers.get(name).filter(|_| listed.contains(name)) else {
            return retry("is no longer in the MultiKueueConfig");
        };
        if self.leader_of(entry).is_some_and(|leader| matches!(self.stage(leader), Stage::At(other) if other != name)) {
            return retry("is not where the other groups of its set run");
        }
        let patience = duration_text(self.settings.fleet.lost_after);
        match &worker.reach {
            Reach::Connecting => Ruling::Silence,
            Reach::Down { is_lost: true, .. } => retry(&format!("has been out of reach for {patience}")),
            Reach::Down { reason, .. } => Ruling::Say(line(
                name,
                &format!("has it, and is out of reach ({reason}); if that lasts {patience}, the job is queued again"),
            )),
            Reach::Up if self.is_delivered(entry) => self.rule_on_run(entry, name, worker),
            Reach::Up => self.rule_on_delivery(entry, name, worker),
        }
    }

    fn rule_on_delivery(&self, entry: &WorkloadEntry, name: &Name, worker: &Worker) -> Ruling {
        let retry = |why: &str| Ruling::Become(CheckState::Retry, line(name, why));
        let Some(consignment) = self.consignment(entry).filter(|own| !own.cargo.is_empty()) else {
            return Ruling::Silence;
        };
        let mut missing = self.cargo(entry).filter(|(place, original)| {
            original.is_part_of_a_run() && !worker.held(place).is_some_and(|held| held.is_copy_of(original.meta.uid))
        });
        let first_missing = missing.next();
        let grows = self.cargo(entry).any(|(_, original)| original.job.phase == Phase::Running);
        match (self.copy_in(worker, entry).map(|copy| &copy.progress), first_missing) {
            (Some(RemoteProgress::Admitted(_)), None) => Ruling::Become(CheckState::Ready, line(name, "runs it")),
            // It was quicker than we were.
            (Some(RemoteProgress::Finished { .. }), None) if !grows => {
                Ruling::Become(CheckState::Ready, line(name, "runs it"))
            }
            (_, Some((place, _))) if grows && worker.serves(place.kind) => retry("no longer has the job"),
            (None | Some(RemoteProgress::Waiting(_)), _) if grows => {
                Ruling::Say(line(name, &self.why_not_taken(entry, name, worker)))
            }
            (Some(RemoteProgress::Admitted(_)), Some((place, _))) => {
                let failure = worker.pauses.get(place).and_then(|own| Some((own.why.as_ref()?, own.since)));
                match (self.obstacle_in(worker, entry), failure) {
                    (Some(why), _) => retry(&format!("refused the job: {why}")),
                    (None, Some((why, since))) if since.plus(self.settings.fleet.lost_after) <= self.now => {
                        retry(&format!("could not be sent the job: {why}"))
                    }
                    (None, Some((why, _))) => Ruling::Say(line(name, &format!("cannot be sent the job yet: {why}"))),
                    (None, None) => Ruling::Silence,
                }
            }
            // The job may have run all the same.
            (Some(RemoteProgress::Finished { .. }), Some((place, _))) if worker.unseen.contains(place) => {
                Ruling::Silence
            }
            _ if worker.in_flight.contains(&consignment.place) => Ruling::Silence,
            (progress, _) => retry(&loss(progress)),
        }
    }

    fn rule_on_run(&self, entry: &WorkloadEntry, name: &Name, worker: &Worker) -> Ruling {
        let retry = |why: &str| Ruling::Become(CheckState::Retry, line(name, why));
        let is_unsettled = self.cargo(entry).any(|(place, original)| {
            worker.held(place).is_some_and(|held| held.is_doubted) || self.news_of(place, original.meta.uid).is_some()
        });
        // A pod can be sent again, as its group goes on without it.
        let is_gone = self.cargo(entry).any(|(place, original)| {
            original.form != Form::Pod && worker.serves(place.kind) && worker.held(place).is_none()
        });
        match self.copy_in(worker, entry).map(|copy| &copy.progress) {
            None | Some(RemoteProgress::Finished { .. }) if is_unsettled => Ruling::Silence,
            Some(end @ RemoteProgress::Finished { reason, message }) if !end.is_abortive() => {
                match self.lack_in(worker, entry) {
                    Some(lack) => Ruling::Say(line(name, &format!("has ended it, but {lack}"))),
                    None => Ruling::Finish { reason: reason.clone(), message: message.clone() },
                }
            }
            Some(RemoteProgress::Admitted(_)) if is_gone => retry("no longer has the job"),
            Some(RemoteProgress::Admitted(_)) => {
                let refusals = self.cargo(entry).filter_map(|(place, _)| worker.pauses.get(place));
                let refusal = refusals.filter(|own| own.is_refusal).find_map(|own| own.why.as_ref());
                let text = refusal.map_or("runs it".to_owned(), |why| format!("runs it, but refuses a change: {why}"));
                Ruling::Say(line(name, &text))
            }
            progress => retry(&loss(progress)),
        }
    }
}

/// How a worker that had admitted a Workload has let it go.
fn loss(progress: Option<&RemoteProgress>) -> String {
    match progress {
        Some(RemoteProgress::Waiting(why) | RemoteProgress::Evicted(why)) => format!("has evicted it: {why}"),
        Some(RemoteProgress::Finished { reason, message }) => format!("has ended it ({reason}): {message}"),
        _ => "no longer has its Workload".to_owned(),
    }
}
