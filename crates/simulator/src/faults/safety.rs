//! What must hold at every moment. It judges by what is stored and what is sent, and never asks the lifecycle.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Name, Uid};
use kuota_lifecycle::record::{Admission, Body, ConditionType, Job, Kind, LivePod, Meta, Phase, Version, Workload};
use kuota_lifecycle::{Action, Outcome, Request, Ticket};

use super::quota::{Amounts, Ledger, add, held};
use super::replica::Replica;
use super::room::Room;
use super::{Verdict, require, slices, trace};
use crate::cluster::{Change, Cluster, Typed};

#[derive(Default)]
pub(super) struct Safety {
    room: Room,
    writing: BTreeMap<Uid, Ticket>,
    /// Admissions with an unknown outcome. Sending one again is no new decision.
    in_doubt: BTreeSet<(Uid, Version)>,
    /// Workloads of other controllers that were deactivated during their reservation, which frees their quota at once.
    given_up: BTreeSet<Uid>,
    /// Jobs that were started under an admission, until their pods are gone.
    runs: BTreeMap<Uid, Run>,
    /// Jobs that people have edited or given a second Workload, which is cause to replace one.
    edited: BTreeSet<Uid>,
    /// Jobs whose Workload was removed by force, which no controller can know in time.
    robbed: BTreeSet<Uid>,
}

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Started,
    Lingering,
}

impl Safety {
    pub fn leader_changed(&mut self) {
        self.room.leader_changed();
        self.writing.clear();
        self.in_doubt.clear();
    }

