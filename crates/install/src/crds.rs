//! The CRDs, embedded as text so that they cost no heap until one is needed.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Endpoint;

/// One [`Crd`] on each line. `cargo xtask generate` writes it from the types in `kuota-api`.
const GENERATED: &str = include_str!("crds.jsonl");

#[derive(Deserialize)]
pub(crate) struct Crd {
    pub name: &'static str,
    needs_conversion: bool,
    #[serde(borrow)]
    pub spec: &'static RawValue,
}

impl Crd {
    pub fn all() -> impl Iterator<Item = Self> {
        GENERATED.lines().map(|line| serde_json::from_str(line).expect("the generated CRDs are JSON"))
    }

    /// The names of those that have a conversion webhook.
    pub fn converted() -> Vec<&'static str> {
        Self::all().filter(|crd| crd.needs_conversion).map(|crd| crd.name).collect()
    }

    /// That of `kueue.openshift.io`, which is not part of Kueue's API.
    pub fn kueue_resource() -> Self {
        serde_json::from_str(include_str!("kueue_resource_crd.json")).expect("the generated CRDs are JSON")
    }

    pub fn queue_policy() -> Self {
        serde_json::from_str(include_str!("queue_policy_crd.json")).expect("the generated CRDs are JSON")
    }

    /// For one that has no conversion webhook.
    pub fn object(&self) -> Value {
        let spec: Value = serde_json::from_str(self.spec.get()).expect("the generated CRDs are JSON");
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": self.name}, "spec": spec})
    }

    pub fn conversion(&self, endpoint: &Endpoint) -> Value {
        if self.needs_conversion { endpoint.conversion() } else { json!({"strategy": "None"}) }
    }

    /// The whole spec as JSON text, made without parsing the schemas.
    pub fn spec_for(&self, endpoint: &Endpoint) -> String {
        format!(r#"{{"conversion":{},{}"#, self.conversion(endpoint), &self.spec.get()[1..])
    }

    pub fn object_for(&self, endpoint: &Endpoint, annotations: &Value) -> String {
        let metadata = json!({"name": self.name, "annotations": annotations});
        let spec = self.spec_for(endpoint);
        format!(
            r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{metadata},"spec":{spec}}}"#
        )
    }
}

/// Each CRD with its conversion settings, parsed only as the iterator reaches it.
pub fn crds(endpoint: &Endpoint) -> impl Iterator<Item = Value> {
    Crd::all()
        .map(|crd| serde_json::from_str(&crd.object_for(endpoint, &json!({}))).expect("the generated CRDs are JSON"))
}
