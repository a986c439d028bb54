//! What admission adds to a pod template, and taking it out again.

use std::collections::BTreeMap;

use kuota_api::keys::{GROUP, annotation};
use serde_json::{Value, json};

use crate::PodSetSource;
use crate::json::{self, items, text};

const LABELS: &[&str] = &["metadata", "labels"];
const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
const NODE_SELECTOR: &[&str] = &["spec", "nodeSelector"];
const TOLERATIONS: &[&str] = &["spec", "tolerations"];
const GATES: &[&str] = &["spec", "schedulingGates"];

/// How one pod set is to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// The admitted number of pods.
    pub count: i32,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub node_selector: BTreeMap<String, String>,
    /// Kubernetes Tolerations.
    pub tolerations: Vec<Value>,
    /// The names of scheduling gates.
    pub gates: Vec<String>,
}

/// Two different values for one key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}[{key}] is {existing:?}, but admission needs {wanted:?}")]
pub struct Conflict {
    pub field: &'static str,
    pub key: String,
    pub existing: String,
    pub wanted: String,
}

impl Placement {
    /// Adds everything but the count of `other`, such as an admission check's update to what the flavors need.
    pub fn merge(mut self, other: Placement) -> Result<Self, Conflict> {
        for (field, own, added) in [
            ("labels", &mut self.labels, other.labels),
            ("annotations", &mut self.annotations, other.annotations),
            ("nodeSelector", &mut self.node_selector, other.node_selector),
        ] {
            for (key, value) in added {
                agree(field, &key, own.get(&key).map(String::as_str), &value)?;
                own.insert(key, value);
            }
        }
        self.tolerations.extend(other.tolerations);
        self.gates.extend(other.gates);
        Ok(self)
    }

    /// Adds it to a pod template, unless that has another value for one of its keys.
    pub fn apply(&self, template: &mut Value) -> Result<(), Conflict> {
        self.check(template).map(|()| self.add_to(template))
    }

    /// Finds a key that the template has with another value.
    pub(crate) fn check(&self, template: &Value) -> Result<(), Conflict> {
        // A slice that Kueue made of a running job still names the slice that the job started under.
        let is_of_slice = self.annotations.contains_key(annotation::WORKLOAD_SLICE_NAME);
        let is_renewed =
            |key: &str| is_of_slice && [annotation::WORKLOAD, annotation::WORKLOAD_SLICE_NAME].contains(&key);
        self.entries()
            .filter(|(_, key, _)| !is_renewed(key))
            .try_for_each(|(path, key, value)| agree(path[1], key, json::at(template, path)[key].as_str(), value))
    }

    /// Overwrites what [`Self::check`] would find.
    pub(crate) fn add_to(&self, template: &mut Value) {
        for (path, key, value) in self.entries() {
            json::set(template, &[path[0], path[1], key], value.as_str());
        }
        append_missing(template, TOLERATIONS, self.tolerations.iter().cloned(), |a, b| tolerated(a) == tolerated(b));
        append_missing(template, GATES, self.gates.iter().map(|name| json!({"name": name})), Value::eq);
    }

    fn entries(&self) -> impl Iterator<Item = (&'static [&'static str], &String, &String)> {
        [(LABELS, &self.labels), (ANNOTATIONS, &self.annotations), (NODE_SELECTOR, &self.node_selector)]
            .into_iter()
            .flat_map(|(path, added)| added.iter().map(move |(key, value)| (path, key, value)))
    }
}

/// An object's labels and annotations that are Kueue's, and these fields of its spec.
pub(crate) fn outline(object: &Value, spec_fields: &[&str]) -> Value {
    let mut outline = Value::default();
    outline["spec"] = json::pick(&object["spec"], spec_fields);
    for path in [LABELS, ANNOTATIONS] {
        for (key, value) in json::entries(json::at(object, path)).filter(|(key, _)| key.starts_with(GROUP)) {
            json::set(&mut outline, &[path[0], path[1], key], value.clone());
        }
    }
    outline
}

pub(crate) fn template_outline(template: &Value) -> Value {
    outline(template, &[NODE_SELECTOR[1], TOLERATIONS[1], GATES[1]])
}

pub(crate) fn add_to_templates(job: &mut Value, sources: &[PodSetSource], placements: &[Placement]) {
    for (source, placement) in sources.iter().zip(placements) {
        if let Some(template) = job.pointer_mut(&source.template) {
            placement.add_to(template);
        }
    }
}

/// `controller_labels` are maintained by the kind's own controller or the API server, and are left alone.
pub(crate) fn restore_templates(
    job: &mut Value,
    sources: &[PodSetSource],
    pod_sets: &[Value],
    controller_labels: &[&str],
) {
    for source in sources {
        let original = pod_sets.iter().find(|pod_set| pod_set["name"] == source.name);
        if let Some((template, original)) = job.pointer_mut(&source.template).zip(original) {
            restore(template, &original["template"], controller_labels);
        }
    }
}

/// Puts back the fields that a [`Placement`] can touch, from the template that the Workload holds.
fn restore(template: &mut Value, original: &Value, controller_labels: &[&str]) {
    let had_metadata = template["metadata"] != json!({});
    let mut labels = json::at(original, LABELS).clone();
    for key in controller_labels {
        if let Some(value) = json::label(template, key) {
            json::set(&mut labels, &[key], value);
        }
    }
    json::replace(template, LABELS, labels);
    for path in [ANNOTATIONS, NODE_SELECTOR, TOLERATIONS, GATES] {
        json::replace(template, path, json::at(original, path).clone());
    }
    if had_metadata && template["metadata"] == json!({}) {
        json::remove(template, &["metadata"]);
    }
}

fn agree(field: &'static str, key: &str, existing: Option<&str>, wanted: &str) -> Result<(), Conflict> {
    match existing {
        Some(existing) if existing != wanted => {
            Err(Conflict { field, key: key.to_owned(), existing: existing.to_owned(), wanted: wanted.to_owned() })
        }
        _ => Ok(()),
    }
}

fn append_missing(
    template: &mut Value,
    path: &[&str],
    added: impl Iterator<Item = Value>,
    same: fn(&Value, &Value) -> bool,
) {
    let mut list = items(json::at(template, path)).to_vec();
    for item in added {
        if !list.iter().any(|existing| same(existing, &item)) {
            list.push(item);
        }
    }
    json::replace(template, path, Value::Array(list));
}

/// What identifies a toleration. `tolerationSeconds` does not.
fn tolerated(toleration: &Value) -> [&str; 4] {
    let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|field| text(&toleration[field]));
    [key, if operator.is_empty() { "Equal" } else { operator }, value, effect]
}
