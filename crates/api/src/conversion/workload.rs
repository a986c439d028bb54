//! Conversion of Workloads.

use serde_json::{Value, json};

use super::carried::{self, Carried, SliceConstraints};
use super::{ConversionError, topology, within};
use crate::json::{items_mut, put, rename, take};
use crate::keys;

const ASSIGNMENTS: &str = "/status/admission/podSetAssignments";
const OLD_EXECUTION_TIME: &str = "accumulatedPastExexcutionTimeSeconds";
pub(super) const EXECUTION_TIME: &str = "accumulatedPastExecutionTimeSeconds";
pub(super) const PRIORITY_CLASS: &str = "priorityClassRef";

/// The `v1beta1` source, and the `v1beta2` group and kind, of each kind of priority class.
const PRIORITY_CLASSES: [(&str, &str, &str); 2] = [
    ("kueue.x-k8s.io/workloadpriorityclass", "kueue.x-k8s.io", "WorkloadPriorityClass"),
    ("scheduling.k8s.io/priorityclass", "scheduling.k8s.io", "PriorityClass"),
];

pub(super) fn upgrade(workload: &mut Value, mut carried: Carried) -> Result<(), ConversionError> {
    within(workload, "spec", |spec| {
        let source = take(spec, "priorityClassSource").unwrap_or_default();
        let class = PRIORITY_CLASSES.iter().find(|(known, ..)| source == *known);
        if let (Some(name), Some((_, group, kind))) = (take(spec, "priorityClassName"), class) {
            put(spec, PRIORITY_CLASS, json!({ "group": group, "kind": kind, "name": name }));
        }
        carried::restore(spec, carried.preemption_gates);
    });
    for pod_set in items_mut(workload, "/spec/podSets") {
        let constraints = carried.slice_constraints.remove(&name(pod_set));
        within(pod_set, "topologyRequest", |request| {
            let constraints = constraints.filter(|constraints| constraints.beside == slice_fields(request));
            carried::restore(request, constraints.map(|constraints| constraints.layers));
        });
    }
    within(workload, "status", |status| {
        rename(status, OLD_EXECUTION_TIME, EXECUTION_TIME);
        carried::restore(status, carried.preemption_gate_states);
    });
    for (index, assignment) in items_mut(workload, ASSIGNMENTS).iter_mut().enumerate() {
        let packing = carried.packing.remove(&name(assignment));
        if let Some(placement) = assignment.get_mut("topologyAssignment") {
            topology::pack(placement, packing)
                .map_err(|problem| ConversionError::TopologyAssignment { index, problem })?;
        }
    }
    Ok(())
}

/// The [shortcut](super::shortcut) must know each field that this changes.
pub(super) fn downgrade(workload: &mut Value, carried: &mut Carried) -> Result<(), ConversionError> {
    within(workload, "spec", |spec| {
        let mut class = take(spec, PRIORITY_CLASS).unwrap_or_default();
        let known = PRIORITY_CLASSES.iter().find(|(_, group, kind)| class["group"] == *group && class["kind"] == *kind);
        if let (Some(name), Some((source, ..))) = (take(&mut class, "name"), known) {
            put(spec, "priorityClassName", name);
            put(spec, "priorityClassSource", *source);
        }
        carried.preemption_gates = carried::remove(spec);
    });
    for pod_set in items_mut(workload, "/spec/podSets") {
        if let Some(layers) = pod_set.get_mut("topologyRequest").and_then(carried::remove) {
            let beside = slice_fields(&pod_set["topologyRequest"]);
            carried.slice_constraints.insert(name(pod_set), SliceConstraints { layers, beside });
        }
    }
    within(workload, "status", |status| {
        rename(status, EXECUTION_TIME, OLD_EXECUTION_TIME);
        carried.preemption_gate_states = carried::remove(status);
    });
    let mut budget = topology::Budget::default();
    for (index, assignment) in items_mut(workload, ASSIGNMENTS).iter_mut().enumerate() {
        let Some(placement) = assignment.get_mut("topologyAssignment") else { continue };
        let packing = topology::expand(placement, &mut budget)
            .map_err(|problem| ConversionError::TopologyAssignment { index, problem })?;
        carried.packing.extend(packing.map(|packing| (name(assignment), packing)));
    }
    Ok(())
}

fn name(pod_set: &Value) -> String {
    pod_set["name"].as_str().unwrap_or(keys::DEFAULT_POD_SET).to_owned()
}

fn slice_fields(request: &Value) -> Value {
    json!([request["podSetSliceRequiredTopology"], request["podSetSliceSize"]])
}
