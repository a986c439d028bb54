//! The next thing to do to a pod, and what only a group does to its Workload.

use kuota_engine::Uid;

use super::entries::{Group, PodEntry};
use super::fate::Fate;
use super::roster::Seat;
use crate::agenda::{Lane, Plan};
use crate::jobs::JobEntry;
use crate::record::{Condition, ConditionType, Kind, Phase, Priority, Stored, Workload};
use crate::workloads::WorkloadEntry;
use crate::{Action, Blueprint, Event, GroupSource, Lifecycle, Severity, Target};

impl PodEntry {
    fn target(&self) -> Target {
        Target::new(Kind::Job(self.stored.job.kind), &self.stored.meta)
    }
}

impl Lifecycle {
    pub(crate) fn plan_pod(&self, pod: &PodEntry) -> Plan {
        let step = |lane, action| Plan::step(lane, pod.target(), action);
        let event = |reason, message: &str| Event::new(pod.target(), Severity::Normal, reason, message, self.now);
        let fate = match pod.group_key() {
            None if pod.stored.meta.deleting => &Fate::Release,
            None => &Fate::Keep,
            Some(_) => &pod.fate,
        };
        match fate {
            Fate::Terminate { reason, message } if !pod.stored.marked => {
                step(Lane::Follow, Action::MarkPod { reason: reason.clone(), message: message.clone(), at: self.now })
            }
            Fate::Terminate { message, .. } => {
                step(Lane::Follow, Action::Delete).announcing([event("Stopped", message)])
            }
            Fate::Discard => step(Lane::Follow, Action::Delete)
                .announcing([event("ExcessPodDeleted", "Deleted, as its group has no place for it")]),
            Fate::Release if pod.stored.meta.has_finalizer => step(Lane::Enter, Action::RemoveFinalizer),
            Fate::Start => self.plan_ungating(pod).unwrap_or_default(),
            Fate::Keep | Fate::Release => {
                self.plan_enlisting(pod).or_else(|| self.plan_mirror(pod.stored.meta.uid)).unwrap_or_default()
            }
        }
    }

    fn plan_ungating(&self, pod: &PodEntry) -> Option<Plan> {
        let job = self.jobs.get(pod.group_key()?)?;
        let (mut start, message) = self.start_of(self.workload_of(job)?, job)?;
        start.pod_sets.retain(|set| pod.stored.group.is_none() || set.name == pod.stored.role);
        let event = Event::new(pod.target(), Severity::Normal, "Started", &message, self.now);
        Some(Plan::step(Lane::Follow, pod.target(), Action::StartJob(Box::new(start))).announcing([event]))
    }

    /// A pod of a set gets its group from the set, and follows the set's queue while it waits.
    fn plan_enlisting(&self, pod: &PodEntry) -> Option<Plan> {
        let set = self.pods.set_of(pod).filter(|set| !set.groups.is_empty() && !pod.stored.meta.deleting)?;
        let strays =
            pod.stored.job.phase != Phase::Running && set.job.queue.is_some() && pod.stored.job.queue != set.job.queue;
        let former = self.former_group_in_use(set);
        // A template that an older Kueue marked puts every pod in the former group.
        let is_misplaced = |own: Uid| {
            let in_former = set.former_group.as_ref().is_some_and(|(key, _)| *key == own);
            in_former != former.is_some() && !pod.is_let_through()
        };
        let former_name = former.map(|(_, name)| name.clone());
        let action = Action::EnlistPod { set: Target::new(Kind::Job(set.job.kind), &set.meta), former_name };
        (pod.group_key().is_none_or(is_misplaced) || strays).then(|| Plan::step(Lane::Enter, pod.target(), action))
    }

    /// The object that Events about the group are attached to.
    pub(crate) fn anchor_of(&self, group: &Group) -> Option<Target> {
        let set = group.set.and_then(|(uid, _)| self.pods.set(uid));
        set.map(|set| Target::new(Kind::Job(set.job.kind), &set.meta)).or_else(|| Some(self.speaker(group)?.target()))
    }

