//! How far a workload has come.

use kuota_engine::Timestamp;
use kuota_lifecycle::Dispatch;
use kuota_lifecycle::record::{CheckState, ConditionType, PodSetAdmission, Workload};

use crate::answer::State;

/// With since when. `is_in_line` matters only for one that has no quota.
pub fn stage(workload: &Workload, is_in_line: bool) -> (State, Timestamp) {
    let status = &workload.status;
    let reserved = status.when_true(ConditionType::QuotaReserved).filter(|_| status.admission.is_some());
    let [finished, evicted, admitted] =
        [ConditionType::Finished, ConditionType::Evicted, ConditionType::Admitted].map(|it| status.when_true(it));
    let waits_since = evicted.map_or(workload.created_at, |eviction| eviction.since);
    match (finished, reserved, evicted, admitted) {
        (Some(end), ..) => (State::Finished, end.since),
        (None, Some(_), Some(eviction), _) => (State::Evicted, eviction.since),
        (None, Some(_), None, Some(admission)) => (State::Admitted, admission.since),
        (None, Some(quota), None, None) => (State::QuotaReserved, quota.since),
        (None, None, ..) => (if is_in_line { State::Pending } else { State::Held }, waits_since),
    }
}

/// What to say of it after the subject's name.
pub(crate) fn stage_text(state: State, workload: &Workload, dispatch: Option<&Dispatch>) -> String {
    let seeks_worker = dispatch.is_some_and(|dispatch| !dispatch.workers.is_empty());
    let place =
        dispatch.and_then(|dispatch| dispatch.cluster.as_ref()).map(|worker| format!(" in the worker {worker}"));
    let place = place.unwrap_or_default();
    match (state, workload.status.when_true(ConditionType::Finished)) {
        (_, Some(end)) => format!("has finished{place}: {}", end.reason),
        (State::Evicted, _) => "is evicted, and its pods are stopping".to_owned(),
        (State::Admitted, _) => format!("is admitted{place}"),
        (State::QuotaReserved, _) if seeks_worker => "has quota, and awaits a worker".to_owned(),
        (State::QuotaReserved, _) if awaits_only_room(workload) => "has quota, and awaits room on nodes".to_owned(),
        (State::QuotaReserved, _) => "has quota, and awaits admission checks".to_owned(),
        (State::Pending, _) => "is waiting".to_owned(),
        _ => "is held out of line".to_owned(),
    }
}

fn awaits_only_room(Workload { status, .. }: &Workload) -> bool {
    status.checks.iter().all(|check| check.state == CheckState::Ready)
        && status.admission.iter().flat_map(|admission| &admission.pod_sets).any(PodSetAdmission::awaits_placement)
}
