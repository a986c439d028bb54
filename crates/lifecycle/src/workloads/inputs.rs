//! What a change to a Workload, or to something that Workloads depend on, sets in motion.

use kuota_engine::{Labels, Timestamp, Uid};

use super::Comparison;
use crate::agenda::{Key, Step};
use crate::demand::count_in;
use crate::jobs::Fingerprint;
use crate::record::{
    Body, ClassReference, ConditionType, LimitRange, Meta, PriorityClass, Resources, Stored, Workload,
};
use crate::slices::crew_of_slice;
use crate::{Action, Lifecycle, Outcome, WorkloadEdit};

impl Lifecycle {
    pub(crate) fn update_workload(&mut self, workload: Stored<Workload>) {
        let uid = workload.meta.uid;
        let (owner, admitted) = (workload.controller(), workload.status.is(ConditionType::Admitted));
        if let Some(entry) = self.workloads.get(uid) {
            self.store.devices.note(&entry.stored, false, &self.settings);
        }
        self.store.devices.note(&workload, true, &self.settings);
        let old = self.workloads.put(workload);
        self.observe_workload(uid, old.as_ref());
        self.track_placement(uid);
        self.agenda.mark(Key::Workload(uid));
        self.mark_related_slices(uid);
        let old_owner = old.as_ref().and_then(|old| old.controller());
        for job in owner.into_iter().chain(old_owner) {
            self.mark_family(job);
            if owner != old_owner {
                self.review_group_name(job);
            }
        }
        if let Some(entry) = self.workloads.get_mut(uid).filter(|_| old_owner != owner) {
            entry.owner_is_gone = false;
        }
        if self.agenda.enabled && admitted && old.is_some_and(|old| !old.status.is(ConditionType::Admitted)) {
            self.place_workload(uid);
            self.charge_entry_penalty(uid);
        }
    }

    pub(crate) fn remove_workload(&mut self, uid: Uid) {
        self.mark_related_slices(uid);
        let Some(entry) = self.workloads.remove(uid) else { return };
        crew_of_slice(&entry.stored).inspect(|crew| self.mark_crew(crew));
        self.engine.remove(uid);
        self.track_placement(uid);
        self.store.devices.note(&entry.stored, false, &self.settings);
        self.books.awaited.remove(&uid);
        self.recount(entry.share.as_ref(), None);
        self.agenda.mark(Key::Workload(uid));
        if let Some(job) = entry.stored.controller() {
            self.mark_family(job);
            self.review_group_name(job);
        }
    }

    pub(crate) fn replace_namespace(&mut self, meta: &Meta, labels: Option<Labels>) {
        let old = self.store.namespaces.replace(meta, labels.clone());
        if meta.deleting && old.as_ref().is_none_or(|old| !old.meta.deleting) {
            self.mark_jobs_in(&meta.name);
        }
        let old = old.map(|old| old.body);
        if old == labels {
            return;
        }
        let managed =
            |labels: &Option<Labels>| labels.as_ref().map(|labels| self.settings.managed_namespaces.matches(labels));
        let (was_managed, is_managed) = (managed(&old), managed(&labels));
        match labels {
            Some(labels) => self.engine.set_namespace(meta.name.clone(), labels),
            None => self.engine.remove_namespace(&meta.name),
        }
        self.outdate_claims(|_, claim| claim.waiting.standing.namespace == meta.name);
        if was_managed != is_managed {
            self.namespace_facts_changed = true;
            self.agenda.mark_workloads(self.workloads.in_namespace(&meta.name));
            self.mark_jobs_in(&meta.name);
        }
    }

    pub(crate) fn replace_limit_range(&mut self, meta: &Meta, range: Option<LimitRange>) {
        if self.store.limit_ranges.replace(meta, range.clone()).map(|old| old.body) != range {
            self.agenda.mark_workloads(self.workloads.in_namespace(&meta.namespace));
        }
    }

    pub(crate) fn replace_runtime_class(&mut self, meta: &Meta, overhead: Option<Resources>) {
        if self.store.runtime_classes.replace(meta, overhead.clone()).map(|old| old.body) != overhead {
            let uses_it = |workload: &&Stored<Workload>| {
                workload.pod_sets.iter().any(|set| set.pod.runtime_class.as_ref() == Some(&meta.name))
            };
            let users = self.workloads.iter().map(|entry| &entry.stored).filter(uses_it);
            self.agenda.mark_workloads(users.map(|workload| &workload.meta.uid));
        }
    }

