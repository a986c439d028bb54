//! One line for each thing that happens.

use std::fmt::Write;

use kuota_lifecycle::record::{Body, Job, Workload};
use kuota_lifecycle::{Action, Outcome, Request};

use crate::cluster::Change;

pub(super) fn action_name(action: &Action) -> &'static str {
    match action {
        Action::Read { .. } => "Read",
        Action::AddFinalizer => "AddFinalizer",
        Action::RemoveFinalizer => "RemoveFinalizer",
        Action::Delete => "Delete",
        Action::SetQueueStatus(_) => "SetQueueStatus",
        Action::SetCohortShare(_) => "SetCohortShare",
        Action::SetPolicyStatus(_) => "SetPolicyStatus",
        Action::StoreLogbook(_) => "StoreLogbook",
        Action::SetActive { .. } => "SetActive",
        Action::Provision(_) => "Provision",
        Action::HandOver(_) => "HandOver",
        Action::SetWorkloadStatus { .. } => "SetWorkloadStatus",
        Action::SetReclaimablePods(_) => "SetReclaimablePods",
        Action::EditWorkload(_) => "EditWorkload",
        Action::RebuildWorkload { .. } => "RebuildWorkload",
        Action::Compare { .. } => "Compare",
        Action::CreateWorkload(_) => "CreateWorkload",
        Action::CreateSlice(_) => "CreateSlice",
        Action::ResizeSlice(_) => "ResizeSlice",
        Action::NoteCluster(_) => "NoteCluster",
        Action::MirrorStatus { .. } => "MirrorStatus",
        Action::ForgetRun => "ForgetRun",
        Action::StartJob(_) => "StartJob",
        Action::SuspendJob => "SuspendJob",
        Action::SuspendChild => "SuspendChild",
        Action::SetReplacementCondition(_) => "SetReplacementCondition",
        Action::Adopt(_) => "Adopt",
        Action::AddOwners(_) => "AddOwners",
        Action::CreateGroupWorkload(_) => "CreateGroupWorkload",
        Action::RebuildGroupWorkload(_) => "RebuildGroupWorkload",
        Action::MarkPod { .. } => "MarkPod",
        Action::UngatePod { .. } => "UngatePod",
        Action::FailPod { .. } => "FailPod",
        Action::EnlistPod { .. } => "EnlistPod",
        Action::ClearStartTime => "ClearStartTime",
        Action::RestoreJob { .. } => "RestoreJob",
    }
}

pub(super) fn request(Request { ticket, target, action }: &Request) -> String {
    let (kind, action) = (target.kind, action_name(action));
    format!("{ticket:?} {action} on {kind:?} {}/{} v{}", target.namespace, target.name, target.version.0)
}

pub(super) fn outcome(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Done(Some(record)) => format!("Done, {} v{}", record.meta.name, record.meta.version.0),
        Outcome::Compared { same_containers, same_tolerations, .. } => {
            format!("same containers: {same_containers}, same tolerations: {same_tolerations}")
        }
        other => format!("{other:?}"),
    }
}

pub(super) fn change(Change { after, removed, .. }: &Change) -> String {
    let meta = &after.meta;
    let body = match &after.body {
        _ if *removed => "is gone".to_owned(),
        Body::Job(own) => job(own),
        Body::Workload(own) => workload(own),
        other => format!("{other:?}"),
    };
    let flags = flags(&[(meta.deleting, "deleting"), (meta.has_finalizer, "finalizer")]);
    format!("v{} {:?} {}/{}{flags} {body}", meta.version.0, after.body.kind(), meta.namespace, meta.name)
}

fn job(job: &Job) -> String {
    let flags = flags(&[
        (job.has_start_time, "startTime"),
        (job.has_active_pods, "active"),
        (job.pods_ready, "ready"),
        (job.ending.is_some(), "ended"),
        (job.gates.is_some(), "gated"),
        (job.elastic.is_some(), "elastic"),
    ]);
    let Job { phase, queue, priority_class, pod_sets, reclaimable, max_execution_seconds, .. } = job;
    format!("{phase:?}{flags} in {queue:?} {priority_class:?} {pod_sets:?} -{reclaimable:?} {max_execution_seconds:?}")
}

pub(super) fn workload(workload: &Workload) -> String {
    let status = &workload.status;
    let flags = flags(&[(workload.deactivated, "inactive"), (workload.gates.is_some(), "gated")]);
    let mut text = format!("in {:?} priority {}{flags}", workload.queue, workload.priority.value);
    workload.replaces().inspect(|old| _ = write!(text, " replaces {old}"));
    for set in workload.pod_sets.iter() {
        let requests: Vec<_> = set.pod.containers.iter().map(|own| &own.requirements.requests).collect();
        _ = write!(text, " {}x{requests:?}{:?}", set.size.count, set.pod.constraints.node_selector);
    }
    for (kind, condition) in &status.conditions {
        _ = write!(text, " {}{kind:?}({})", if condition.holds == Some(true) { "" } else { "!" }, condition.reason);
    }
    status.checks.iter().for_each(|check| _ = write!(text, " {}={:?}", check.name, check.state));
    status.reclaimable.iter().for_each(|(_, count)| _ = write!(text, " reclaimable={count}"));
    for set in status.admission.iter().flat_map(|admission| &admission.pod_sets) {
        _ = write!(text, " holds {:?} of {:?}", set.usage, set.flavors);
        for domain in set.placement.iter().flat_map(|placement| &placement.domains) {
            _ = write!(text, " {}={}", domain.values[0], domain.pods);
        }
    }
    status.unhealthy_nodes.iter().for_each(|hosts| _ = write!(text, " unhealthy={hosts:?}"));
    text
}

fn flags(flags: &[(bool, &str)]) -> String {
    flags.iter().filter(|(set, _)| *set).flat_map(|(_, name)| [" ", name]).collect()
}
