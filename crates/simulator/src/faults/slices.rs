//! What must hold of elastic jobs. Like the other checks, it judges only by what is stored and what is sent.

use kuota_engine::Name;
use kuota_lifecycle::record::{ConditionType, Job, Kind, LivePod, Meta, Phase, Workload};
use kuota_lifecycle::{Action, Request};

use super::quota::{Amounts, pods_needed};
use super::replica::Replica;
use super::{Verdict, require, trace};
use crate::cluster::{Cluster, Key, Typed, is_gated};

fn is_open(slice: &Workload) -> bool {
    !slice.status.is(ConditionType::Finished)
}

fn needed(slice: &Workload) -> u32 {
    pods_needed(slice, &slice.pod_sets[0].size.name)
}

/// The slices of a job cover the same pods, so together they hold the most that any of them does.
pub(super) fn beyond(mut wanted: Amounts, held: &Amounts) -> Amounts {
    wanted.iter_mut().for_each(|(key, amount)| *amount = (*amount - held.get(key).unwrap_or(&0)).max(0));
    wanted
}

/// Its predecessor, if that was removed by force but the leader has yet to learn so, and may still build on it.
pub(super) fn unmissed<'a>(
    slice: &'a Workload,
    leader: &'a Replica,
    cluster: &'a Cluster,
) -> impl Iterator<Item = (&'a Meta, &'a Workload)> {
    let seen = leader.seen(Kind::Workload).filter_map(|record| Some((&record.meta, Workload::of(record)?)));
    seen.filter(|(meta, own)| {
        let is_sibling = slice.replaces() == Some(&meta.name) && own.controller() == slice.controller();
        is_sibling && meta.has_finalizer && cluster.all::<Workload>().all(|(stored, _)| stored.uid != meta.uid)
    })
}

/// A gate is lifted only if the pod is covered whichever of the writes under way land.
pub(super) fn check_ungating(request: &Request, cluster: &Cluster, unlanded: &[&Request]) -> Verdict {
    let pod = cluster.get::<LivePod>(&request.target).filter(|_| cluster.is_current(&request.target));
    let Some(post) = pod.filter(|(_, pod)| is_gated(pod)).and_then(|(_, pod)| pod.post.as_ref()) else { return Ok(()) };
    let Some((job, _)) = cluster.all::<Job>().find(|(meta, _)| Some(meta.uid) == post.owner) else { return Ok(()) };
    let mut landable: Vec<&Request> = unlanded.iter().copied().filter(|it| cluster.is_current(&it.target)).collect();
    landable.push(request);
    let to =
        |meta: &Meta| landable.iter().filter(|it| it.target.uid == meta.uid).map(|it| &it.action).collect::<Vec<_>>();
    let through = cluster.live_pods_of(job).filter(|(meta, pod)| !is_gated(pod) || !to(meta).is_empty()).count() as u32;

    let slices: Vec<_> = cluster.workloads_of(job).filter(|(_, slice)| is_open(slice)).collect();
    let is_admitted =
        |slice: &Workload| slice.status.reservation().is_some() && slice.status.is(ConditionType::Admitted);
    let mut covered =
        slices.iter().filter(|(_, slice)| is_admitted(slice)).map(|(_, it)| needed(it)).max().unwrap_or(0);
    for (meta, slice) in &slices {
        for action in to(meta) {
            match (action, slice.status.reservation()) {
                (Action::ResizeSlice(counts), Some(_)) => covered = covered.min(counts[0].1),
                (Action::SetWorkloadStatus { wanted, .. }, None) if wanted.reservation().is_some() => {
                    covered = covered.min(slice.pod_sets[0].size.count);
                }
                _ => {}
            }
        }
    }
    require!(through <= covered, PodsCovered, "{} lets {through} pods run under {covered}", trace::request(request));
    Ok(())
}

/// For a job that runs under `current`, once everything has come to rest.
pub(super) fn check_at_rest(
    cluster: &Cluster,
    (meta, job): (&Meta, &Job),
    current: &Workload,
    may_grow: bool,
) -> Verdict {
    let name = format!("job {}/{}", meta.namespace, meta.name);
    let (wanted, covered) = (job.pod_sets[0].count, current.pod_sets[0].size.count);
    let next = cluster.workloads_of(meta).map(|(_, it)| it).find(|it| is_open(it) && it.status.reservation().is_none());
    let stopped = cluster.get::<Workload>(Key::new(&meta.namespace, &job.workload_name));
    let follows = match next {
        Some(next) => next.pod_sets[0].size.count == wanted,
        None if wanted > covered => stopped.is_some_and(|(_, it)| it.deactivated),
        None => needed(current) + job.reclaimable.iter().map(|(_, count)| count).sum::<u32>() == wanted,
    };
    require!(
        follows || !may_grow,
        NothingLeftUndone,
        "{name} asks for {wanted} pods, under {}",
        trace::workload(current)
    );
    if job.phase == Phase::Running && cluster.names_slice(meta) {
        let through = cluster.live_pods_of(meta).filter(|(_, pod)| !is_gated(pod)).count() as u32;
        let due = needed(current).min(cluster.live_pods_of(meta).count() as u32);
        let is_right = through == due || (!may_grow && through < due);
        require!(is_right, PodsCovered, "{name} runs {through} pods, not {due}, under {}", trace::workload(current));
    }
    Ok(())
}

/// The slice with quota that a waiting one names as replaced.
pub(super) fn predecessor<'a>(cluster: &'a Cluster, namespace: &Name, slice: &Workload) -> Option<&'a Workload> {
    let (_, old) = cluster.get::<Workload>(Key::new(namespace, slice.replaces()?))?;
    (is_open(old) && old.status.reservation().is_some()).then_some(old)
}