    pub(crate) fn replace_priority_class(&mut self, meta: &Meta, class: Option<PriorityClass>) {
        self.store.priority_classes.replace(meta, class);
        self.mark_hindered_jobs();
    }

    pub(crate) fn replace_workload_priority_class(&mut self, meta: &Meta, value: Option<i32>) {
        if self.store.workload_priority_classes.replace(meta, value).map(|old| old.body) == value {
            return;
        }
        self.mark_hindered_jobs();
        let class = Some(ClassReference::Workload(meta.name.clone()));
        for entry in self.workloads.iter_mut().filter(|entry| entry.stored.priority.class == class) {
            entry.follow_class();
            self.agenda.mark(Key::Workload(entry.stored.meta.uid));
        }
    }

    pub(crate) fn workload_step_sent(&mut self, uid: Uid, step: &Step) {
        self.revision_sent(uid, step);
        self.resize_sent(uid, step);
        let Some(entry) = self.workloads.get_mut(uid) else { return };
        self.books.awaited.extend(matches!(step.action, Action::SetWorkloadStatus { .. }).then_some(uid));
        if matches!(step.action, Action::EditWorkload(WorkloadEdit::Priority(_)) | Action::RebuildWorkload { .. }) {
            entry.follows_class_past = Some(step.target.version);
        }
        if let Action::SetReclaimablePods(pods) = &step.action {
            let mut fewest = pods.clone();
            if let Some((_, earlier)) = entry.reclaimable_sent.as_deref().filter(|(on, _)| *on == step.target.version) {
                fewest.iter_mut().for_each(|(name, count)| *count = count_in(earlier, name).min(*count));
            }
            entry.reclaimable_sent = Some(Box::new((step.target.version, fewest)));
        }
        if let Some(claim) = entry.claim.as_mut()
            && reserves(step)
            && claim.sent_on.replace(step.target.version) != Some(step.target.version)
        {
            claim.in_doubt = false;
        }
    }

    pub(crate) fn workload_step_resolved(
        &mut self,
        uid: Uid,
        step: &Step,
        outcome: &Outcome,
        retry_at: Option<Timestamp>,
    ) {
        self.revision_resolved(uid, step, outcome);
        self.resize_resolved(uid, step, outcome);
        if matches!((&step.action, outcome), (Action::SetWorkloadStatus { .. }, Outcome::Done(_))) {
            self.note_status_written(uid);
        }
        let Some(entry) = self.workloads.get_mut(uid) else { return };
        match (&step.action, outcome) {
            (Action::Read { .. }, Outcome::Absent) => entry.owner_is_gone = true,
            (Action::SetWorkloadStatus { wanted, .. }, Outcome::Done(_)) => {
                let said = wanted.when_false(ConditionType::QuotaReserved).map(|said| &said.message);
                let is_verdict = said.is_some() && said == entry.verdict.as_ref().map(|verdict| &verdict.message);
                entry.verdict_stored_at = is_verdict.then_some(self.now);
            }
            (Action::Read { .. }, Outcome::Done(Some(found))) => {
                entry.owner_is_gone = entry.stored.owner().is_some_and(|owner| owner.uid != found.meta.uid);
            }
            (_, &Outcome::Compared { ref workload, ref job, same_containers, same_tolerations }) => {
                let job = match &job.body {
                    Body::Job(job) => Some(job.as_ref()),
                    Body::Member(pod) => Some(&pod.job),
                    _ => None,
                };
                if let (Body::Workload(workload), Some(job)) = (&workload.body, job) {
                    let (job, workload) = (Fingerprint::of_job(job), Fingerprint::of_workload(workload));
                    entry.comparison = Some(Box::new(Comparison { job, workload, same_containers, same_tolerations }));
                }
            }
            _ => {}
        }
        if let Some(claim) =
            entry.claim.as_mut().filter(|claim| reserves(step) && claim.sent_on == Some(step.target.version))
        {
            match outcome {
                Outcome::Unknown => claim.in_doubt = true,
                Outcome::Busy if !claim.in_doubt => claim.sent_on = None,
                Outcome::Refused(_) if !claim.in_doubt => {
                    claim.sent_on = None;
                    entry.benched_until = retry_at;
                }
                _ => {}
            }
        }
        if let Some(job) = entry.stored.owner().map(|owner| owner.uid) {
            self.agenda.mark(Key::Job(job));
        }
    }
}

fn reserves(step: &Step) -> bool {
    matches!(&step.action, Action::SetWorkloadStatus { wanted, .. } if wanted.reservation().is_some())
}
