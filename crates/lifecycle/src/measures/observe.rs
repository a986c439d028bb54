//! Counts what stored objects show to have happened. Each version is taken in once, from a reply, a watch or a list,
//! so nothing is counted twice, and nothing that did not land.

use std::sync::LazyLock;
use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};

use super::{Measure, Subject, Why};
use crate::Lifecycle;
use crate::record::ConditionType::{Admitted, Evicted, Finished, PodsReady, Preempted, QuotaReserved, Requeued};
use crate::record::{ClassReference, Condition, ConditionType, Kind, Member, Phase, SLICE_REPLACED, Stored, Workload};
use crate::workloads::evicted;

static POD: LazyLock<Name> = LazyLock::new(|| "Pod".into());

/// Two versions of one Workload, and what lies between them.
struct Change<'a> {
    old: &'a Stored<Workload>,
    new: &'a Stored<Workload>,
    now: Timestamp,
    class: Name,
    /// Where it holds quota, or last did.
    queue: Name,
    found: Vec<(Subject, Measure, Duration)>,
}

impl Lifecycle {
    /// Call it when a Workload has been stored, with the record that it replaced.
    pub(crate) fn observe_workload(&mut self, uid: Uid, old: Option<&Stored<Workload>>) {
        if !self.agenda.enabled {
            return;
        }
        self.books.awaited.remove(&uid);
        let preemption = self.workloads.get(uid).and_then(|entry| entry.preemption.as_ref());
        match old {
            Some(old) => self.observe_change(old, preemption.map(|it| it.queue.clone())),
            None => _ = self.observe_creation(uid),
        }
    }

    pub(super) fn observe_change(&mut self, old: &Stored<Workload>, preempting_queue: Option<Name>) {
        let Some(new) = self.workloads.get(old.meta.uid).map(|entry| &entry.stored) else { return };
        if new.meta.version <= old.meta.version {
            return;
        }
        let class =
            new.priority.class.as_ref().map(|(ClassReference::Workload(name) | ClassReference::Pod(name))| name);
        let queue = new.status.admission.as_ref().or(old.status.admission.as_ref()).map(|it| it.queue.clone());
        let (class, queue) = (class.cloned().unwrap_or_default(), queue.unwrap_or_default());
        let mut change = Change { old, new, now: self.now, class, queue, found: Vec::new() };
        change.admission(self);
        change.readiness();
        change.evictions(preempting_queue);
        change.end();
        for (subject, measure, span) in change.found {
            self.note(subject, &measure, span);
        }
    }

    /// A job that has been edited may have had a Workload before, so only an untouched one counts.
    fn observe_creation(&mut self, uid: Uid) -> Option<()> {
        let workload = &self.workloads.get(uid)?.stored;
        let owner = workload.owner()?;
        let job = self.jobs.get(owner.uid).filter(|job| !job.stored.prebuilt)?;
        let (generation, job_kind) = match job.anchor.as_deref().map(|anchor| anchor.uid) {
            Some(anchor) if self.pods.get(anchor).is_some() => (self.pods.meta(anchor)?.generation, POD.clone()),
            Some(set) => (self.pods.meta(set)?.generation, owner.kind_name.clone()),
            None => (job.stored.meta.generation, owner.kind_name.clone()),
        };
        let latency = workload.created_at.since(job.stored.created_at);
        (generation <= 1).then(|| self.note(Subject::Cluster, &Measure::Creation { job_kind }, latency))
    }

    /// A copy of the Workload has been made in a worker.
    pub(crate) fn observe_offer(&mut self, workload: Uid, worker: &Name) {
        let admission = self.workloads.get(workload).and_then(|entry| entry.stored.status.admission.as_ref());
        if let Some(queue) = admission.map(|admission| admission.queue.clone()) {
            self.note(Subject::ClusterQueue(queue), &Measure::Offer { worker: worker.clone() }, Duration::ZERO);
        }
    }

    /// Call it with the next version of a pod, before that is stored.
    pub(crate) fn observe_ungating(&mut self, new: &Stored<Member>) -> Option<()> {
        let old = self.pods.get(new.meta.uid).filter(|old| old.start_sent_on.is_some())?;
        if old.stored.job.phase == Phase::Running || new.job.phase != Phase::Running {
            return None;
        }
        let status = &self.workload_of(self.jobs.get(old.group_key()?)?)?.stored.status;
        let (queue, admitted) = (status.reservation()?.queue.clone(), status.when_true(Admitted)?.since);
        let measure = Measure::Ungating { in_group: new.group.is_some() };
        self.note(Subject::ClusterQueue(queue), &measure, self.now.since(admitted));
        Some(())
    }
}

