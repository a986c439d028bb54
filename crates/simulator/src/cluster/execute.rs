//! Carries out a request as the controller does: first its reads, then at most one conditional write.

use std::ops::ControlFlow::{self, Break, Continue};

use kuota_engine::{Name, Shared};
use kuota_lifecycle::record::{
    Admission, Body, Holder, Job, Phase, PodPhase, PodSetSize, Record, Slice, Version, Workload, WorkloadStatus,
};
use kuota_lifecycle::{Action, Outcome, Request, Start, Target, WorkloadEdit};

use super::jobs::mean_the_same;
use super::{Cluster, Key, Pods, Typed, elastic, live_pods, provisioning};

/// The status of a job that has succeeded in a worker. Any other is that of one which runs.
pub const ENDED: &str = "ended";

/// A write on its way to the API server.
#[derive(Clone, Debug)]
pub struct Write(Verb);

#[derive(Clone, Debug)]
enum Verb {
    /// Nothing makes this one conditional on the job that it was made from.
    Create(Key, Box<Workload>),
    Add(Key, Body),
    Update(Record, Option<Box<Pods>>),
    Delete(Target),
}

impl Cluster {
    pub fn execute(&mut self, request: &Request) -> Outcome {
        match self.prepare(request) {
            Break(outcome) => outcome,
            Continue(write) => self.commit(write),
        }
    }

    /// Whether the target is still as the request saw it.
    pub fn is_current(&self, target: &Target) -> bool {
        self.version_of(target) == Some(target.version)
    }

    pub fn version_of(&self, target: &Target) -> Option<Version> {
        self.same_object(target).continue_value().map(|record| record.meta.version)
    }

    /// Breaks with the outcome if there is nothing to write.
    pub fn prepare(&self, Request { target, action, .. }: &Request) -> ControlFlow<Outcome, Write> {
        match action {
            Action::Read { kind, name } => {
                let found = self.record(*kind, Key::new(&target.namespace, name));
                return Break(found.map_or(Outcome::Absent, |record| Outcome::Done(Some(Record::clone(record)))));
            }
            Action::Compare { job } => return Break(compare(self.same_object(target)?, self.same_object(job)?)),
            Action::Delete => return Continue(Write(Verb::Delete(target.clone()))),
            Action::StoreLogbook(logbook) if target.version == Version::default() => {
                return Continue(Write(Verb::Add(target.into(), Body::Logbook(Box::new(Ok(*logbook.clone()))))));
            }
            _ => {}
        }
        let stored = self.same_version(target)?;
        let mut record = stored.clone();
        let mut pods = self.pods.get(&target.uid).cloned().map(Box::new);
        match (action, &mut record.body, pods.as_deref_mut()) {
            (Action::AddFinalizer, ..) => record.meta.has_finalizer = true,
            (Action::RemoveFinalizer, ..) => record.meta.has_finalizer = false,
            (Action::SetQueueStatus(status), Body::ClusterQueue(queue), _) => queue.status.clone_from(status),
            (Action::SetQueueStatus(status), Body::LocalQueue(queue), _) => queue.status.clone_from(status),
            (Action::SetCohortShare(share), Body::Cohort(cohort), _) => cohort.weighted_share = *share,
            (Action::SetPolicyStatus(status), Body::Policy(policy), _) => policy.status.clone_from(status),
            (Action::StoreLogbook(new), Body::Logbook(old), _) => **old = Ok(*new.clone()),
            (Action::FailPod { .. }, Body::LivePod(pod), _) => pod.phase = PodPhase::Failed,
            (Action::UngatePod { gates_left, node_selector, .. }, Body::LivePod(pod), _) => {
                live_pods::ungate(pod, gates_left, node_selector)?;
            }
            (Action::SetActive { condition, .. }, Body::Check(check), _) => {
                check.active = condition.holds == Some(true);
                check.served.get_or_insert_default().condition = Some(condition.clone());
            }
            (Action::SetActive { condition, .. }, Body::Worker(worker), _) => {
                worker.condition = Some(condition.clone())
            }
            (Action::HandOver(request), Body::PodTemplate(origin), _) => origin.holder = Holder::Request(request.uid),
            (Action::Provision(order), Body::Workload(workload), _) => {
                let (key, body) = provisioning::next_of(order, &stored.meta, workload);
                return Continue(Write(Verb::Add(key, body)));
            }
            (Action::EditWorkload(WorkloadEdit::Elastic), Body::Workload(workload), _) => {
                workload.slice = Some(Box::new(Slice { first: target.name.clone(), replaces: None }));
            }
            (_, Body::Workload(workload), _) => self.act_on_workload(action, workload)?,
            (Action::CreateWorkload(priority), Body::Job(job), _) => {
                let workload = Box::new(self.workload_for(&stored.meta, job, priority.clone()));
                return Continue(Write(Verb::Create(Key::new(&target.namespace, &job.workload_name), workload)));
            }
            (Action::CreateSlice(next), Body::Job(job), _) => {
                let Some(old) = Workload::of(self.same_version(&next.replaces)?) else { return Break(misdirected()) };
                let slice = Box::new(self.next_slice(&stored.meta, job, next, old));
                return Continue(Write(Verb::Create(Key::new(&target.namespace, &job.workload_name), slice)));
            }
            (_, Body::Job(job), Some(pods)) => self.act_on_job(action, job, pods)?,
            _ => return Break(misdirected()),
        }
        let unchanged = record == *stored && pods.as_deref() == self.pods.get(&target.uid);
        if unchanged && matches!(action, Action::RestoreJob { .. }) {
            return Break(Outcome::Done(Some(record)));
        }
        Continue(Write(Verb::Update(record, pods)))
    }

