//! Sends one request at a time for each object, and takes in how it went.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::time::Duration;

use kuota_engine::{Name, Timestamp};

use crate::agenda::{Failure, Key, Step};
use crate::{Action, Event, Lifecycle, Outcome, Request, Severity, Ticket};

const LONGEST_WAIT_AFTER_FAULT: Duration = Duration::from_secs(5);
const LONGEST_WAIT_AFTER_REFUSAL: Duration = Duration::from_secs(60);
/// Failures in a row after which a taken name is no longer put down to a slow watch.
const NAME_CONFLICT_STREAK: u32 = 6;

#[derive(Debug, Default)]
pub(crate) struct Flights {
    issued: u64,
    pub has_new_jobs: bool,
    under_way: BTreeMap<Ticket, (Key, Step, Name)>,
}

impl Lifecycle {
    /// The most urgent request, derived from the state as it is now. Call it only when the request can go at once.
    pub fn next_request(&mut self, now: Timestamp) -> Option<Request> {
        self.next_request_among(now, |_| true)
    }

    /// Like [`next_request`](Self::next_request), but only for a queue with no request under way.
    /// So a queue whose requests are many or slow cannot keep another waiting.
    pub fn next_request_of_unserved_queue(&mut self, now: Timestamp) -> Option<Request> {
        let served: Vec<Name> = self.flights.under_way.values().map(|(.., flow)| flow.clone()).collect();
        self.next_request_among(now, |flow| !served.contains(flow))
    }

    fn next_request_among(&mut self, now: Timestamp, admits: impl Fn(&Name) -> bool) -> Option<Request> {
        self.catch_up(now);
        while let Some((key, flow)) = self.agenda.pop(&admits) {
            let mut plan = self.plan(&key);
            let step = plan.step.take_if(|step| self.agenda.held_until(&key, step, self.now).is_none());
            self.agenda.set_in_flight(&key, step.is_some());
            self.agenda.file(&key, &plan, flow.clone(), self.now);
            let Some(step) = step else {
                // Something that it relied on has gone since it was filed, which its owner may need to be told.
                self.agenda.mark(key);
                continue;
            };
            return Some(self.send(key, step, flow));
        }
        None
    }

    /// Before [`lead`](Self::lead), when records may still be stale: the creation of one job's Workload, which does no
    /// harm then. It looks at every job, but only if one has come since it last did.
    pub fn early_request(&mut self, now: Timestamp) -> Option<Request> {
        if !std::mem::take(&mut self.flights.has_new_jobs) {
            return None;
        }
        self.now = self.now.max(now);
        // Nothing would keep an elastic job from getting a second first slice, under another name.
        let plain = || self.jobs.iter().filter(|job| job.anchor.is_none() && job.stored.elastic.is_none());
        let (key, step) = plain().find_map(|job| {
            let step = self.plan_job(job).step.filter(|step| matches!(step.action, Action::CreateWorkload(_)))?;
            let key = Key::Job(job.stored.meta.uid);
            let is_free = !self.agenda.is_in_flight(&key) && self.agenda.held_until(&key, &step, now).is_none();
            is_free.then_some((key, step))
        })?;
        self.agenda.set_in_flight(&key, true);
        Some(self.send(key, step, Name::default()))
    }

    fn send(&mut self, key: Key, step: Step, flow: Name) -> Request {
        match &key {
            Key::Workload(uid) => self.workload_step_sent(*uid, &step),
            Key::Provisioning(_) => {}
            Key::Job(uid) => self.job_step_sent(*uid, &step),
            Key::Pod(uid) => self.pod_step_sent(*uid, &step),
            Key::CrewPod(uid) => self.crew_pod_step_sent(*uid),
            Key::Group(_) | Key::Crew(..) | Key::Worker(_) | Key::Abroad(_) | Key::Named(..) => {}
        }
        self.flights.issued += 1;
        let ticket = Ticket(self.flights.issued);
        let request = Request { ticket, target: step.target.clone(), action: step.action.clone() };
        self.flights.under_way.insert(ticket, (key, step, flow));
        request
    }

    /// The ClusterQueue on whose behalf an object's requests are sent.
    pub(crate) fn flow_of(&self, key: &Key) -> Option<Name> {
        let (meta, queue) = match key {
            Key::Workload(uid) | Key::Provisioning(uid) => {
                self.workloads.get(*uid).map(|entry| (&entry.stored.meta, &entry.stored.queue))
            }
            Key::Job(uid) => self.jobs.get(*uid).map(|entry| (&entry.stored.meta, &entry.stored.queue)),
            Key::Pod(uid) => self.pods.get(*uid).map(|entry| (&entry.stored.meta, &entry.stored.job.queue)),
            Key::Group(_) | Key::Crew(..) | Key::CrewPod(_) | Key::Worker(_) | Key::Abroad(_) | Key::Named(..) => None,
        }?;
        Some(self.store.local_queues.get(&meta.namespace, queue.as_ref()?)?.cluster_queue.clone())
    }

