//! The kinds of `resource.k8s.io`, and a pod's claims. Manifests come here too, so defaults are filled in.

use kuota_engine::{Name, Shared};
use kuota_lifecycle::record::{
    Attribute, ClaimTemplate, Device, DeviceClaim, DeviceClass, DeviceRequest, DeviceSlice, DeviceWish,
    PublishedDevice, Resources,
};
use serde_json::Value;

use super::pod::resources;
use crate::json::{entries, items, name, optional_name, text, timestamp};

pub(super) fn claims(pod_spec: &Value) -> Box<[DeviceClaim]> {
    let claim = |claim: &Value| {
        let existing = optional_name(&claim["resourceClaimName"]).map(DeviceClaim::Existing);
        existing.or_else(|| optional_name(&claim["resourceClaimTemplateName"]).map(DeviceClaim::Template))
    };
    items(&pod_spec["resourceClaims"]).iter().filter_map(claim).collect()
}

pub(super) fn template(object: &Value) -> ClaimTemplate {
    let request = |request: &Value| {
        let exactly = &request["exactly"];
        let wish = match text(&exactly["allocationMode"]) {
            _ if !exactly.is_object() || !items(&request["firstAvailable"]).is_empty() => DeviceWish::FirstAvailable,
            _ if exactly["adminAccess"] == true => DeviceWish::AdminAccess,
            "" | "ExactCount" => DeviceWish::Exactly(exactly["count"].as_u64().unwrap_or(1).max(1)),
            _ => DeviceWish::Uncounted,
        };
        let class = name(&exactly["deviceClassName"]);
        DeviceRequest { name: name(&request["name"]), class, wish, selectors: selectors(exactly) }
    };
    Shared::new(items(&object["spec"]["spec"]["devices"]["requests"]).iter().map(request).collect())
}

pub(super) fn class(object: &Value) -> DeviceClass {
    DeviceClass {
        created_at: timestamp(&object["metadata"]["creationTimestamp"]).unwrap_or_default(),
        extended_resource: optional_name(&object["spec"]["extendedResourceName"]),
        selectors: selectors(&object["spec"]),
    }
}

pub(super) fn slice(spec: &Value) -> Result<DeviceSlice, String> {
    Ok(DeviceSlice {
        driver: name(&spec["driver"]),
        pool: name(&spec["pool"]["name"]),
        generation: spec["pool"]["generation"].as_i64().unwrap_or(0),
        pool_size: spec["pool"]["resourceSliceCount"].as_i64().unwrap_or(1),
        devices: items(&spec["devices"]).iter().map(device).collect::<Result<_, _>>()?,
    })
}

fn device(device: &Value) -> Result<PublishedDevice, String> {
    let attribute = |value: &Value| {
        (value["int"].as_i64().map(Attribute::Integer))
            .or_else(|| value["bool"].as_bool().map(Attribute::Boolean))
            .or_else(|| value["string"].as_str().map(|text| Attribute::Text(text.into())))
            .or_else(|| value["version"].as_str().map(|text| Attribute::Version(text.into())))
    };
    let written = |amount: &Value| amount.as_str().map_or_else(|| amount.to_string().into(), Name::from);
    let traits = Device {
        attributes: entries(&device["attributes"]).filter_map(|(name, it)| Some((name, attribute(it)?))).collect(),
        capacity: entries(&device["capacity"]).map(|(name, it)| (name, written(&it["value"]))).collect(),
    };
    let (name, mut consumption) = (name(&device["name"]), Resources::new());
    for set in items(&device["consumesCounters"]) {
        let amounts = entries(&set["counters"]).map(|(counter, it)| (counter.to_string(), it["value"].clone()));
        for (counter, nanos) in resources(&amounts.collect()).map_err(|problem| format!("device {name}: {problem}"))? {
            consumption.entry(counter).and_modify(|most| *most = nanos.max(*most)).or_insert(nanos);
        }
    }
    Ok(PublishedDevice { name, traits, consumption })
}

fn selectors(holder: &Value) -> Vec<Name> {
    items(&holder["selectors"]).iter().filter_map(|selector| optional_name(&selector["cel"]["expression"])).collect()
}
