//! kubectl applies one object at a time, and the controller acts on each. This finds what could happen in between.

use kuota_engine::Uid;
use kuota_lifecycle::record::Kind;
use kuota_manifests::Manifest;
use kuota_snapshot::Snapshot;

use super::future::{AtOnce, Future};
use crate::Job;

/// Each step takes a look at every Workload, node and pod.
const MOST_LOOKS: usize = 500_000;

/// A warning about the first step after which a job would start or be stopped that otherwise would not.
pub(super) fn hazard(
    cluster: &Snapshot,
    steps: &[&Manifest],
    namespace: &str,
    futures: [&Future; 2],
) -> Option<String> {
    let (_, earlier) = steps.split_last()?;
    let others = [Kind::LocalQueue, Kind::Node, Kind::Pod].into_iter().flat_map(|kind| cluster.records(kind));
    let objects = cluster.workloads().count() + others.count() + steps.len();
    if earlier.len() * objects > MOST_LOOKS {
        return Some(
            "this is too large to check what could happen between one object's change and the next".to_owned(),
        );
    }
    let mut between = cluster.clone();
    earlier.iter().find_map(|manifest| {
        between.apply(&manifest.object, namespace).ok()?;
        let AtOnce { starts, evictions, .. } = AtOnce::of(between.lifecycle().outset(between.now()));
        let is_stopped_anyway = |uid: &&Uid| futures.iter().any(|future| future.at_once.evictions.contains_key(uid));
        let starts_anyway = |uid: &&Uid| futures.iter().any(|future| future.at_once.starts.contains_key(uid));
        let stopped = evictions.keys().find(|uid| !is_stopped_anyway(uid)).map(|uid| (uid, "be preempted"));
        let (uid, fate) = stopped.or_else(|| Some((starts.keys().find(|uid| !starts_anyway(uid))?, "start")))?;
        let job = Job::of(cluster.workloads().find(|workload| workload.meta.uid == *uid)?);
        Some(format!(
            "the order matters: once {} ({}) is applied and before the rest is, {job} could {fate}",
            manifest.title(),
            manifest.place(),
        ))
    })
}