impl<'a> Change<'a> {
    fn admission(&mut self, state: &Lifecycle) {
        let (status, class) = (&self.new.status, self.class.clone());
        let Some(reserved) = status.when_true(QuotaReserved).filter(|_| status.admission.is_some()) else { return };
        let is_fresh = self.became(QuotaReserved).is_some();
        if is_fresh {
            self.in_both_queues(Measure::Reservation { class: class.clone() }, self.waited_until(reserved));
        }
        let Some(admitted) = self.became(Admitted) else { return };
        let (admission, waited) = (Measure::Admission { class: class.clone() }, self.waited_until(admitted));
        for cohort in state.cohorts_above(Kind::ClusterQueue, &self.queue) {
            self.found.push((Subject::Cohort(cohort), admission.clone(), waited));
        }
        self.in_both_queues(admission, waited);
        if let Some(worker) = status.cluster.clone() {
            self.found.push((Subject::ClusterQueue(self.queue.clone()), Measure::Delivery { worker }, Duration::ZERO));
        }
        if !is_fresh || !status.checks.is_empty() {
            self.in_both_queues(Measure::Checks { class }, self.moment_of(admitted).since(reserved.since));
        }
    }

    fn readiness(&mut self) {
        let ready = self.became(PodsReady).filter(|ready| ready.reason == "Started");
        let Some((ready, admitted)) = ready.zip(self.new.status.when_true(Admitted)) else { return };
        self.in_both_queues(Measure::Readiness { class: self.class.clone() }, self.waited_until(ready));
        self.in_both_queues(Measure::Startup { class: self.class.clone() }, ready.since.since(admitted.since));
    }

    /// From the Workload's own tally, which names the cause too. One that held no quota loses nothing.
    fn evictions(&mut self, mut preempting_queue: Option<Name>) {
        let (old, new) = (&self.old.status, &self.new.status);
        if old.admission.is_none() && new.admission.is_none() {
            return;
        }
        for counted in &new.evictions {
            let before = old.evictions.iter().find(|it| it.reason == counted.reason && it.cause == counted.cause);
            if before.is_some_and(|before| before.count >= counted.count) {
                continue;
            }
            let why = Why { reason: counted.reason.clone(), cause: counted.cause.clone() };
            self.in_both_queues(Measure::Eviction { why: why.clone(), class: self.class.clone() }, Duration::ZERO);
            if before.is_none() {
                let first = Measure::FirstEviction { why: why.clone(), class: self.class.clone() };
                self.in_cluster_queue(first, Duration::ZERO);
            }
            if let Some((ready, eviction)) = old.when_true(PodsReady).zip(new.when_true(Evicted)) {
                self.in_cluster_queue(Measure::Uptime { why }, eviction.since.since(ready.since));
            }
            let queue = preempting_queue.take_if(|_| counted.reason == evicted::PREEMPTED);
            if let Some((queue, preempted)) = queue.zip(new.when_true(Preempted)) {
                let preemption = Measure::Preemption { rule: preempted.reason.clone() };
                self.found.push((Subject::ClusterQueue(queue), preemption, Duration::ZERO));
            }
        }
    }

    fn end(&mut self) {
        let (old, new) = (&self.old.status, &self.new.status);
        if old.is(Finished) {
            return;
        }
        let released = new.when_false(QuotaReserved).filter(|_| old.reservation().is_some());
        if let Some((released, eviction)) = released.zip(new.when_true(Evicted)) {
            let took = self.moment_of(released).since(eviction.since);
            self.in_cluster_queue(Measure::Release { reason: eviction.reason.clone() }, took);
        }
        if new.when_true(Finished).is_some_and(|end| end.reason == SLICE_REPLACED) && !new.is(Evicted) {
            self.in_cluster_queue(Measure::Replacement, Duration::ZERO);
        }
        if new.is(Finished) {
            self.in_both_queues(Measure::Finish { class: self.class.clone() }, Duration::ZERO);
        }
    }

    /// A list skips versions, so a condition that was true before may have been false in between.
    fn became(&self, kind: ConditionType) -> Option<&'a Condition> {
        let before = self.old.status.when_true(kind).map(|condition| condition.since);
        self.new.status.when_true(kind).filter(|condition| Some(condition.since) != before)
    }

    /// Stored times have whole seconds. The present tells the fraction, unless the news comes late.
    fn moment_of(&self, condition: &Condition) -> Timestamp {
        if self.now.whole_seconds() == condition.since { self.now } else { condition.since }
    }

    fn waited_until(&self, condition: &Condition) -> Duration {
        let queued_at = self.new.status.condition(Requeued).map_or(self.new.created_at, |requeued| requeued.since);
        self.moment_of(condition).since(queued_at)
    }

    fn in_cluster_queue(&mut self, measure: Measure, span: Duration) {
        self.found.push((Subject::ClusterQueue(self.queue.clone()), measure, span));
    }

    fn in_both_queues(&mut self, measure: Measure, span: Duration) {
        if let Some(name) = self.new.queue.clone() {
            self.found.push((Subject::LocalQueue(self.new.meta.namespace.clone(), name), measure.clone(), span));
        }
        self.in_cluster_queue(measure, span);
    }
}
