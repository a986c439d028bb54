//! Which fields of an object differ in meaning. Defaults are filled in, and quotas are found by name.

use std::collections::{BTreeMap, BTreeSet};

use kuota_api::{Quantity, v1beta2};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Field, FieldChange};

type Fields = BTreeMap<Field, String>;

/// `before` is `None` for a new object.
pub(super) fn differences(before: Option<&Value>, after: &Value) -> Vec<FieldChange> {
    let kind = text(&after["kind"]);
    let (old, new) = (fields(kind, before.unwrap_or(&Value::Null)), fields(kind, after));
    let all: BTreeSet<&Field> = old.keys().chain(new.keys()).collect();
    let change = |field: &Field| {
        let (before, after) = (old.get(field).cloned(), new.get(field).cloned());
        let holds_amounts = !field.flavor.is_empty()
            || matches!(kind, "LimitRange" | "RuntimeClass")
            || field.path.starts_with("status.allocatable");
        let amount = |text: &Option<String>| text.as_ref()?.parse::<Quantity>().ok().filter(|_| holds_amounts);
        let is_same = before == after || amount(&before).is_some_and(|before| Some(before) == amount(&after));
        (!is_same).then(|| FieldChange { field: field.clone(), before, after })
    };
    all.into_iter().filter_map(change).collect()
}

fn fields(kind: &str, object: &Value) -> Fields {
    let mut fields = Fields::new();
    let mut spec = match kind {
        "ClusterQueue" => with_defaults::<v1beta2::ClusterQueueSpec>(&object["spec"]),
        "Cohort" => with_defaults::<v1beta2::CohortSpec>(&object["spec"]),
        "LocalQueue" => with_defaults::<v1beta2::LocalQueueSpec>(&object["spec"]),
        "ProvisioningRequestConfig" => with_defaults::<v1beta2::ProvisioningRequestConfigSpec>(&object["spec"]),
        "Namespace" => Value::Null,
        "Node" => json!({"taints": object["spec"]["taints"], "unschedulable": object["spec"]["unschedulable"]}),
        _ => object["spec"].clone(),
    };
    if let Some(Value::Array(groups)) = spec.as_object_mut().and_then(|spec| spec.remove("resourceGroups")) {
        groups.iter().enumerate().for_each(|(index, group)| add_quotas(&mut fields, index, group));
    }
    for (key, value) in entries(&spec) {
        add(&mut fields, &format!("spec.{key}"), value);
    }
    for key in ["value", "globalDefault", "overhead"] {
        add(&mut fields, key, object.get(key).filter(|value| **value != false).unwrap_or(&Value::Null));
    }
    let timeout = &object["metadata"]["annotations"][kuota_records::ANSWER_TIMEOUT];
    add(&mut fields, &format!("metadata.annotations[{}]", kuota_records::ANSWER_TIMEOUT), timeout);
    if kind == "Node" {
        add(&mut fields, "status.allocatable", &object["status"]["allocatable"]);
        let ready = items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == "Ready");
        add(&mut fields, "status.conditions[Ready]", ready.map_or(&Value::Null, |ready| &ready["status"]));
    }
    // No other kind's labels bear on admission.
    let labels = entries(&object["metadata"]["labels"]).filter(|_| matches!(kind, "Namespace" | "Node"));
    for (key, value) in labels.filter(|(key, _)| *key != "kubernetes.io/metadata.name") {
        add(&mut fields, &format!("metadata.labels[{key}]"), value);
    }
    fields
}

fn with_defaults<T: Default + DeserializeOwned + Serialize>(spec: &Value) -> Value {
    serde_json::to_value(T::deserialize(spec).unwrap_or_default()).unwrap_or_default()
}

fn add_quotas(fields: &mut Fields, index: usize, group: &Value) {
    let flavors = items(&group["flavors"]);
    let order: Value = flavors.iter().map(|flavor| flavor["name"].clone()).collect();
    add(fields, &format!("spec.resourceGroups[{index}].flavors"), &order);
    add(fields, &format!("spec.resourceGroups[{index}].coveredResources"), &group["coveredResources"]);
    for flavor in flavors {
        for quota in items(&flavor["resources"]) {
            for (path, amount) in entries(quota).filter(|(key, _)| *key != "name") {
                let [flavor, resource] = [flavor, quota].map(|it| text(&it["name"]).to_owned());
                fields.insert(Field { flavor, resource, path: path.clone() }, text(amount).to_owned());
            }
        }
    }
}

fn add(fields: &mut Fields, path: &str, value: &Value) {
    let leaf = match value {
        Value::Null => return,
        Value::Object(map) if !map.is_empty() => {
            return map.iter().for_each(|(key, value)| add(fields, &format!("{path}.{key}"), value));
        }
        Value::Array(items) if items.is_empty() => return,
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(text).collect::<Vec<_>>().join(", ")
        }
        Value::Array(items) => {
            return items.iter().enumerate().for_each(|(index, item)| add(fields, &format!("{path}[{index}]"), item));
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    fields.insert(Field { flavor: String::new(), resource: String::new(), path: path.to_owned() }, leaf);
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
