//! The next thing to do to a Workload.

use super::WorkloadEntry;
use super::draft::Draft;
use crate::agenda::{Lane, Plan};
use crate::jobs::{Bond, JobEntry, Likeness};
use crate::record::{ClassReference, ConditionType, Kind, Owner, Ownership, Phase, Priority, Stored, Workload};
use crate::wording::duration_text;
use crate::{Action, Event, Lifecycle, Severity, Target, WorkloadEdit};

impl Lifecycle {
    pub(crate) fn plan_workload(&self, entry: &WorkloadEntry) -> Plan {
        let workload = &entry.stored;
        let target = || Target::new(Kind::Workload, &workload.meta);
        let bond = self.bond(entry);
        if let Some(claim) = &entry.claim {
            // A write that may land is settled before anything else, by sending it again.
            let unsent = bond.job().filter(|_| claim.sent_on != Some(workload.meta.version));
            return match unsent.map(|job| (job, self.likeness(entry, job))) {
                None | Some((_, Likeness::Same)) => self.plan_status(entry, bond.job()),
                Some((job, Likeness::Doubtful)) => {
                    Plan::step(Lane::Admit, target(), Action::Compare { job: job.target() })
                }
                Some(_) => Plan::default(),
            };
        }
        if workload.meta.deleting {
            let may_go = match bond {
                // A slice that waits covers no pod. One that has quota first sees its predecessor off.
                Bond::Paired(_) if self.predecessor(workload).is_some() => !entry.has_quota(),
                Bond::Unowned => !matches!(workload.ownership, Ownership::Foreign { .. }),
                // The garbage collector has confirmed for us that every pod of the group is gone.
                Bond::Unseen(_) if workload.group_owners.is_some() => true,
                Bond::Unseen(owner) => return self.look_for_owner(workload, owner),
                Bond::Paired(_) if workload.status.is(ConditionType::Finished) => true,
                Bond::Paired(job)
                    if self.pods.group(job.stored.meta.uid).is_some_and(|group| !self.is_dissolved(group)) =>
                {
                    false
                }
                // Deleting a Workload does not cut its eviction short, for a preemptor may be waiting on those pods.
                Bond::Paired(job) if entry.has_quota() && workload.status.is(ConditionType::Evicted) => {
                    self.has_wound_down(job)
                }
                Bond::Paired(job) => self.is_at_rest(job),
                Bond::Unmanaged | Bond::Gone | Bond::Surplus(_) | Bond::Ended(_) => true,
            };
            return if may_go { self.let_go(workload) } else { Plan::default() };
        }
        if let Some(set) = self.shedding_set(workload) {
            return self.discard(workload, set, "since its group has been scaled away");
        }
        if workload.status.is(ConditionType::Finished) {
            return self.plan_finished(entry, &bond);
        }
        if let Some(plan) = self.plan_replacement(entry) {
            return plan;
        }
        let plain_group =
            |job: &&JobEntry| self.group_of_several(job.stored.meta.uid).is_some_and(|it| it.set.is_none());
        let expiry = bond.job().filter(plain_group).and_then(|job| Some((job, self.retention(workload)?.1)));
        if let Some((job, _)) = expiry.filter(|(_, at)| *at <= self.now) {
            return self.discard(workload, job.target(), "with its pods, as it has stayed deactivated");
        }
        let plan = match bond {
            Bond::Gone => Some(self.finish(entry, None, "OwnerNotFound", "Its job no longer exists")),
            Bond::Unowned if workload.ownership == Ownership::Orphaned => {
                Some(self.finish(entry, None, "OwnerNotFound", "Its job no longer owns it"))
            }
            Bond::Unseen(_) if workload.group_owners.is_some() => None,
            Bond::Unseen(owner) => Some(self.look_for_owner(workload, owner)),
            Bond::Ended(job) => job.stored.ending.as_ref().map(|ending| {
                self.finish(entry, Some(job), if ending.succeeded { "Succeeded" } else { "Failed" }, &ending.message)
            }),
            Bond::Surplus(_) if workload.slice.is_some() => Some(self.plan_stray(entry)),
            Bond::Surplus(job) => Some(self.discard(workload, job.target(), "since the job has another")),
            Bond::Paired(job) => self.follow_job(entry, job),
            Bond::Unowned => self.adopter(workload).and_then(|job| self.hand_over(workload, job)),
            Bond::Unmanaged => self.plan_giving_up(entry),
        };
        let edit = |edit| Plan::step(Lane::Follow, target(), Action::EditWorkload(edit));
        let doomed = !workload.deactivated && workload.status.is(ConditionType::DeactivationTarget);
        plan.or_else(|| doomed.then(|| edit(WorkloadEdit::Deactivate)))
            .or_else(|| {
                self.class_priority(workload)
                    .filter(|_| entry.follows_class_past.is_some())
                    .map(WorkloadEdit::Priority)
                    .map(edit)
            })
            .unwrap_or_else(|| {
                let unbenched = entry.benched_until.filter(|at| *at > self.now);
                self.plan_status(entry, bond.job()).waking_by(unbenched).waking_by(expiry.map(|(_, at)| at))
            })
            .waking_by(self.next_look_at_pods(entry))
    }

