//! The kinds of dynamic resource allocation, which are read only where the Configuration gives them a bearing.

use kuota_api::config::TransformationStrategy;
use kuota_api::validation::FieldError;
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::{ConditionType, Kind, Record, Stored, Version, Workload};
use serde_json::Value;

use crate::Snapshot;

pub(crate) const API_VERSION: &str = "resource.k8s.io/v1";

pub(crate) fn has_claims(workload: &Stored<Workload>) -> bool {
    !workload.status.is(ConditionType::Finished) && workload.pod_sets.iter().any(|set| !set.pod.claims.is_empty())
}

impl Snapshot {
    pub(crate) fn maps_devices(&self) -> bool {
        !self.config.resources.device_class_mappings.is_empty()
    }

    /// Without mappings, a class matters only by bringing back an extended resource that would not be charged.
    pub(crate) fn device_kinds(&self) -> &'static [Kind] {
        let resources = &self.config.resources;
        let replaces = resources.transformations.iter().any(|rule| rule.strategy == TransformationStrategy::Replace);
        match self.maps_devices() {
            true => &Kind::OF_DEVICES,
            false if replaces || !resources.exclude_resource_prefixes.is_empty() => &[Kind::DeviceClass],
            false => &[],
        }
    }

    /// Classes that cannot be read are taken not to exist, or every job with an extended resource would seem held.
    pub(crate) fn end_device_lists(&self, lifecycle: &mut Lifecycle) {
        for kind in Kind::OF_DEVICES {
            if kind != Kind::DeviceClass && self.missed.contains(&kind) {
                lifecycle.hindered(kind, "you may not, or the cluster does not serve them");
            } else {
                lifecycle.end_list(kind, Version::default());
            }
        }
    }

    pub(crate) fn refuse_edit_of_template(&self, old: &Value, new: &Value) -> Option<FieldError> {
        let requests = |object| self.catalog.record(Kind::ClaimTemplate, object).ok().map(|Record { body, .. }| body);
        (requests(old) != requests(new))
            .then(|| FieldError::forbidden("spec", "cannot be changed; delete the template first, or use a new name"))
    }
}

pub(crate) fn apply_defaults(template: &mut Value) {
    let requests = template.pointer_mut("/spec/spec/devices/requests").and_then(Value::as_array_mut);
    for exactly in requests.into_iter().flatten().filter_map(|request| request.get_mut("exactly")?.as_object_mut()) {
        if *exactly.entry("allocationMode").or_insert("ExactCount".into()) == "ExactCount" {
            exactly.entry("count").or_insert(1.into());
        }
    }
}
