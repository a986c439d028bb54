//! The CustomResourceDefinitions, generated from the wire types.

mod kueue_resource;
mod parts;
mod queue_policy;
mod rules;
mod schema;

use k8s_openapi::{ListableResource, Resource};
use serde_json::{Value, json};

pub use kueue_resource::kueue_resource_definition;
pub use queue_policy::queue_policy_definition;
pub(crate) use schema::{Describe, Schema};

use crate::{conversion, keys, v1beta1, v1beta2};

/// The definitions of all 11 kinds, each serving `v1beta1` and `v1beta2` and storing `v1beta2`.
///
/// They have no `spec.conversion`, since that names a server: add it wherever [`needs_conversion_webhook`] says so.
pub fn definitions() -> Vec<Value> {
    macro_rules! define {
        ($kind:ident, $scope:literal, $short_names:expr) => {
            definition::<v1beta1::$kind, v1beta2::$kind>($scope, &$short_names)
        };
    }
    vec![
        define!(AdmissionCheck, "Cluster", ["ac"]),
        define!(ClusterQueue, "Cluster", ["cq"]),
        define!(Cohort, "Cluster", ["co"]),
        define!(LocalQueue, "Namespaced", ["queue", "queues", "lq"]),
        define!(MultiKueueCluster, "Cluster", ["mkc"]),
        define!(MultiKueueConfig, "Cluster", ["mkconf"]),
        define!(ProvisioningRequestConfig, "Cluster", ["prc"]),
        define!(ResourceFlavor, "Cluster", ["flavor", "flavors", "rf"]),
        define!(Topology, "Cluster", ["topo"]),
        define!(WorkloadPriorityClass, "Cluster", ["wpc"]),
        define!(Workload, "Namespaced", ["kwl", "kueueworkload", "kueueworkloads"]),
    ]
}

/// Whether one of the [`definitions`] needs a webhook that calls [`conversion::convert`].
pub fn needs_conversion_webhook(definition: &Value) -> bool {
    definition["spec"]["names"]["kind"].as_str().is_some_and(conversion::versions_differ)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Version {
    V1beta1,
    V1beta2,
}

fn definition<Old, New>(scope: &str, short_names: &[&str]) -> Value
where
    Old: Resource + Describe,
    New: ListableResource + Describe,
{
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{}", New::URL_PATH_SEGMENT, keys::GROUP) },
        "spec": {
            "group": keys::GROUP,
            "scope": scope,
            "names": {
                "kind": New::KIND,
                "listKind": New::LIST_KIND,
                "singular": New::KIND.to_lowercase(),
                "plural": New::URL_PATH_SEGMENT,
                "shortNames": short_names,
            },
            "versions": [served_version::<Old>(Version::V1beta1), served_version::<New>(Version::V1beta2)],
        },
    })
}

fn served_version<Kind: Resource + Describe>(version: Version) -> Value {
    let schema = Kind::schema(version)
        .property("api_version", String::schema(version).description("The API group and version of the object."))
        .property("kind", String::schema(version).description("The kind of the object."))
        // The API server refuses a description here.
        .property("metadata", Schema::of_type("object"))
        .into_json();
    let mut served = json!({ "name": Kind::VERSION, "served": true, "storage": version == Version::V1beta2 });
    if schema["properties"].get("status").is_some() {
        served["subresources"] = json!({ "status": {} });
    }
    served["schema"]["openAPIV3Schema"] = schema;
    let columns = columns(Kind::KIND, version);
    if !columns.is_empty() {
        served["additionalPrinterColumns"] = columns.into();
    }
    match version {
        Version::V1beta1 => {
            served["deprecated"] = true.into();
            served["deprecationWarning"] =
                format!("{} {} is deprecated: use {}", Kind::API_VERSION, Kind::KIND, v1beta2::API_VERSION).into();
        }
        Version::V1beta2 if Kind::KIND == "Workload" => {
            served["selectableFields"] = json!([{ "jsonPath": ".status.admission.clusterQueue" }]);
        }
        Version::V1beta2 => {}
    }
    served
}

fn columns(kind: &str, version: Version) -> Vec<Value> {
    let column = |name: &str, type_: &str, path: &str| json!({ "name": name, "type": type_, "jsonPath": path });
    let condition =
        |name: &str, type_: &str| column(name, "string", &format!(".status.conditions[?(@.type=='{type_}')].status"));
    let wide = |mut column: Value| {
        column["priority"] = 1.into();
        column
    };
    let age = column("Age", "date", ".metadata.creationTimestamp");
    let pending = column("Pending Workloads", "integer", ".status.pendingWorkloads");
    let admitted = column("Admitted Workloads", "integer", ".status.admittedWorkloads");
    match kind {
        "ClusterQueue" => vec![
            column("Cohort", "string", if version == Version::V1beta1 { ".spec.cohort" } else { ".spec.cohortName" }),
            wide(column("Strategy", "string", ".spec.queueingStrategy")),
            pending,
            wide(admitted),
        ],
        "LocalQueue" => vec![column("ClusterQueue", "string", ".spec.clusterQueue"), pending, admitted],
        "MultiKueueCluster" => vec![condition("Connected", "Active"), age],
        "WorkloadPriorityClass" => vec![column("Value", "integer", ".value")],
        "Workload" => vec![
            column("Queue", "string", ".spec.queueName"),
            column("Reserved in", "string", ".status.admission.clusterQueue"),
            condition("Admitted", "Admitted"),
            condition("Finished", "Finished"),
            age,
        ],
        _ => Vec::new(),
    }
}
