//! What the API server and the webhooks would say to a new object.

pub(crate) mod jobs;
pub(crate) mod kinds;
mod metadata;
mod pods;
pub(crate) mod queueing;

use kuota_api::validation::Path;
use serde_json::Value;

use crate::fault::Faults;
use crate::schema::{Level, Nulls, Schemas};

/// Decodes `value` as one of Kubernetes' own types.
fn decode(value: &mut Value, schema: &Value, path: &Path, schemas: &Schemas, faults: &mut Faults) {
    Level::new(schema, Nulls::Zero).settle(value, path, faults);
    schemas.values.check(value, schema, path, faults);
}

/// Does the same for such a type inside a custom resource.
fn decode_embedded(value: &mut Value, schema: &Value, path: &Path, schemas: &Schemas, faults: &mut Faults) {
    Level::new(schema, Nulls::Dropped).settle(value, path, faults);
    schemas.values.check(value, schema, path, faults);
}

pub(crate) fn is_namespaced_setting(object: &Value) -> bool {
    object["kind"] == "LimitRange" || object["kind"] == "ResourceClaimTemplate"
}

/// Checks a kind of Kubernetes' own that queueing refers to.
pub(crate) fn check_setting(object: &mut Value, schema: &Value, schemas: &Schemas, faults: &mut Faults) {
    decode(object, schema, &Path::default(), schemas, faults);
    metadata::check(object, is_namespaced_setting(object), faults);
}