    pub fn resolve(&mut self, ticket: Ticket, outcome: Outcome, now: Timestamp) {
        let Some((key, mut step, _)) = self.flights.under_way.remove(&ticket) else { return };
        self.now = self.now.max(now);
        self.agenda.set_in_flight(&key, false);
        self.agenda.mark(key.clone());
        let retry_at = match longest_wait(&step, &outcome) {
            Some(longest_wait) => Some(self.back_off(&key, &step, &outcome, longest_wait)),
            None => {
                self.agenda.succeeded(&key);
                step.events.drain(..).for_each(|event| self.outbox.push(event));
                if outcome == Outcome::Done(None) {
                    // Until its watch shows the write, the same step would be derived and sent again.
                    self.back_off(&key, &step, &outcome, LONGEST_WAIT_AFTER_FAULT);
                }
                None
            }
        };
        match &key {
            Key::Workload(uid) => self.workload_step_resolved(*uid, &step, &outcome, retry_at),
            Key::Provisioning(uid) => self.provisioning_step_resolved(*uid, &step, &outcome),
            Key::Job(uid) => self.job_step_resolved(*uid, &step, &outcome),
            Key::Pod(uid) => self.pod_step_resolved(*uid, &step, &outcome),
            Key::CrewPod(uid) => self.crew_pod_step_resolved(*uid, &step, &outcome),
            Key::Named(..) if retry_at.is_none() => self.queues.note_write(&key, self.now),
            Key::Group(_) | Key::Crew(..) | Key::Worker(_) | Key::Abroad(_) | Key::Named(..) => {}
        }
        self.mirror_resolved(&step, &outcome);
        match outcome {
            Outcome::Done(Some(record)) => self.take_in_reply(record),
            Outcome::Compared { workload, job, .. } => {
                self.take_in_reply(job);
                self.take_in_reply(workload);
            }
            _ => {}
        }
    }

    /// Returns when the step may be tried again. A lasting failure is reported once, on the object.
    fn back_off(&mut self, key: &Key, step: &Step, outcome: &Outcome, longest_wait: Duration) -> Timestamp {
        let (action, version) = (discriminant(&step.action), step.target.version);
        let failure = Failure { action, outcome: discriminant(outcome), version, longest_wait };
        let (streak, retry_at) = self.agenda.failed(key, failure, self.now);
        let creates = creates_workload(step);
        let complaint = match outcome {
            // It is stated on the check, with an Event of its own.
            _ if matches!(step.action, Action::Provision(_)) => None,
            Outcome::Refused(why) if streak == 1 && creates => {
                Some(("FailedCreate", format!("Its Workload was refused: {why}")))
            }
            Outcome::Refused(why) if streak == 1 => Some(("FailedUpdate", format!("An update was refused: {why}"))),
            Outcome::Outdated if streak == NAME_CONFLICT_STREAK && creates => {
                Some(("WorkloadNameConflict", "Another Workload has the name that this job's must have".to_owned()))
            }
            _ => None,
        };
        if let Some((reason, message)) = complaint {
            self.outbox.push(Event::new(step.target.clone(), Severity::Warning, reason, &message, self.now));
        }
        retry_at
    }
}

fn creates_workload(step: &Step) -> bool {
    matches!(step.action, Action::CreateWorkload(_) | Action::CreateSlice(_) | Action::CreateGroupWorkload(_))
}

/// `None` if the step did what it was for.
fn longest_wait(step: &Step, outcome: &Outcome) -> Option<Duration> {
    match outcome {
        // Without a wait, a write that the API server takes but that changes nothing would be sent in a loop.
        Outcome::Done(Some(record))
            if record.meta.uid == step.target.uid
                && record.meta.version == step.target.version
                && !matches!(step.action, Action::RestoreJob { .. } | Action::MirrorStatus { .. }) =>
        {
            Some(LONGEST_WAIT_AFTER_REFUSAL)
        }
        Outcome::Done(_) | Outcome::Absent | Outcome::Compared { .. } | Outcome::Contradiction(_) => None,
        Outcome::Refused(_) => Some(LONGEST_WAIT_AFTER_REFUSAL),
        Outcome::Outdated if creates_workload(step) => Some(LONGEST_WAIT_AFTER_REFUSAL),
        Outcome::Outdated | Outcome::Busy | Outcome::Unknown => Some(LONGEST_WAIT_AFTER_FAULT),
    }
}
