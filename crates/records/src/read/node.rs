//! Nodes, and what pod sets and admission checks ask of them.

use kuota_engine::{Amount, Name, NodeConstraints, NodeSpec, Shared, Slicing, Span, TopologyRequest};
use kuota_lifecycle::record::{Arrangement, Node, nanos_per_step};
use serde_json::Value;

use super::pod::{resources, taints, tolerations};
use crate::json::{count, items, labels, name, optional_name};
use crate::skim::Keep::{self, All, Only};

const METADATA: Keep = Only(&[("name", All), ("uid", All), ("resourceVersion", All), ("labels", All)]);
const SPEC: Keep = Only(&[("taints", All), ("unschedulable", All)]);
const STATUS: Keep = Only(&[("allocatable", All), ("conditions", Only(&[("type", All), ("status", All)]))]);
pub(super) const PARTS: Keep = Only(&[("metadata", METADATA), ("spec", SPEC), ("status", STATUS)]);

pub(super) fn levels(topology: &Value) -> Vec<Name> {
    items(&topology["levels"]).iter().map(|level| name(&level["nodeLabel"])).collect()
}

pub(super) fn node(object: &Value) -> Result<Node, String> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let ready = items(&status["conditions"]).iter().find(|condition| condition["type"] == "Ready");
    let is_ready = ready.map(|condition| condition["status"] == "True");
    let amount = |(resource, nanos): (Name, i128)| (resource.clone(), Amount::quota(nanos / nanos_per_step(&resource)));
    let allocatable = resources(&status["allocatable"])?.into_iter().map(amount).collect();
    let usable = is_ready == Some(true) && spec["unschedulable"] != true;
    let spec = NodeSpec::new(labels(&object["metadata"]["labels"]), taints(&spec["taints"]), allocatable, usable);
    Ok(Node { spec, is_ready })
}

pub(super) fn arrangement(request: &Value) -> Option<Shared<Arrangement>> {
    let has = |field: &str| !request[field].is_null();
    let span = match [&request["required"], &request["preferred"]].map(|level| level.as_str().map(Name::from)) {
        [Some(level), _] => Span::Required(level),
        [_, Some(level)] => Span::Preferred(level),
        _ if request["unconstrained"] == true => Span::Unconstrained,
        _ => Span::Unstated,
    };
    let slicing = |level: &Value, size: &Value| Slicing { level: name(level), size: count(size).unwrap_or(0) };
    let layers = items(&request["podsetSliceRequiredTopologyConstraints"]).iter();
    let mut slices: Vec<_> = layers.map(|layer| slicing(&layer["topology"], &layer["size"])).collect();
    if slices.is_empty() && has("podSetSliceRequiredTopology") {
        slices.push(slicing(&request["podSetSliceRequiredTopology"], &request["podSetSliceSize"]));
    }
    let names_span = ["required", "preferred", "unconstrained"].into_iter().any(has);
    let sub_groups = optional_name(&request["subGroupIndexLabel"]);
    let arrangement = Arrangement {
        request: (names_span || !slices.is_empty() || has("podSetSliceSize"))
            .then_some(TopologyRequest { span, slices }),
        names_span,
        index_label: optional_name(&request["podIndexLabel"]),
        sub_groups: sub_groups.map(|label| (label, count(&request["subGroupCount"]).unwrap_or(0))),
    };
    (arrangement != Arrangement::default()).then(|| Shared::new(arrangement))
}

/// By pod set.
pub(super) fn constraints_from_checks(status: &Value) -> Option<Shared<Vec<(Name, NodeConstraints)>>> {
    let updates = items(&status["admissionChecks"]).iter().flat_map(|check| items(&check["podSetUpdates"]));
    let constraints = |update: &Value| NodeConstraints {
        node_selector: labels(&update["nodeSelector"]),
        tolerations: tolerations(&update["tolerations"]),
        ..NodeConstraints::default()
    };
    let mut added: Vec<_> = updates.map(|update| (name(&update["name"]), constraints(update))).collect();
    added.retain(|(_, constraints)| *constraints != NodeConstraints::default());
    (!added.is_empty()).then(|| Shared::new(added))
}