    /// The priority of its WorkloadPriorityClass, if that is not the one that it has.
    pub(super) fn class_priority(&self, workload: &Workload) -> Option<Priority> {
        let Some(ClassReference::Workload(name)) = &workload.priority.class else { return None };
        // The classes of its manager decide for a copy.
        let value = self.store.workload_priority_classes.named(name).filter(|_| !workload.is_copy)?.body;
        (value != workload.priority.value).then(|| Priority { value, class: workload.priority.class.clone() })
    }

    fn look_for_owner(&self, workload: &Stored<Workload>, owner: &Owner) -> Plan {
        let read = Action::Read { kind: Kind::Job(owner.kind), name: owner.name.clone() };
        Plan::step(Lane::Enter, Target::new(Kind::Workload, &workload.meta), read)
    }

    fn let_go(&self, workload: &Stored<Workload>) -> Plan {
        if !workload.meta.has_finalizer {
            return Plan::default();
        }
        let lane = if workload.meta.deleting { Lane::Follow } else { Lane::Report };
        Plan::step(lane, Target::new(Kind::Workload, &workload.meta), Action::RemoveFinalizer)
    }

    fn plan_finished(&self, entry: &WorkloadEntry, bond: &Bond<'_>) -> Plan {
        let workload = &entry.stored;
        let finished = workload.status.when_true(ConditionType::Finished);
        let expiry =
            self.settings.keep_finished_for.zip(finished).map(|(span, finished)| (span, finished.since.plus(span)));
        let expired = expiry.filter(|(_, at)| *at <= self.now);
        let ours = matches!(workload.ownership, Ownership::Job(_) | Ownership::Orphaned);
        if workload.meta.has_finalizer && (ours || expired.is_some()) {
            return self.let_go(workload);
        }
        let target = Target::new(Kind::Workload, &workload.meta);
        if let Some((span, _)) = expired {
            let message = format!("Deleted, as it finished more than {} ago", duration_text(span));
            let event = Event::new(target.clone(), Severity::Normal, "Deleted", &message, self.now);
            return Plan::step(Lane::Report, target, Action::Delete).announcing([event]);
        }
        if let Some(job) = self.claimant_of_name(workload) {
            return self.discard(workload, job.target(), "since the job's next slice needs its name");
        }
        // An edit of a job that failed to start earns it a new Workload.
        let replaced = bond.job().and_then(|job| self.resolve_mismatch(entry, job));
        replaced.unwrap_or_default().waking_by(expiry.map(|(_, at)| at))
    }

    fn finish(&self, entry: &WorkloadEntry, job: Option<&JobEntry>, reason: &str, message: &str) -> Plan {
        let mut draft = Draft::new(self, entry, job);
        // A pod is stopped by deleting it, so the end of its eviction is also its own.
        if entry.stored.owner().is_some_and(|owner| self.pods.get(owner.uid).is_some()) {
            draft.release_if_evicted(&[]);
        }
        draft.set(ConditionType::Finished, true, reason, message);
        let severity = if reason == "FailedToStart" { Severity::Warning } else { Severity::Normal };
        let summary = format!("Workload {} is finished ({reason})", entry.stored.meta.name);
        let summary = if message.is_empty() { summary } else { format!("{summary}: {message}") };
        draft.tell_job(severity, "FinishedWorkload", &summary);
        draft.hurry(Lane::Follow);
        draft.into_plan()
    }

    /// Makes the job an owner of the Workload or, if it is a group, each of its pods that is not one yet.
    fn hand_over(&self, workload: &Stored<Workload>, job: &JobEntry) -> Option<Plan> {
        let target = || Target::new(Kind::Workload, &workload.meta);
        let Some(group) = self.group_of_several(job.stored.meta.uid) else {
            return workload.is_adoptable().then(|| Plan::step(Lane::Enter, target(), Action::Adopt(job.target())));
        };
        let pods = Some(self.new_owners(group, workload)).filter(|pods| !pods.is_empty())?;
        let message = format!("Its owners now include {} more of the group's pods", pods.len());
        let event = Event::new(target(), Severity::Normal, "OwnerReferencesAdded", &message, self.now);
        Some(Plan::step(Lane::Enter, target(), Action::AddOwners(pods)).announcing([event]))
    }