    pub fn sent<'a>(
        &mut self,
        request: &Request,
        leader: &Replica,
        cluster: &Cluster,
        unlanded: impl Iterator<Item = &'a Request>,
    ) -> Verdict {
        let target = &request.target;
        let creates = target.version == Version::default() || matches!(request.action, Action::Provision(_));
        if !(creates || matches!(request.action, Action::Read { .. } | Action::Compare { .. })) {
            let earlier = self.writing.insert(target.uid, request.ticket);
            require!(earlier.is_none(), OneWriteInFlight, "{} overtakes {earlier:?}", trace::request(request));
        }
        let unlanded = Vec::from_iter(unlanded);
        self.room.sent(request, leader, cluster, &unlanded, &self.given_up)?;
        if let Some((_, pod)) = cluster.get::<LivePod>(target).filter(|_| target.kind == Kind::Pod) {
            let is_robbed = pod.post.as_ref().and_then(|post| post.owner).is_some_and(|job| self.robbed.contains(&job));
            return if is_robbed { Ok(()) } else { slices::check_ungating(request, cluster, &unlanded) };
        }
        let Some((workload, admission)) = landable_admission(request, cluster) else { return Ok(()) };
        if self.in_doubt.contains(&(target.uid, target.version)) {
            return Ok(());
        }
        // The limits in force are those that the leader has been told of.
        let mut ledger =
            Ledger::new(leader.seen(Kind::ClusterQueue).chain(leader.seen(Kind::Cohort)).map(AsRef::as_ref));
        let counted = |(meta, own): &(&Meta, &Workload)| {
            !self.given_up.contains(&meta.uid) && !own.status.is(ConditionType::Finished)
        };
        let stored = cluster.all::<Workload>().chain(slices::unmissed(workload, leader, cluster)).filter(counted);
        let stored = stored.filter_map(|(meta, own)| Some((meta.uid, (own, &**own.status.reservation()?))));
        let landable =
            unlanded.iter().filter_map(|other| Some((other.target.uid, landable_admission(other, cluster)?)));
        let mut by_job: BTreeMap<(Name, Name), Amounts> = BTreeMap::new();
        let mut added = |workload: &Workload, admission: &Admission| {
            // The first slice's name holds the job's UID, and outlasts the owner references.
            let Some(slice) = &workload.slice else { return held(workload, admission) };
            let so_far = by_job.entry((slice.first.clone(), admission.queue.clone())).or_default();
            let more = slices::beyond(held(workload, admission), so_far);
            add(so_far, more.clone());
            more
        };
        for (uid, (other, admission)) in stored.chain(landable).collect::<BTreeMap<_, _>>() {
            if uid != target.uid {
                ledger.charge(&admission.queue, added(other, admission));
            }
        }
        let wanted = added(workload, admission);
        let fits = ledger.has_room(&admission.queue, &wanted);
        require!(fits, WithinQuota, "{} takes {wanted:?} from {}", trace::request(request), admission.queue);
        Ok(())
    }

    pub fn resolved(&mut self, request: &Request, outcome: &Outcome) {
        self.room.resolved(request, outcome);
        self.writing.retain(|_, ticket| *ticket != request.ticket);
        if *outcome == Outcome::Unknown && new_admission(request).is_some() {
            self.in_doubt.insert((request.target.uid, request.target.version));
        }
    }

    /// `change` is what `request` has just done to `cluster`.
    pub fn landed<'a>(
        &self,
        request: &Request,
        change: &Change,
        cluster: &Cluster,
        unlanded: impl Iterator<Item = &'a Request>,
    ) -> Verdict {
        let what = || trace::request(request);
        let Some(before) = &change.before else {
            let others = cluster.all::<Workload>().filter(|(meta, own)| {
                meta.uid != change.after.meta.uid && own.owner().is_some_and(|owner| owner.uid == request.target.uid)
            });
            let is_slice = Workload::of(&change.after).is_some_and(|own| own.slice.is_some());
            let alone = is_slice || others.count() == 0 || self.edited.contains(&request.target.uid);
            require!(alone, OneWorkloadPerJob, "{}", what());
            return Ok(());
        };
        let version = before.meta.version;
        require!(version == request.target.version, ConditionalWrites, "{} overwrote v{}", what(), version.0);
        match (&before.body, &change.after.body) {
            (Body::Job(_), _) => self.job_written(request, &before.meta, cluster),
            (Body::Workload(old), Body::Workload(new)) => match cluster.owner_of(&before.meta, old) {
                Some((job, body)) if body.ending.is_none() => {
                    self.check_cause(request, job, old, new)?;
                    self.check_release(request, change, job, cluster, unlanded)
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn job_written(&self, request: &Request, job: &Meta, cluster: &Cluster) -> Verdict {
        let is_admitted = |own: &Workload| {
            own.status.reservation().is_some()
                && (own.status.is(ConditionType::Admitted) || own.replaces().is_some())
                && !own.status.is(ConditionType::Finished)
        };
        let mut admitted = cluster.workloads_of(job).filter(|(_, own)| is_admitted(own));
        match request.action {
            _ if self.robbed.contains(&job.uid) => {}
            Action::StartJob(_) => {
                require!(admitted.next().is_some(), AdmittedBeforeStart, "{}", trace::request(request))
            }
            Action::SuspendJob if self.runs.get(&job.uid) == Some(&Run::Started) && !self.edited.contains(&job.uid) => {
                let may_run = admitted.any(|(meta, own)| !meta.deleting && !own.status.is(ConditionType::Evicted));
                require!(!may_run, AbsenceProvesNothing, "{} stops an admitted job", trace::request(request));
            }
            _ => {}
        }
        Ok(())
    }

    /// The Workload's job exists and has not ended.
    fn check_cause(&self, request: &Request, job: &Meta, old: &Workload, new: &Workload) -> Verdict {
        let finish = new.status.when_true(ConditionType::Finished).filter(|_| !old.status.is(ConditionType::Finished));
        let mourns = finish.is_some_and(|finish| finish.reason == "OwnerNotFound");
        require!(!mourns, AbsenceProvesNothing, "{} misses a job that exists", trace::request(request));
        let replaces = matches!(request.action, Action::Delete | Action::RebuildWorkload { .. });
        let has_cause =
            old.status.is(ConditionType::Finished) || self.edited.contains(&job.uid) || self.robbed.contains(&job.uid);
        require!(
            !replaces || has_cause,
            AbsenceProvesNothing,
            "{}, though its job is unchanged",
            trace::request(request)
        );
        Ok(())
    }

    fn check_release<'a>(
        &self,
        request: &Request,
        change: &Change,
        job: &Meta,
        cluster: &Cluster,
        mut unlanded: impl Iterator<Item = &'a Request>,
    ) -> Verdict {
        let holds = |own: &Workload| own.status.reservation().is_some() && !own.status.is(ConditionType::Finished);
        let Some(old) = change.before.as_deref().and_then(Workload::of).filter(|old| holds(old)) else { return Ok(()) };
        if self.robbed.contains(&job.uid) || cluster.workloads_of(job).any(|(_, own)| holds(own)) {
            return Ok(());
        }
        let what = || trace::request(request);
        // As in Kueue, a deleted Workload goes as soon as its job is suspended. An evicted one waits for the pods.
        let may_linger = change.removed && !old.status.is(ConditionType::Evicted);
        let stopped = self.runs.get(&job.uid).is_none_or(|run| *run == Run::Lingering && may_linger);
        require!(stopped, StoppedBeforeRelease, "{} frees the quota of running pods", what());
        let start = unlanded.find(|other| {
            other.target.uid == job.uid
                && matches!(other.action, Action::StartJob(_))
                && cluster.is_current(&other.target)
        });
        require!(start.is_none(), StoppedBeforeRelease, "{} while {:?} can land", what(), start.map(trace::request));
        Ok(())
    }

    /// Keeps track of every change, whether `cause` made it or someone else did.
    pub fn observe(&mut self, change: &Change, cause: Option<&Request>) {
        let (meta, before) = (&change.after.meta, change.before.as_deref());
        if let Some(job) = Job::of(&change.after) {
            let sizes = |job: &Job| job.elastic.is_none().then(|| job.pod_sets.clone());
            let spec = |job: &Job| (sizes(job), job.digests, job.max_execution_seconds);
            if cause.is_none() && before.and_then(Job::of).is_some_and(|old| spec(old) != spec(job)) {
                self.edited.insert(meta.uid);
            }
            let imported = before.is_none() && job.phase == Phase::Running;
            if imported || cause.is_some_and(|cause| matches!(cause.action, Action::StartJob(_))) {
                self.runs.insert(meta.uid, Run::Started);
            } else if job.phase != Phase::Running && job.has_active_pods {
                self.runs.entry(meta.uid).and_modify(|run| *run = Run::Lingering);
            } else if job.phase != Phase::Running {
                self.runs.remove(&meta.uid);
            }
        }
        let Some(workload) = Workload::of(&change.after) else { return };
        match workload.owner().filter(|_| cause.is_none()) {
            Some(owner) if change.removed && meta.has_finalizer => _ = self.robbed.insert(owner.uid),
            Some(owner) if before.is_none() && workload.status.admission.is_none() => _ = self.edited.insert(owner.uid),
            _ => {}
        }
        // The stop of a slice may still be under way when its successor is admitted.
        let is_stopped = meta.deleting || workload.status.is(ConditionType::Evicted);
        self.edited.extend(workload.slice.as_ref().and(workload.controller()).filter(|_| is_stopped));
        if workload.status.reservation().is_none() {
            self.given_up.remove(&meta.uid);
        } else if workload.deactivated && workload.owner().is_none() {
            self.given_up.insert(meta.uid);
        }
    }
}

fn new_admission(request: &Request) -> Option<&Admission> {
    let Action::SetWorkloadStatus { stored, wanted } = &request.action else { return None };
    wanted.reservation().filter(|_| stored.reservation().is_none()).map(|admission| &**admission)
}

fn landable_admission<'a>(request: &'a Request, cluster: &'a Cluster) -> Option<(&'a Workload, &'a Admission)> {
    let admission = new_admission(request).filter(|_| cluster.is_current(&request.target))?;
    Some((cluster.get::<Workload>(&request.target)?.1, admission))
}
