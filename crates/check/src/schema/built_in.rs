//! The schemas of Kubernetes' own kinds.

use std::cell::OnceCell;

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::core::v1::{LimitRange, Namespace, Node, Pod, PodTemplateSpec};
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::resource::v1::{DeviceClass, ResourceClaimTemplate, ResourceSlice};
use k8s_openapi::api::scheduling::v1::PriorityClass;
use serde_json::Value;

use super::probe::schema_of;

type Make = fn() -> Value;

/// Each is served as `v1` only.
const KINDS: [(&str, &str, Make); 13] = [
    ("batch", "Job", schema_of::<Job>),
    ("batch", "CronJob", schema_of::<CronJob>),
    ("apps", "Deployment", schema_of::<Deployment>),
    ("apps", "StatefulSet", schema_of::<StatefulSet>),
    ("", "Pod", schema_of::<Pod>),
    ("", "Namespace", schema_of::<Namespace>),
    ("", "Node", schema_of::<Node>),
    ("", "LimitRange", schema_of::<LimitRange>),
    ("node.k8s.io", "RuntimeClass", schema_of::<RuntimeClass>),
    ("resource.k8s.io", "DeviceClass", schema_of::<DeviceClass>),
    ("resource.k8s.io", "ResourceClaimTemplate", schema_of::<ResourceClaimTemplate>),
    ("resource.k8s.io", "ResourceSlice", schema_of::<ResourceSlice>),
    ("scheduling.k8s.io", "PriorityClass", schema_of::<PriorityClass>),
];

#[derive(Default)]
pub(crate) struct BuiltIn {
    kinds: [OnceCell<Value>; KINDS.len()],
    pod_template: OnceCell<Value>,
}

impl BuiltIn {
    pub fn kind(&self, group: &str, kind: &str) -> Option<&Value> {
        let (known, cell) = KINDS.iter().zip(&self.kinds).find(|(known, _)| (known.0, known.1) == (group, kind))?;
        Some(cell.get_or_init(known.2))
    }

    pub fn pod_template(&self) -> &Value {
        self.pod_template.get_or_init(schema_of::<PodTemplateSpec>)
    }

    pub fn job_template(&self) -> &Value {
        self.kind("batch", "CronJob").map_or(&Value::Null, |it| &it["properties"]["spec"]["properties"]["jobTemplate"])
    }

    pub fn metadata(&self) -> &Value {
        &self.pod_template()["properties"]["metadata"]
    }
}
