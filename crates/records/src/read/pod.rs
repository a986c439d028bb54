//! Pod templates, and the objects that shape or place pods.

use kuota_api::Quantity;
use kuota_engine::{FlavorSpec, NODE_NAME, NodeConstraints, Operator, Requirement, Selector, Taint, Toleration};
use kuota_lifecycle::record::{Bounds, Container, ContainerRole, Flavor, LimitRange, Pod, Requirements, Resources};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{entries, items, labels, name, optional_name, text};

pub(crate) fn pod(template: &Value) -> Result<Pod, String> {
    let spec = &template["spec"];
    let mut containers = Vec::new();
    for (list, is_init) in [("initContainers", true), ("containers", false)] {
        if !spec[list].is_null() && !spec[list].is_array() {
            return Err(format!("{list} is not a list"));
        }
        for container in items(&spec[list]) {
            let name = name(&container["name"]);
            let role = match is_init {
                true if container["restartPolicy"] == "Always" => ContainerRole::Sidecar,
                true => ContainerRole::Init,
                false => ContainerRole::Main,
            };
            let requirements =
                requirements(&container["resources"]).map_err(|problem| format!("container {name}: {problem}"))?;
            containers.push(Container { name, role, requirements });
        }
    }
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = items(&required["nodeSelectorTerms"]).iter();
    Ok(Pod {
        containers,
        pod_level: spec["resources"].is_object().then(|| requirements(&spec["resources"])).transpose()?,
        overhead: resources(&spec["overhead"])?,
        runtime_class: optional_name(&spec["runtimeClassName"]),
        claims: super::devices::claims(spec),
        constraints: NodeConstraints {
            node_selector: labels(&spec["nodeSelector"]),
            affinity: terms.map(node_selector_term).collect(),
            tolerations: tolerations(&spec["tolerations"]),
        },
    })
}

fn requirements(value: &Value) -> Result<Requirements, String> {
    Ok(Requirements { requests: resources(&value["requests"])?, limits: resources(&value["limits"])? })
}

pub(super) fn resources(value: &Value) -> Result<Resources, String> {
    if !value.is_null() && !value.is_object() {
        return Err("its resources are not a map of quantities".to_owned());
    }
    let nanos = |(resource, quantity)| match Quantity::deserialize(quantity) {
        Ok(quantity) => Ok((resource, quantity.nanos())),
        Err(_) if quantity == &Value::Null => Ok((resource, 0)),
        Err(error) => Err(format!("{resource}: {error}")),
    };
    entries(value).map(nanos).collect()
}

/// A node's name is the only field that can be matched.
fn node_selector_term(term: &Value) -> Selector {
    let on_name = items(&term["matchFields"]).iter().map(|it| Requirement { key: NODE_NAME.into(), ..requirement(it) });
    Selector(items(&term["matchExpressions"]).iter().map(requirement).chain(on_name).collect())
}

fn requirement(value: &Value) -> Requirement {
    let values = items(&value["values"]).iter().map(name).collect();
    Requirement { key: name(&value["key"]), operator: operator(text(&value["operator"])), values }
}

pub(super) fn operator(text: &str) -> Operator {
    match text {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        "Gt" => Operator::GreaterThan,
        "Lt" => Operator::LessThan,
        _ => Operator::Unknown,
    }
}

pub(super) fn tolerations(value: &Value) -> Vec<Toleration> {
    let toleration = |value: &Value| {
        let [key, operator, own, effect] = ["key", "operator", "value", "effect"].map(|field| name(&value[field]));
        Toleration { key, operator, value: own, effect, seconds: value["tolerationSeconds"].as_i64() }
    };
    items(value).iter().map(toleration).collect()
}

pub(super) fn taints(value: &Value) -> Vec<Taint> {
    let taint = |taint: &Value| {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| name(&taint[field]));
        Taint { key, value, effect }
    };
    items(value).iter().map(taint).collect()
}

pub(super) fn flavor(spec: &Value) -> Flavor {
    Flavor {
        spec: FlavorSpec {
            topology: optional_name(&spec["topologyName"]),
            node_labels: labels(&spec["nodeLabels"]),
            taints: taints(&spec["nodeTaints"]),
            tolerations: tolerations(&spec["tolerations"]),
        },
    }
}

pub(super) fn limit_range(spec: &Value) -> Result<LimitRange, String> {
    let bounds = |limit: &Value| {
        let defaults =
            Requirements { requests: resources(&limit["defaultRequest"])?, limits: resources(&limit["default"])? };
        Ok(Bounds { min: resources(&limit["min"])?, max: resources(&limit["max"])?, defaults })
    };
    let of_type = |wanted: &str| -> Result<Vec<Bounds>, String> {
        items(&spec["limits"]).iter().filter(|limit| limit["type"] == wanted).map(bounds).collect()
    };
    Ok(LimitRange { container: of_type("Container")?, pod: of_type("Pod")? })
}
