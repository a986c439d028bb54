//! A configuration to simulate: queues, and what they refer to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{anyhow, ensure};
use kuota_engine::{Name, ResourceGroup};
use kuota_lifecycle::record::{Body, Kind};
use kuota_manifests::Manifest;
use kuota_script::annotations;
use kuota_script::nodes::{Node, lay_out};
use kuota_snapshot::{Islands, Snapshot, kind_of};
use serde_json::Value;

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
    for manifest in latest.values() {
        snapshot.apply(&manifest.object, namespace).map_err(|errors| {
            let place = errors.first().map_or(manifest.place(), |error| manifest.place_of(&error.path.to_string()));
            anyhow!(
                "{place}: {}: {}",
                manifest.title(),
                Vec::from_iter(errors.iter().map(ToString::to_string)).join("; ")
            )
        })?;
    }
    let mut nodes = Vec::new();
    for flavor in latest.values().filter(|it| it.kind() == "ResourceFlavor") {
        let fail = |problem| anyhow!("{}: {}: {problem}", flavor.place(), flavor.title());
        let own = laid_out_nodes(&snapshot, &flavor.object).map_err(fail)?;
        if !own.is_empty() {
            snapshot.remove_nodes_of(flavor.name());
        }
        nodes.extend(own);
    }
    for node in nodes {
        let mut object = node.object();
        object["status"] = node.status("")["status"].take();
        snapshot.apply(&object, "").map_err(|errors| anyhow!("Node {}: {errors:?}", node.name))?;
    }
    ensure!(snapshot.records(Kind::ClusterQueue).next().is_some(), "there is no ClusterQueue to simulate");
    Ok(snapshot)
}

/// Those that the sandbox would give a flavor, if it has a layout.
fn laid_out_nodes(snapshot: &Snapshot, flavor: &Value) -> Result<Vec<Node>, String> {
    annotations::check(flavor)?;
    let topology = snapshot.object(Kind::Topology, "", flavor["spec"]["topologyName"].as_str().unwrap_or_default());
    let Some((topology, _)) = topology.zip(annotations::layout(flavor)?) else { return Ok(Vec::new()) };
    let stored = |kind| {
        snapshot
            .records(kind)
            .map(move |it| (kind, it))
            .filter_map(|(kind, it)| snapshot.object(kind, "", &it.meta.name))
    };
    let whole = Node::for_flavor(flavor, stored(Kind::ClusterQueue).chain(stored(Kind::Cohort)));
    lay_out(&whole, flavor, topology)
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

/// The ClusterQueues of each island, in order of their first names.
pub(crate) fn islands(snapshot: &Snapshot) -> Vec<Vec<Name>> {
    let (islands, mut members) = (Islands::of_queues(snapshot), BTreeMap::<_, Vec<_>>::new());
    for record in snapshot.records(Kind::ClusterQueue) {
        members.entry(islands.with(&record.meta.name)).or_default().push(record.meta.name.clone());
    }
    let mut members: Vec<_> = members.into_values().collect();
    members.sort();
    members
}
