//! When the cluster's other controllers act, and how things go for them.

use kuota_lifecycle::record::{CheckState, ConditionType, Job, Phase, Workload};

use super::autoscaler;
use super::dice::Dice;
use crate::cluster::{Cluster, Key};

/// In a storm each is slow and unlucky. In the calm each does its next step, which goes well, and no job ends.
pub(super) fn act(cluster: &mut Cluster, dice: &mut Dice, calm: bool) {
    let busy = |job: &Job| job.ending.is_none() && (job.phase == Phase::Running || job.has_active_pods);
    let jobs = cluster.all::<Job>().filter(|(_, job)| busy(job));
    // Some jobs can hardly get their pods ready.
    let is_slow = |name: &str, job: &Job| name.ends_with(['0', '5']) && job.phase == Phase::Running;
    for (key, slow) in jobs.map(|(meta, job)| (Key::from(meta), is_slow(&meta.name, job))).collect::<Vec<_>>() {
        match if calm { 0 } else { dice.number(0..=199) } {
            0..=5 => cluster.step_pods(key),
            6..=69 if !slow => cluster.step_pods(key),
            70..=75 => cluster.lose_pod(key),
            76..=87 => cluster.end_pod(key),
            88 | 89 => cluster.end_job(key, dice.percent(50)),
            _ => {}
        }
    }
    autoscaler::act(cluster, dice, calm);
    super::hall::act(cluster, dice, calm);
    cluster.collect_elastic_pods();
    for key in cluster.all::<Workload>().map(|(meta, _)| Key::from(meta)).collect::<Vec<_>>() {
        if calm || dice.percent(30) {
            tend_workload(cluster, dice, &key, calm);
        }
    }
}

fn tend_workload(cluster: &mut Cluster, dice: &mut Dice, key: &Key, calm: bool) {
    cluster.collect_garbage(key);
    let Some((_, workload)) = cluster.get::<Workload>(key) else { return };
    let status = &workload.status;
    if status.reservation().is_none() || status.is(ConditionType::Finished) {
        return;
    }
    let is_foreign = workload.owner().is_none();
    let open = status.checks.iter().filter(|check| match check.state {
        _ if autoscaler::is_provisioning(cluster, &check.name) => false,
        CheckState::Pending => true,
        CheckState::Ready => !calm && dice.percent(4),
        CheckState::Retry | CheckState::Rejected => false,
    });
    let check = open.last().filter(|_| !status.is(ConditionType::Evicted)).map(|check| check.name.clone());
    if let Some(check) = check {
        _ = cluster.answer_check(key, &check, |check| match if calm { 0 } else { dice.number(0..=9) } {
            0..=3 => check.state = CheckState::Ready,
            4 | 5 if check.state == CheckState::Pending => {
                (check.state, check.pod_set_updates) = (CheckState::Ready, Some("zone=south".into()));
            }
            4..=6 => check.message = "Still looking".into(),
            7 | 8 => {
                check.state = CheckState::Retry;
                check.requeue_after_seconds = dice.maybe(60, |dice| dice.number(0..=8));
            }
            _ => check.state = CheckState::Rejected,
        });
    } else if is_foreign && !calm && dice.percent(5) {
        _ = cluster.set_condition(key, ConditionType::Finished, "Succeeded");
    } else if is_foreign {
        cluster.step_foreign_workload(key);
    }
}
