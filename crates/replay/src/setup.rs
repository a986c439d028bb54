//! A configuration to simulate: queues, and what they refer to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{anyhow, ensure};
use kuota_engine::{Name, ResourceGroup};
use kuota_lifecycle::record::{Body, Kind};
use kuota_manifests::Manifest;
use kuota_snapshot::{Snapshot, kind_of};

/// Lays `manifests` over `snapshot`. Of two that define one object the later counts whole, rather than being merged.
pub(crate) fn configure<'a>(
    mut snapshot: Snapshot,
    manifests: impl Iterator<Item = &'a Manifest>,
    namespace: &str,
) -> anyhow::Result<Snapshot> {
    let mut latest = BTreeMap::new();
    for manifest in manifests {
        let Some(kind) = setting_kind(manifest) else { continue };
        let is_namespaced = matches!(kind, Kind::LocalQueue | Kind::LimitRange | Kind::ClaimTemplate);
        let within = manifest.namespace().or(Some(namespace)).filter(|_| is_namespaced);
        latest.insert((kind, within, manifest.name()), manifest);
    }
    for manifest in latest.into_values() {
        snapshot.apply(&manifest.object, namespace).map_err(|errors| {
            let place = errors.first().map_or(manifest.place(), |error| manifest.place_of(&error.path.to_string()));
            anyhow!(
                "{place}: {}: {}",
                manifest.title(),
                Vec::from_iter(errors.iter().map(ToString::to_string)).join("; ")
            )
        })?;
    }
    ensure!(snapshot.records(Kind::ClusterQueue).next().is_some(), "there is no ClusterQueue to simulate");
    Ok(snapshot)
}

/// `None` for jobs, Workloads and whatever does not bear on queueing.
pub(crate) fn setting_kind(manifest: &Manifest) -> Option<Kind> {
    kind_of(&manifest.object).filter(|kind| *kind != Kind::Workload)
}

/// The resource groups of each ClusterQueue or Cohort.
pub(crate) fn quotas(snapshot: &Snapshot, kind: Kind) -> impl Iterator<Item = (&Name, &[ResourceGroup])> {
    snapshot.records(kind).filter_map(|record| match &record.body {
        Body::ClusterQueue(queue) => Some((&record.meta.name, queue.spec.resource_groups.as_slice())),
        Body::Cohort(cohort) => Some((&record.meta.name, cohort.spec.resource_groups.as_slice())),
        _ => None,
    })
}

/// Those that a queue covers, or that the Configuration turns into others.
pub(crate) fn counted_resources(snapshot: &Snapshot) -> BTreeSet<Name> {
    let groups = quotas(snapshot, Kind::ClusterQueue).flat_map(|(_, groups)| groups);
    let inputs = snapshot.config().resources.transformations.iter().map(|rule| rule.input.as_str().into());
    groups.flat_map(|group| group.resources.iter().cloned()).chain(inputs).collect()
}

/// The ClusterQueues of each cohort tree. A cycle admits nothing, so it does no harm that it comes apart.
pub(crate) fn trees(snapshot: &Snapshot) -> Vec<Vec<Name>> {
    let parents = snapshot.records(Kind::Cohort).filter_map(|record| match &record.body {
        Body::Cohort(cohort) => Some((&record.meta.name, cohort.spec.parent.as_ref()?)),
        _ => None,
    });
    let parents: BTreeMap<_, _> = parents.collect();
    let mut trees = BTreeMap::<_, Vec<_>>::new();
    for record in snapshot.records(Kind::ClusterQueue) {
        let Body::ClusterQueue(queue) = &record.body else { continue };
        let above = std::iter::successors(queue.spec.cohort.as_ref(), |cohort| parents.get(cohort).copied());
        let root = above.take(parents.len() + 1).last();
        let key = root.map_or((Kind::ClusterQueue, &record.meta.name), |root| (Kind::Cohort, root));
        trees.entry(key).or_default().push(record.meta.name.clone());
    }
    trees.into_values().collect()
}
