//! The next thing to do to a job.

use std::borrow::Cow;
use std::time::Duration;

use kuota_engine::{Name, Timestamp, Uid};

use super::entries::Notice;
use super::{JobEntry, Likeness};
use crate::agenda::{Lane, Plan};
use crate::record::{
    Admission, CheckState, ConditionType, Kind, ManagedBy, Phase, PodSetAdmission, Stored, Workload, WorkloadStatus,
};
use crate::wording::{duration_text, listed};
use crate::workloads::{WorkloadEntry, evicted};
use crate::{Action, Event, Lifecycle, PodSetStart, Severity, Start, Target, Venue};

/// A class created just before the job may reach us just after it.
const NOTICE_DELAY: Duration = Duration::from_secs(1);

/// Why a job must not run.
pub(crate) struct Stop<'a> {
    /// For the TerminationTarget condition of a pod.
    pub reason: Cow<'static, str>,
    pub message: &'a str,
    /// Something stored says so, and the job's templates are restored even if it is found suspended. Otherwise no
    /// admission has been seen, which calls for a live read before anything is stopped.
    pub is_ordered: bool,
}

impl Lifecycle {
    pub(crate) fn plan_job(&self, job: &JobEntry) -> Plan {
        let plan = self.plan_start_or_stop(job);
        let mirror = (plan.step.is_none() && job.anchor.is_none()).then(|| self.plan_mirror(job.stored.meta.uid));
        let wake = plan.wake;
        mirror.flatten().map_or(plan, |mirror| mirror.waking_by(wake))
    }

    fn plan_start_or_stop(&self, job: &JobEntry) -> Plan {
        let Some(entry) = self.duty(job) else { return self.plan_child(job).unwrap_or_default() };
        let stop = self.reason_to_stop(entry, job);
        let workload = entry.map(|entry| &entry.stored);
        // The pods of a group are started and stopped one by one.
        let whole = job.anchor.is_none();
        let plan = self.plan_verification(job, workload, stop.as_ref());
        let plan = plan.or_else(|| self.plan_stop(job, workload, stop.as_ref()).filter(|_| whole));
        let plan = plan.or_else(|| self.plan_cluster_note(job)).or_else(|| match entry {
            _ if job.stored.phase != Phase::Suspended => None,
            None => self.plan_workload_creation(job),
            Some(entry) if stop.is_none() => self.plan_start(entry, job).filter(|_| whole),
            Some(entry) => self.plan_expiry(&entry.stored, job),
        });
        let plan = plan.or_else(|| self.plan_growth(entry?, job));
        plan.unwrap_or_default().waking_by(job.notice.as_ref().and_then(|notice| notice.due_at))
    }

    /// `None` if the job is not Kuota's to start or stop; otherwise its Workload, if it has one.
    pub(crate) fn duty(&self, job: &JobEntry) -> Option<Option<&WorkloadEntry>> {
        if job.stored.ending.is_some() || job.stored.meta.deleting || job.stored.external {
            return None;
        }
        let entry = self.workload_of(job);
        let begun = entry.is_some_and(WorkloadEntry::has_quota) || job.stored.phase == Phase::Stopping;
        (begun || self.is_managed(&job.stored)?).then_some(entry)
    }