    /// How to make the Workload of a group of several pods, if it can be made.
    pub(crate) fn blueprint(&self, group: &Group, job: &JobEntry, priority: Priority) -> Option<Box<Blueprint>> {
        let source = match group.set {
            Some((uid, index)) => {
                self.pods.set(uid).filter(|set| !set.meta.deleting)?;
                GroupSource::Set { set: self.anchor_of(group)?, index }
            }
            None if job.stored.pod_sets.is_empty() => return None,
            None => {
                let pods = self.founders(group);
                let sample = |role| pods.iter().find(|pod| pod.stored.role == role).map(|pod| pod.target());
                let roles = job.stored.pod_sets.iter().map(|size| Some((size.clone(), sample(size.name.clone())?)));
                GroupSource::Pods {
                    roles: roles.collect::<Option<_>>()?,
                    owners: pods.iter().map(|pod| pod.target()).collect(),
                }
            }
        };
        Some(Box::new(Blueprint { name: job.stored.workload_name.clone(), priority, source }))
    }

    /// Whether no pod of the group runs or may start, except those that are already being deleted.
    pub(crate) fn is_group_at_rest(&self, group: &Group) -> bool {
        !self.pods.members(group).any(PodEntry::needs_stopping)
    }

    /// Whether every pod has been deleted along with the Workload. Otherwise they would get a new one.
    pub(crate) fn is_dissolved(&self, group: &Group) -> bool {
        self.pods.members(group).all(|pod| pod.stored.meta.deleting)
    }

    /// The pods that do not own the group's Workload yet. It is collected once all of its owners have gone.
    pub(crate) fn new_owners(&self, group: &Group, workload: &Workload) -> Vec<Target> {
        let owns = |uid: &Uid| workload.group_owners.as_ref().is_some_and(|owners| owners.binary_search(uid).is_ok());
        let belongs = |pod: &&PodEntry| pod.fate != Fate::Discard && group.roster.seat_of(pod) != Some(Seat::Stranger);
        let pods = self.pods.members(group).filter(|pod| !pod.stored.meta.deleting).filter(belongs);
        // A set owns the Workloads that it makes, and has to take over those that a manager cluster has sent.
        let set = self.anchor_of(group).filter(|set| workload.is_copy && group.set.is_some() && !owns(&set.uid));
        set.into_iter().chain(pods.filter(|pod| !owns(&pod.stored.meta.uid)).map(PodEntry::target)).collect()
    }

    /// The pods that fill a place in the group, or keep one for their replacement.
    pub(crate) fn seated<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = Uid> {
        let is_seated = |pod: &&PodEntry| matches!(group.roster.seat_of(pod), Some(Seat::Taken | Seat::Vacated));
        self.pods.members(group).filter(is_seated).map(|pod| pod.stored.meta.uid)
    }

    /// The set that made this Workload and has since been scaled down past its group.
    pub(crate) fn shedding_set(&self, workload: &Stored<Workload>) -> Option<Target> {
        let key = workload.owner()?.uid;
        let set = workload.group_owners.iter().flatten().find_map(|uid| self.pods.set(*uid))?;
        let shed = set.sheds_groups
            && set.meta.namespace == workload.meta.namespace
            && self.pods.group(key).is_none_or(|group| group.set.is_none());
        shed.then(|| Target::new(Kind::Job(set.job.kind), &set.meta))
    }

    /// The WaitingForReplacementPods condition, if it should change. A group with absent pods is not admitted.
    pub(crate) fn replacement_news(&self, entry: &WorkloadEntry, job: &JobEntry) -> Option<Condition> {
        let group = self.group_of_several(job.stored.meta.uid)?;
        let (workload, stored) = (&entry.stored, entry.stored.status.replacement.as_ref());
        let waits = group.roster.absent > 0 && group.set.is_none() && !job.stored.prebuilt;
        let (reason, message) = match workload.status.when_true(ConditionType::Evicted) {
            _ if !waits => ("PodsReady", "No pod needs replacing"),
            Some(eviction) => (eviction.reason.as_str(), eviction.message.as_str()),
            None => ("PodsFailed", "Pods that failed or were deleted need replacing"),
        };
        let settled =
            stored.map_or(!waits, |stored| stored.holds == Some(waits) && (!waits || stored.reason == reason));
        (!settled).then(|| Condition::after(stored, waits, reason, message, self.now, workload.meta.generation))
    }
}