    fn discard(&self, workload: &Stored<Workload>, job: Target, why: &str) -> Plan {
        let message = format!("Deleted Workload {}, {why}", workload.meta.name);
        let event = Event::new(job, Severity::Normal, "DeletedWorkload", &message, self.now);
        Plan::step(Lane::Follow, Target::new(Kind::Workload, &workload.meta), Action::Delete).announcing([event])
    }

    /// `None` if the Workload already says what its job says.
    fn follow_job(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        let workload = &entry.stored;
        let target = Target::new(Kind::Workload, &workload.meta);
        if let Some(why) = entry.contradiction.as_ref().filter(|_| self.is_at_rest(job)) {
            return Some(self.finish(entry, Some(job), "FailedToStart", why));
        }
        let resized = || self.plan_resize(entry, job);
        if let Some(plan) = self.plan_parting(entry, job).or_else(resized).or_else(|| self.resolve_mismatch(entry, job))
        {
            return Some(plan);
        }
        if let Some(edit) = self.edit_from_job(entry, job) {
            let message = match &edit {
                WorkloadEdit::Queue(_) => "queue",
                WorkloadEdit::Gates(_) => "admission gates",
                WorkloadEdit::Elastic => "annotations",
                WorkloadEdit::Priority(_) | WorkloadEdit::Deactivate => "priority",
            };
            let message = format!("Updated the {message} of Workload {}", workload.meta.name);
            let event = Event::new(job.target(), Severity::Normal, "UpdatedWorkload", &message, self.now);
            return Some(Plan::step(Lane::Enter, target, Action::EditWorkload(edit)).announcing([event]));
        }
        if let Some(given_back) = self.reclaimable_from_job(entry, job) {
            return Some(Plan::step(Lane::Follow, target, Action::SetReclaimablePods(given_back)));
        }
        // New owners first: a replacement that is announced may be all that keeps the Workload from being collected.
        let news = || self.replacement_news(entry, job).map(Action::SetReplacementCondition);
        self.hand_over(workload, job).or_else(|| Some(Plan::step(Lane::Follow, target, news()?)))
    }

    /// `None` if there is no mismatch, or nothing to do about it until the job has stopped.
    fn resolve_mismatch(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        let workload = &entry.stored;
        let target = Target::new(Kind::Workload, &workload.meta);
        let reusable = workload.status.reservation().is_none() && !workload.status.is(ConditionType::Finished);
        match self.likeness(entry, job) {
            Likeness::Same | Likeness::Undecidable => None,
            Likeness::Doubtful => Some(Plan::step(Lane::Enter, target, Action::Compare { job: job.target() })),
            Likeness::Different if job.stored.prebuilt => {
                let due = !workload.status.is(ConditionType::Finished)
                    && (self.is_at_rest(job) || reusable && !job.may_run());
                due.then(|| self.finish(entry, Some(job), "OutOfSync", "The job does not match its prebuilt Workload"))
            }
            Likeness::Different if reusable && job.stored.phase == Phase::Suspended => {
                let priority = self.priority_for(&job.stored).ok()?;
                // The API server refuses pod sets that are smaller than what has been given back of them.
                if !workload.status.reclaimable.is_empty() {
                    return Some(Plan::step(Lane::Enter, target, Action::SetReclaimablePods(Vec::new())));
                }
                let message = format!("Updated Workload {} to match this job", workload.meta.name);
                let event = Event::new(job.target(), Severity::Normal, "UpdatedWorkload", &message, self.now);
                let action = match self.group_of_several(job.stored.meta.uid) {
                    Some(group) => Action::RebuildGroupWorkload(self.blueprint(group, job, priority)?),
                    None => Action::RebuildWorkload { job: job.target(), priority },
                };
                Some(Plan::step(Lane::Enter, target, action).announcing([event]))
            }
            Likeness::Different => {
                let stopped = self.is_at_rest(job) || (!entry.has_quota() && job.stored.phase == Phase::Suspended);
                // A Workload that is seen being deleted takes its pods with it, the gated ones too.
                if stopped && workload.meta.has_finalizer && job.anchor.is_some() {
                    return Some(Plan::step(Lane::Follow, target, Action::RemoveFinalizer));
                }
                stopped.then(|| self.discard(workload, job.target(), "which no longer matches this job"))
            }
        }
    }
}