    pub fn commit(&mut self, Write(verb): Write) -> Outcome {
        match verb {
            Verb::Create(key, workload) => {
                self.create_workload(key, *workload).map_or(Outcome::Outdated, |record| Outcome::Done(Some(record)))
            }
            Verb::Add(key, body) => self.add(key, body),
            Verb::Update(record, pods) if self.is_current(&Target::new(record.body.kind(), &record.meta)) => {
                let reply = self.update(record, pods.map(|pods| *pods));
                reply.map_or_else(Outcome::Refused, |record| Outcome::Done(Some(record)))
            }
            Verb::Delete(target) if self.is_current(&target) => {
                self.delete(target.kind, &target);
                Outcome::Done(self.record(target.kind, &target).map(|record| Record::clone(record)))
            }
            Verb::Update(..) | Verb::Delete(_) => Outcome::Outdated,
        }
    }

    fn act_on_workload(&self, action: &Action, workload: &mut Workload) -> ControlFlow<Outcome> {
        match action {
            Action::SetWorkloadStatus { wanted, .. } => workload.status = as_stored(wanted, &workload.status),
            Action::SetReclaimablePods(pods) => workload.status.reclaimable.clone_from(pods),
            Action::EditWorkload(WorkloadEdit::Deactivate) => workload.deactivated = true,
            Action::EditWorkload(WorkloadEdit::Queue(queue)) => workload.queue.clone_from(queue),
            Action::EditWorkload(WorkloadEdit::Priority(priority)) => workload.priority.clone_from(priority),
            Action::EditWorkload(WorkloadEdit::Gates(gates)) => workload.gates.clone_from(gates),
            Action::ResizeSlice(counts) => elastic::resize(workload, counts),
            Action::RebuildWorkload { job, priority } => {
                let record = self.same_version(job)?;
                let Some(job) = Job::of(record) else { return Break(misdirected()) };
                let Workload { created_at, slice, gates, deactivated, status, .. } = std::mem::take(workload);
                let rebuilt = self.workload_for(&record.meta, job, priority.clone());
                *workload = Workload { created_at, slice, gates, deactivated, status, ..rebuilt };
            }
            _ => return Break(misdirected()),
        }
        Continue(())
    }

