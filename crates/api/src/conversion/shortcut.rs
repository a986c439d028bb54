//! Shows a Workload in `v1beta1` without parsing the bulk of it. The API server asks for that after every write.

use serde_json::{Map, Value, json};

use super::carried::{Carried, NewField};
use super::outline::Opening::{self, List, Object};
use super::outline::Outline;
use super::{topology, workload};
use crate::keys::annotation::CONVERSION;
use crate::v1beta2::{PreemptionGate, SliceTopologyConstraint};
use crate::{v1beta1, v1beta2};

pub(super) const WORKLOAD: Opening =
    Object(&[("metadata", Object(&[])), ("spec", Object(&[])), ("status", Object(&[("admission", ADMISSION)]))]);
const ADMISSION: Opening = Object(&[("podSetAssignments", List(&Object(&[("topologyAssignment", Object(&[]))])))]);

pub(super) const MANAGED_FIELDS: &str = "managedFields";
const GATES: &str = <Vec<PreemptionGate>>::KEY;
/// What [`workload::downgrade`] changes, placements and pod sets aside.
const DIFFERING: [(&str, [&str; 2]); 2] =
    [("spec", [workload::PRIORITY_CLASS, GATES]), ("status", [workload::EXECUTION_TIME, GATES])];

/// `None` for any other object, and for a Workload that is out of the ordinary or at fault. It may be left half done.
pub(super) fn downgrade(object: &mut Outline<'_>) -> Option<()> {
    let mut says = |key, wanted| object.text_of(key).is_some_and(|text| text.trim_matches('"') == wanted);
    if !says("kind", "Workload") || !says("apiVersion", v1beta2::API_VERSION) {
        return None;
    }
    let mut mentions = |section, key, word: &str| {
        object.get(section).and_then(|section| section.text_of(key)).is_some_and(|text| text.contains(word))
    };
    if mentions("spec", "podSets", <Vec<SliceTopologyConstraint>>::KEY)
        || mentions("metadata", "annotations", CONVERSION)
    {
        return None;
    }
    let mut carried = Carried::default();
    downgrade_fields(object, &mut carried)?;
    downgrade_placements(object, &mut carried)?;
    let metadata = object.get("metadata").filter(|metadata| matches!(metadata, Outline::Fields(..)))?;
    metadata.take(MANAGED_FIELDS);
    attach(carried, metadata)?;
    object.put("apiVersion", json!(v1beta1::API_VERSION).to_string());
    Some(())
}

fn downgrade_fields(object: &mut Outline<'_>, carried: &mut Carried) -> Option<()> {
    let mut lifted = Value::Null;
    for (section, key) in DIFFERING.iter().flat_map(|(section, keys)| keys.map(|key| (*section, key))) {
        if let Some(text) = object.get(section).and_then(|section| section.take(key)) {
            lifted[section][key] = serde_json::from_str(&text).ok()?;
        }
    }
    let Value::Object(_) = lifted else { return Some(()) };
    workload::downgrade(&mut lifted, carried).ok()?;
    for (section, _) in DIFFERING {
        for (key, value) in lifted[section].as_object().into_iter().flat_map(Map::iter) {
            object.get(section)?.put(key.clone(), value.to_string());
        }
    }
    Some(())
}

fn downgrade_placements(object: &mut Outline<'_>, carried: &mut Carried) -> Option<()> {
    let mut budget = topology::Budget::default();
    for assignment in object.items_at(&["status", "admission", "podSetAssignments"]) {
        let Some(placement) = assignment.get("topologyAssignment") else { continue };
        let slices: Vec<_> = serde_json::from_str(&placement.take("slices")?).ok()?;
        let (domains, packing) = topology::list(&slices, &mut budget).ok()?;
        placement.put("domains", serde_json::to_string(&domains).ok()?);
        if let Some(packing) = packing {
            carried.packing.insert(assignment.read("name")?, packing);
        }
    }
    Some(())
}

fn attach(carried: Carried, metadata: &mut Outline<'_>) -> Option<()> {
    if carried == Carried::default() {
        return Some(());
    }
    let annotations: Value = serde_json::from_str(metadata.text_of("annotations").unwrap_or("null")).ok()?;
    let mut object = json!({"metadata": {"annotations": annotations}});
    carried.attach_to(&mut object);
    let annotations = Some(&object["metadata"]["annotations"]).filter(|annotations| !annotations.is_null());
    annotations.into_iter().for_each(|annotations| metadata.put("annotations", annotations.to_string()));
    Some(())
}