    pub(crate) fn reason_to_stop<'a>(&self, entry: Option<&'a WorkloadEntry>, job: &JobEntry) -> Option<Stop<'a>> {
        let ordered = |reason: Cow<'static, str>, message| Some(Stop { reason, message, is_ordered: true });
        let unadmitted = |reason: &'static str, message| {
            Some(Stop { reason: reason.into(), message, is_ordered: false }).filter(|_| !job.stored.on_hold)
        };
        let Some(entry) = entry else { return unadmitted("NoMatchingWorkload", "It has no Workload") };
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let reserved = status.reservation().is_some();
        let eviction = status.when_true(ConditionType::Evicted);
        if self.likeness(entry, job) == Likeness::Different && (reserved || job.stored.phase == Phase::Running) {
            ordered("NoMatchingWorkload".into(), "It no longer matches its Workload")
        } else if let Some(end) = status.when_true(ConditionType::Finished) {
            unadmitted("NotAdmitted", "Its Workload failed to start").filter(|_| end.reason == "FailedToStart")
        } else if workload.meta.deleting {
            ordered("WorkloadDeleted".into(), "Its Workload was deleted")
        } else if job.stored.on_hold && job.anchor.is_some() {
            ordered("NotAdmitted".into(), "Its set has been scaled to zero")
        } else if let Some(eviction) = eviction.filter(|_| reserved) {
            ordered(format!("WorkloadEvictedDueTo{}", eviction.reason).into(), &eviction.message)
        } else if let Some(why) = &entry.contradiction {
            ordered("FailedToStart".into(), why)
        } else if !(reserved && status.is(ConditionType::Admitted) || self.runs_on_reservation(entry, job)) {
            unadmitted("NotAdmitted", "Its Workload is not admitted")
        } else {
            None
        }
    }

    fn plan_verification(
        &self,
        job: &JobEntry,
        workload: Option<&Stored<Workload>>,
        stop: Option<&Stop<'_>>,
    ) -> Option<Plan> {
        let name = workload.map_or(&job.stored.workload_name, |workload| &workload.meta.name);
        (!stop?.is_ordered && job.may_run() && !job.is_verified())
            .then(|| Plan::step(Lane::Follow, job.target(), Action::Read { kind: Kind::Workload, name: name.clone() }))
    }

    /// A stop takes up to three writes, and each is chosen by what is stored, so it resumes after a crash.
    fn plan_stop(&self, job: &JobEntry, workload: Option<&Stored<Workload>>, stop: Option<&Stop<'_>>) -> Option<Plan> {
        let step = |action| Some(Plan::step(Lane::Follow, job.target(), action));
        let generation = Some(job.stored.meta.generation);
        match stop {
            // Suspending a job that may be starting changes its version, so that the start can no longer land.
            Some(stop) if job.may_run() => {
                let event = Event::new(job.target(), Severity::Normal, "Stopped", stop.message, self.now);
                step(Action::SuspendJob).map(|plan| plan.announcing([event]))
            }
            _ => {
                let unconfirmed = stop.is_some_and(|stop| stop.is_ordered) && job.restored_at != generation;
                if job.stored.phase != Phase::Stopping && !unconfirmed {
                    None
                } else if job.stored.restores_when_idle && job.stored.has_active_pods {
                    Some(Plan::default())
                } else if job.stored.has_start_time {
                    step(Action::ClearStartTime)
                } else {
                    step(Action::RestoreJob { workload: workload.map(|own| Target::new(Kind::Workload, &own.meta)) })
                }
            }
        }
    }

    fn plan_workload_creation(&self, job: &JobEntry) -> Option<Plan> {
        // Pods of an earlier run would otherwise overlap with those of the next.
        if job.stored.has_active_pods || job.stored.defect.is_some() || job.stored.prebuilt || job.stored.on_hold {
            return None;
        }
        let priority = self.priority_for(&job.stored).ok().filter(|_| self.namesake(job).is_none())?;
        let message = format!("Created Workload {}", job.stored.workload_name);
        let event = Event::new(job.target(), Severity::Normal, "CreatedWorkload", &message, self.now);
        let action = match self.group_of_several(job.stored.meta.uid) {
            Some(group) => Action::CreateGroupWorkload(self.blueprint(group, job, priority)?),
            None => Action::CreateWorkload(priority),
        };
        Some(Plan::step(Lane::Enter, job.target(), action).announcing([event]))
    }

    fn plan_start(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Plan> {
        let (start, message) = self.start_of(entry, job)?;
        if job.stored.has_start_time {
            return Some(Plan::step(Lane::Follow, job.target(), Action::ClearStartTime));
        }
        let event = Event::new(job.target(), Severity::Normal, "Started", &message, self.now);
        Some(Plan::step(Lane::Follow, job.target(), Action::StartJob(Box::new(start))).announcing([event]))
    }

    /// How the job of an admitted Workload is to start, and what to say of it. `None` if it must not just now.
    pub(crate) fn start_of(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<(Start, String)> {
        let (workload, status) = (&entry.stored, &entry.stored.status);
        let about_to_stop =
            entry.preemption.is_some() || workload.deactivated || status.is(ConditionType::DeactivationTarget);
        if about_to_stop
            || job.stored.on_hold
            // Pods run wherever they are let through, so those of a worker's job stay gated here.
            || (status.cluster.is_some() && job.anchor.is_some())
            // Pods from a start by hand name no slice, so nothing would lift their gates.
            || (job.stored.elastic.is_some() && (workload.slice.is_none() || job.stored.has_active_pods))
            || status.is(ConditionType::Finished)
            || self.likeness(entry, job) != Likeness::Same
        {
            return None;
        }
        let admission = status.reservation()?;
        let updates =
            status.checks.iter().filter_map(|check| Some((check.name.clone(), check.pod_set_updates.clone()?)));
        let check_updates: Vec<_> = updates.collect();
        let start = Start {
            workload: workload.meta.name.clone(),
            first_slice: workload.slice.as_ref().map(|slice| slice.first.clone()),
            venue: match (&status.cluster, workload.is_copy) {
                (Some(_), _) => Venue::Abroad,
                (None, true) => Venue::Hosted,
                (None, false) => Venue::Here,
            },
            local_queue: workload.queue.clone().unwrap_or_default(),
            cluster_queue: admission.queue.clone(),
            pod_sets: admission.pod_sets.iter().map(|set| self.placement(workload, set)).collect::<Option<_>>()?,
            // A check may add any label, and so contradict one that the outline leaves out.
            outline: job.stored.outline.clone().filter(|_| check_updates.is_empty()),
            check_updates,
        };
        let message = match flavors_of(admission) {
            _ if let Some(worker) = &status.cluster => {
                format!("Admitted by ClusterQueue {}, and sent to {worker}", admission.queue)
            }
            flavors if flavors.is_empty() => format!("Admitted by ClusterQueue {}", admission.queue),
            flavors => format!("Admitted by ClusterQueue {} on {}", admission.queue, listed(flavors)),
        };
        Some((start, message))
    }

    /// `None` if one of its flavors is missing.
    pub(crate) fn placement(&self, workload: &Workload, set: &PodSetAdmission) -> Option<PodSetStart> {
        let declared = workload.pod_sets.iter().find(|own| own.size.name == set.name);
        let names_span = declared.and_then(|own| own.arrangement.as_ref()).is_some_and(|it| it.names_span);
        // A set of an elastic job may have no pods until it grows.
        let is_placed = set.placement.is_some()
            || (workload.slice.is_some() && set.count == Some(0) && self.topology_flavor(set).is_some());
        let mut start = PodSetStart {
            name: set.name.clone(),
            count: set.count.or(declared.map(|own| own.size.count))?,
            node_selector: Default::default(),
            tolerations: Vec::new(),
            is_placed,
            implies_unconstrained: is_placed && !names_span,
        };
        for (_, flavor) in &set.flavors {
            let flavor = &self.store.flavors.named(flavor)?.spec;
            start.node_selector.extend(flavor.node_labels.clone());
            for toleration in &flavor.tolerations {
                if !start.tolerations.contains(toleration) {
                    start.tolerations.push(toleration.clone());
                }
            }
        }
        Some(start)
    }

    /// For how long, and until when, a job that Kuota itself deactivated is kept.
    pub(crate) fn retention(&self, workload: &Workload) -> Option<(Duration, Timestamp)> {
        let span = self.settings.keep_deactivated_for.filter(|_| workload.deactivated)?;
        let eviction = workload.status.when_true(ConditionType::Evicted)?;
        eviction.reason.starts_with(evicted::DEACTIVATED_DUE_TO).then(|| (span, eviction.since.plus(span)))
    }

    fn plan_expiry(&self, workload: &Workload, job: &JobEntry) -> Option<Plan> {
        // A group has no one object to delete: its pods go with its Workload, and a set is left to its owner.
        let (span, expiry) =
            self.retention(workload).filter(|_| self.group_of_several(job.stored.meta.uid).is_none())?;
        if expiry > self.now {
            return Some(Plan::wake_at(expiry));
        }
        let message = format!("Deleted, as it was deactivated more than {} ago", duration_text(span));
        let event = Event::new(job.target(), Severity::Normal, "Deleted", &message, self.now);
        Some(Plan::step(Lane::Report, job.target(), Action::Delete).announcing([event]))
    }

    /// Says, once, what keeps a job from getting further when no write will say it.
    pub(crate) fn give_notice(&mut self, uid: Uid) {
        let news = self.jobs.get(uid).and_then(|job| self.hindrance(job));
        let Some(job) = self.jobs.get_mut(uid) else { return };
        let Some((severity, reason, message)) = news else {
            job.notice = None;
            self.jobs.hindered.remove(&uid);
            return;
        };
        let about = job.target();
        match job.notice.as_mut().filter(|notice| notice.message == message.as_str()) {
            Some(notice) => {
                if notice.due_at.take_if(|at| *at <= self.now).is_some() {
                    self.outbox.push(Event::new(about, severity, reason, &message, self.now));
                }
            }
            None => {
                job.notice =
                    Some(Box::new(Notice { message: message.into(), due_at: Some(self.now.plus(NOTICE_DELAY)) }))
            }
        }
        self.jobs.hindered.insert(uid);
    }

    pub(crate) fn hindrance(&self, job: &JobEntry) -> Option<(Severity, &'static str, String)> {
        let entry = self.duty(job)?;
        if entry.is_none() && job.stored.prebuilt && job.anchor.is_none() {
            let message =
                format!("Its prebuilt Workload {} does not exist, or is another job's", job.stored.workload_name);
            return Some((Severity::Warning, "ErrWorkloadCompose", message));
        }
        if let Some(message) = entry.and_then(|entry| self.obstacle_to_growth(entry, job)) {
            return Some((Severity::Warning, "ErrWorkloadCompose", message));
        }
        let needs_workload = entry.is_none_or(|entry| self.likeness(entry, job) == Likeness::Different);
        let priority = match entry {
            Some(entry) if !needs_workload => self.new_priority(&entry.stored, &job.stored),
            _ => Some(self.priority_for(&job.stored)),
        };
        if let Some(why) = job.stored.defect.as_deref().map(str::to_owned).or_else(|| priority?.err()) {
            return Some((
                Severity::Warning,
                "ErrWorkloadCompose",
                format!("Its Workload cannot be made or updated: {why}"),
            ));
        }
        let is_admitted_here = |status: &WorkloadStatus| status.is(ConditionType::Admitted) && status.cluster.is_none();
        let is_running = job.stored.phase == Phase::Running && job.stored.managed_by == ManagedBy::MultiKueue;
        if entry.is_some_and(|entry| {
            is_running && is_admitted_here(&entry.stored.status) && !entry.stored.status.is(ConditionType::Evicted)
        }) {
            let message = "Nothing will run it: its managedBy is MultiKueue, and its queue sends no job to a worker";
            return Some((Severity::Warning, "FailedStart", message.to_owned()));
        }
        let status = &entry.filter(|_| job.stored.phase == Phase::Suspended)?.stored.status;
        let admission = status.reservation().filter(|_| !status.is(ConditionType::Finished))?;
        let mut missing = flavors_of(admission);
        missing.retain(|flavor| self.store.flavors.named(flavor).is_none());
        if !missing.is_empty() {
            return Some((
                Severity::Warning,
                "FailedStart",
                format!("It was admitted on {}, which no longer exists", listed(missing)),
            ));
        }
        let pending =
            status.checks.iter().filter(|check| check.state == CheckState::Pending && !check.message.is_empty());
        let messages: Vec<String> = pending.map(|check| format!("{}: {}", check.name, check.message)).collect();
        (!messages.is_empty()).then(|| (Severity::Normal, "UpdatedAdmissionCheck", messages.join("; ")))
    }
}

fn flavors_of(admission: &Admission) -> Vec<&Name> {
    let mut flavors: Vec<&Name> =
        admission.pod_sets.iter().flat_map(|set| &set.flavors).map(|(_, flavor)| flavor).collect();
    flavors.sort();
    flavors.dedup();
    flavors
}