    fn act_on_job(&self, action: &Action, job: &mut Job, pods: &mut Pods) -> ControlFlow<Outcome> {
        match action {
            Action::StartJob(start) => place(start, job, pods)?,
            Action::SuspendJob => job.phase = Phase::Stopping,
            Action::MirrorStatus { status, .. } if *status == ENDED => super::jobs::end(job, true),
            Action::MirrorStatus { .. } => (job.has_active_pods, job.has_start_time) = (true, true),
            Action::ForgetRun => (job.has_active_pods, job.pods_ready) = (false, false),
            Action::ClearStartTime => job.has_start_time = false,
            Action::RestoreJob { workload } => {
                job.phase = Phase::Suspended;
                let Some(workload) = workload else { return Continue(()) };
                for set in Workload::of(self.same_object(workload)?).iter().flat_map(|own| own.pod_sets.iter()) {
                    let (own, original) = (&mut pods.template.constraints, &set.pod.constraints);
                    own.node_selector.clone_from(&original.node_selector);
                    own.tolerations.clone_from(&original.tolerations);
                    (pods.placed, pods.gated_for, pods.first_slice) = (false, None, None);
                    resize(job, set.size.count);
                }
            }
            _ => return Break(misdirected()),
        }
        Continue(())
    }

    fn same_object(&self, target: &Target) -> ControlFlow<Outcome, &Record> {
        let found = self.record(target.kind, target).filter(|record| record.meta.uid == target.uid);
        found.map_or(Break(Outcome::Outdated), |record| Continue(record))
    }

    fn same_version(&self, target: &Target) -> ControlFlow<Outcome, &Record> {
        let record = self.same_object(target)?;
        if record.meta.version == target.version { Continue(record) } else { Break(Outcome::Outdated) }
    }
}

fn misdirected() -> Outcome {
    Outcome::Refused("the action is not one for this kind of object".to_owned())
}

fn compare(workload: &Record, job: &Record) -> Outcome {
    let Some((own, other)) = Workload::of(workload).zip(Job::of(job)) else { return misdirected() };
    Outcome::Compared {
        same_containers: mean_the_same(own.digests.containers, other.digests.containers),
        same_tolerations: mean_the_same(own.digests.tolerations, other.digests.tolerations),
        workload: workload.clone(),
        job: job.clone(),
    }
}

/// What is read back after `wanted` is written over `old`. Times are kept to the second.
fn as_stored(wanted: &WorkloadStatus, old: &WorkloadStatus) -> WorkloadStatus {
    let mut status = WorkloadStatus { reclaimable: old.reclaimable.clone(), ..wanted.clone() };
    if let Some(new) = status.admission.as_mut().filter(|admission| admission.verbatim.is_none()) {
        *new = Shared::new(Admission { verbatim: Some("{}".into()), ..Admission::clone(new) });
    }
    for check in &mut status.checks {
        check.pod_set_updates =
            check.grant.take().map(|it| provisioning::as_updates(&it)).or(check.pod_set_updates.take());
    }
    let conditions = status.conditions.iter_mut().map(|(_, condition)| &mut condition.since);
    for time in conditions.chain(status.checks.iter_mut().map(|check| &mut check.since)).chain(&mut status.requeue_at) {
        *time = time.whole_seconds();
    }
    status
}

/// In this model a check's pod set update is one node label, written `key=value`.
fn place(start: &Start, job: &mut Job, pods: &mut Pods) -> ControlFlow<Outcome> {
    let own = &mut pods.template.constraints;
    let from_checks = start.check_updates.iter().filter_map(|(_, update)| update.split_once('='));
    let from_checks = from_checks.map(|(key, value)| (Name::from(key), Name::from(value)));
    for (key, value) in start.pod_sets.iter().flat_map(|set| set.node_selector.clone()).chain(from_checks) {
        if own.node_selector.insert(key.clone(), value.clone()).is_some_and(|old| old != value) {
            return Break(Outcome::Contradiction(format!("its nodeSelector has another value for {key}")));
        }
    }
    for set in &start.pod_sets {
        let added: Vec<_> = set.tolerations.iter().filter(|new| !own.tolerations.contains(new)).cloned().collect();
        own.tolerations.extend(added);
        resize(job, set.count);
    }
    pods.first_slice.clone_from(&start.first_slice);
    (job.phase, pods.placed) = (Phase::Running, true);
    pods.gated_for = start.pod_sets.iter().any(|set| set.is_placed).then(|| start.workload.clone());
    Continue(())
}

/// Only a job that accepts partial admission is resized.
fn resize(job: &mut Job, count: u32) {
    let resized =
        |size: &PodSetSize| PodSetSize { count: size.min_count.map_or(size.count, |_| count), ..size.clone() };
    job.pod_sets = Shared::new(job.pod_sets.iter().map(resized).collect());
}
