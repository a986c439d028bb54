//! Nodes that a flavor with a topology cannot use.

use kuota_engine::Chart;
use kuota_manifests::Manifest;

use crate::Code;
use crate::fault::Faults;

pub(crate) fn check_flavor(manifest: &Manifest, charts: &[Chart], faults: &mut Faults) {
    let chart = charts.iter().find(|chart| manifest.kind() == "ResourceFlavor" && chart.flavor == manifest.name());
    let Some((chart, [(node, level), others @ ..])) = chart.map(|chart| (chart, &chart.unlabelled[..])) else { return };
    let others = match others.len() {
        0 => String::new(),
        1 => "; 1 more node lacks a level".to_owned(),
        count => format!("; {count} more nodes lack a level"),
    };
    let topology = &chart.topology;
    let message = format!("node {node} has no label {level} of Topology {topology}, so no pod is placed on it{others}");
    faults.add(Code::UnplaceableNodes, "spec.topologyName", message);
}
