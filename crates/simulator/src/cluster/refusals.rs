//! The updates that the API server, the CRDs' rules and the webhooks refuse.

use kuota_engine::Name;
use kuota_lifecycle::record::{Admission, Body, ClassReference, ConditionType, Job, Phase, PodSet, Workload};

pub(super) fn check(old: &Body, new: &Body, edits_template: bool) -> Result<(), String> {
    let broken = match (old, new) {
        (Body::Job(old), Body::Job(new)) => job(old, new, edits_template),
        (Body::Workload(old), Body::Workload(new)) => workload(old, new),
        (Body::LocalQueue(old), Body::LocalQueue(new)) => {
            (old.cluster_queue != new.cluster_queue).then_some("clusterQueue is immutable")
        }
        _ => None,
    };
    broken.map_or(Ok(()), |rule| Err(rule.to_owned()))
}

fn job(old: &Job, new: &Job, edits_template: bool) -> Option<&'static str> {
    let (ran, runs) = (old.phase == Phase::Running, new.phase == Phase::Running);
    let is_partial = old.pod_sets.iter().any(|size| size.min_count.is_some());
    let has_class = (old.priority_class.is_some(), new.priority_class.is_some());
    first_broken([
        (edits_template && (ran || old.has_start_time), "the template needs a suspended job with no startTime"),
        (ran && is_partial && old.pod_sets != new.pod_sets, "partial admission freezes a running job's parallelism"),
        (runs && old.queue != new.queue, "the queue is frozen while the job runs"),
        (runs && old.max_execution_seconds != new.max_execution_seconds, "the time limit is frozen while the job runs"),
        (has_class == (true, false), "the priority class cannot be removed"),
        (has_class == (false, true) && runs, "a priority class cannot be added while the job runs"),
        (gains_gate(&old.gates, &new.gates), "gates can only be removed"),
    ])
}

fn workload(old: &Workload, new: &Workload) -> Option<&'static str> {
    let was_reserved = old.status.is(ConditionType::QuotaReserved);
    let is_reserved = new.status.is(ConditionType::QuotaReserved);
    let stays_reserved = was_reserved && is_reserved;
    let keeps_class = match (&old.priority.class, &new.priority.class) {
        (Some(ClassReference::Workload(_)), Some(ClassReference::Workload(_))) => true,
        (old, new) => old == new,
    };
    let admissions = old.status.admission.as_ref().zip(new.status.admission.as_ref());
    let given_back = |name: &Name| new.status.reclaimable.iter().find(|(own, _)| own == name).map_or(0, |(_, n)| *n);
    let assigned = new.status.admission.iter().flat_map(|admission| &admission.pod_sets);
    let uneven = assigned.clone().any(|set| {
        let count = i128::from(set.count.unwrap_or(1).max(1));
        set.usage.iter().any(|(_, amount)| amount.units() % count != 0)
    });
    let extends_time = old.max_execution_seconds != new.max_execution_seconds;
    let only_shrinks = |(old, new): (&PodSet, &PodSet)| {
        let mut same_count = new.clone();
        same_count.size.count = old.size.count;
        same_count == *old && new.size.count <= old.size.count
    };
    let keeps_pod_sets =
        old.pod_sets.len() == new.pod_sets.len() && old.pod_sets.iter().zip(new.pod_sets.iter()).all(only_shrinks);
    let is_slice = new.slice.is_some();
    let has_shrunk =
        is_slice && assigned.clone().zip(new.pod_sets.iter()).any(|(was, is)| was.count > Some(is.size.count));
    let is_catching_up = is_slice && old.status.reclaimable == new.status.reclaimable;
    first_broken([
        (was_reserved && !keeps_pod_sets, "podSets can only shrink while quota is reserved"),
        (stays_reserved && old.queue != new.queue, "queueName is frozen while quota is reserved"),
        (was_reserved && !keeps_class, "priorityClassRef is frozen while quota is reserved"),
        (extends_time && old.status.is(ConditionType::Admitted), "the time limit is frozen while it is admitted"),
        (
            admissions.is_some_and(|(old, new)| unplaced(old) != unplaced(new)),
            "the admission is immutable, but for its placements",
        ),
        (is_reserved && assigned.count() != new.pod_sets.len(), "each pod set needs an assignment"),
        (uneven, "usage must divide evenly among the pods"),
        (
            stays_reserved
                && !has_shrunk
                && old.status.reclaimable.iter().any(|(name, count)| given_back(name) < *count),
            "reclaimable counts cannot fall while quota is reserved",
        ),
        (
            !is_catching_up && new.pod_sets.iter().any(|set| given_back(&set.size.name) > set.size.count),
            "a reclaimable count cannot exceed its pod set's",
        ),
        (gains_gate(&old.gates, &new.gates), "gates can only be removed"),
    ])
}

fn unplaced(admission: &Admission) -> Admission {
    let mut admission = admission.clone();
    admission.pod_sets.iter_mut().for_each(|set| (set.placement, set.delay) = (None, None));
    admission
}

fn gains_gate(old: &Option<Name>, new: &Option<Name>) -> bool {
    let had = |gate| old.iter().flat_map(|gates| gates.split(',')).any(|own| own == gate);
    !new.iter().flat_map(|gates| gates.split(',')).all(had)
}

fn first_broken<const N: usize>(rules: [(bool, &'static str); N]) -> Option<&'static str> {
    rules.into_iter().find(|(broken, _)| *broken).map(|(_, rule)| rule)
}
