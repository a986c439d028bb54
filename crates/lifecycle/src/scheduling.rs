//! Runs the engine, and keeps each of its decisions until it is stored.

use kuota_engine::{Admissions, Assignment, Blocker, Decision, Name, Refusal, Shared, Uid, Victim};

use crate::Lifecycle;
use crate::agenda::Key;
use crate::record::{ConditionType, Ownership};
use crate::wording::{clipped, preemption_rule, refusal_text, share_a_cause};
use crate::workloads::{Claim, Excuse, LONGEST_MESSAGE, PENDING, Preemption};

impl Lifecycle {
    pub(crate) fn schedule(&mut self) {
        if self.placements.has_work() {
            return self.revise_a_placement();
        }
        let mut decisions = Vec::new();
        self.engine.round(self.now, &mut decisions);
        self.books.count_round(&decisions);
        self.act_on(decisions);
    }

    pub(crate) fn act_on(&mut self, decisions: Vec<Decision>) {
        for decision in decisions {
            match decision {
                Decision::Reserve { workload, assignment, .. } => self.claim(workload, assignment),
                Decision::Preempt { preemptor, victims } => self.preempt(preemptor, &victims),
                Decision::Wait { workload, refusal } => self.keep_waiting(workload, &refusal),
            }
        }
    }

    /// With `blockAdmission`, one workload at a time may be short of ready pods.
    pub(crate) fn pace_admissions(&mut self) {
        if self.settings.pods_ready.as_ref().is_some_and(|settings| settings.block_admission) {
            self.engine.set_admissions(if self.queues.unready() == 0 { Admissions::One } else { Admissions::Paused });
        }
    }

    fn claim(&mut self, uid: Uid, assignment: Shared<Assignment>) {
        let waiting = self.workloads.get(uid).and_then(|entry| self.place_in_line(entry).ok());
        if let Some(waiting) = waiting {
            self.workloads.set_claim(uid, Some(Claim::new(waiting, assignment, self.now)));
        }
        self.agenda.mark(Key::Workload(uid));
    }

    fn preempt(&mut self, preemptor: Uid, victims: &[Victim]) {
        let who = self.describe(preemptor);
        let share = self.workloads.get(preemptor).and_then(|entry| entry.share.as_ref());
        let queue = share.map(|share| share.queue.clone()).unwrap_or_default();
        for victim in victims {
            let Some(entry) = self.workloads.get_mut(victim.workload) else { continue };
            let (reason, meaning) = preemption_rule(victim.rule);
            let message = format!("Preempted by {who}: {meaning} ({reason})").into();
            entry.preemption = Some(Box::new(Preemption { preemptor, queue: queue.clone(), reason, message }));
            self.agenda.mark(Key::Workload(victim.workload));
            self.mark_related_slices(victim.workload);
        }
    }

    /// For example "Job team-a/train (LocalQueue main, ClusterQueue research, priority 850)".
    pub(crate) fn describe(&self, uid: Uid) -> String {
        let Some(workload) = self.workloads.get(uid).map(|entry| &entry.stored) else { return uid.to_string() };
        let (kind, name) = match &workload.ownership {
            Ownership::Job(owner) => (owner.kind_name.as_str(), &owner.name),
            Ownership::Foreign { kind, name, .. } => (kind.as_str(), name),
            Ownership::None | Ownership::Orphaned => ("Workload", &workload.meta.name),
        };
        let queues = self.local_queue_of(workload).map_or(String::new(), |queue| {
            format!("LocalQueue {}, ClusterQueue {}, ", queue.meta.name, queue.cluster_queue)
        });
        format!("{kind} {}/{name} ({queues}priority {})", workload.meta.namespace, workload.priority.value)
    }

    fn keep_waiting(&mut self, uid: Uid, refusal: &Refusal) {
        let Some(entry) = self.workloads.get(uid) else { return };
        let workload = &entry.stored;
        let queue = self.local_queue_of(workload).map_or("", |queue| &queue.cluster_queue);
        let text = refusal_text(refusal, queue, workload.pod_sets.len() > 1);
        let text = match self.purpose_of(workload) {
            Some(purpose) => format!("{purpose}: {text}"),
            None => text,
        };
        let text = clipped(&text, LONGEST_MESSAGE);
        let reason = if refusal.blockers.contains(&Blocker::AdmissionsPaused) { "Waiting" } else { PENDING };
        // After a restart every waiting workload is judged anew, and the whole backlog must not be rewritten.
        let stored = workload.status.when_false(ConditionType::QuotaReserved);
        let still_true = stored.filter(|stored| entry.inherits_reason && share_a_cause(&stored.message, &text));
        let message = still_true.map_or_else(|| Name::from(text.as_ref()), |stored| stored.message.clone());
        if let Some(entry) = self.workloads.get_mut(uid) {
            entry.verdict = Some(Excuse { reason, message });
            entry.inherits_reason = false;
        }
        self.agenda.mark(Key::Workload(uid));
    }
}
