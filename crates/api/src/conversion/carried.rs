//! The annotation that holds, on the `v1beta1` form of an object, what only `v1beta2` has fields for.
//!
//! Anyone who can write the object can write the annotation, and what comes out of it is stored without passing the
//! `v1beta2` schema. So each value is decoded, checked against that schema's limits, and ignored if it fails.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::topology::Packing;
use crate::json::{put, take};
use crate::keys::annotation::CONVERSION;
use crate::v1beta2::{
    ConcurrentAdmissionMigrationMode, ConcurrentAdmissionPolicy, PreemptionGate, PreemptionGatePosition,
    PreemptionGateState, QuotaManagement, SliceTopologyConstraint,
};
use crate::validation::{MAX_ANNOTATION_BYTES, names};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Carried {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent_admission_policy: Option<ConcurrentAdmissionPolicy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota_management: Option<QuotaManagement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption_gates: Option<Vec<PreemptionGate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption_gate_states: Option<Vec<PreemptionGateState>>,
    /// By the name of the pod set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub slice_constraints: BTreeMap<String, SliceConstraints>,
    /// By the name of the pod set.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub packing: BTreeMap<String, Packing>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SliceConstraints {
    pub layers: Vec<SliceTopologyConstraint>,
    /// The slice fields that `v1beta1` does have. A client that changes them means to replace the layers.
    pub beside: Value,
}

impl Carried {
    /// Removes the annotation from an object and reads it.
    pub fn take_from(object: &mut Value) -> Self {
        let Some(metadata) = object.get_mut("metadata") else { return Self::default() };
        let Some(text) = metadata.get_mut("annotations").and_then(|annotations| take(annotations, CONVERSION)) else {
            return Self::default();
        };
        if metadata["annotations"] == json!({}) {
            take(metadata, "annotations");
        }
        text.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Adds the annotation, if there is anything to carry.
    ///
    /// The API server fails a conversion that takes the annotations over their size limit, and with it a whole list.
    /// So the packing, which changes no meaning, gives way first, and then the rest.
    pub fn attach_to(mut self, object: &mut Value) {
        let others = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let used: usize = others.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
        let fits = |text: &str| used + CONVERSION.len() + text.len() <= MAX_ANNOTATION_BYTES;
        let mut text = json!(self).to_string();
        if !fits(&text) {
            self.packing.clear();
            text = json!(self).to_string();
        }
        if text != "{}" && fits(&text) {
            let mut metadata = take(object, "metadata").unwrap_or_else(|| json!({}));
            let mut annotations = take(&mut metadata, "annotations").unwrap_or_else(|| json!({}));
            put(&mut annotations, CONVERSION, text);
            put(&mut metadata, "annotations", annotations);
            put(object, "metadata", metadata);
        }
    }
}

/// The value of a field that only `v1beta2` has.
pub(super) trait NewField: Serialize + DeserializeOwned {
    const KEY: &str;

    /// Whether the `v1beta2` schema accepts it.
    fn is_valid(&self) -> bool;
}

pub(super) fn remove<T: NewField>(parent: &mut Value) -> Option<T> {
    serde_json::from_value(take(parent, T::KEY)?).ok()
}

pub(super) fn restore<T: NewField>(parent: &mut Value, value: Option<T>) {
    if let Some(value) = value.filter(T::is_valid) {
        put(parent, T::KEY, json!(value));
    }
}

impl NewField for ConcurrentAdmissionPolicy {
    const KEY: &str = "concurrentAdmissionPolicy";

    fn is_valid(&self) -> bool {
        let constraints = self.migration.constraints.as_ref();
        let flavor = constraints.and_then(|constraints| constraints.last_acceptable_flavor_name.as_deref());
        !matches!(self.migration.mode, ConcurrentAdmissionMigrationMode::Other(_))
            && flavor.is_none_or(|name| names::dns_subdomain(name).is_ok())
    }
}

impl NewField for QuotaManagement {
    const KEY: &str = "quotaManagement";

    fn is_valid(&self) -> bool {
        !matches!(self, Self::Other(_))
    }
}

impl NewField for Vec<PreemptionGate> {
    const KEY: &str = "preemptionGates";

    fn is_valid(&self) -> bool {
        are_gate_names(self.iter().map(|gate| gate.name.as_str()))
    }
}

impl NewField for Vec<PreemptionGateState> {
    const KEY: &str = "preemptionGates";

    fn is_valid(&self) -> bool {
        are_gate_names(self.iter().map(|gate| gate.name.as_str()))
            && !self.iter().any(|gate| matches!(gate.position, PreemptionGatePosition::Other(_)))
    }
}

impl NewField for Vec<SliceTopologyConstraint> {
    const KEY: &str = "podsetSliceRequiredTopologyConstraints";

    fn is_valid(&self) -> bool {
        self.len() <= 3 && self.iter().all(|layer| is_short_name(&layer.topology) && layer.size >= 1)
    }
}

fn are_gate_names<'a>(mut names: impl ExactSizeIterator<Item = &'a str>) -> bool {
    let mut seen = BTreeSet::new();
    names.len() <= 8 && names.all(|name| is_short_name(name) && seen.insert(name))
}

fn is_short_name(name: &str) -> bool {
    (1..=63).contains(&name.chars().count())
}
