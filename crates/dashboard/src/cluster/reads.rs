//! What no watch follows, read when a page asks for it.

use kuota_api::keys;
use kuota_engine::{Labels, Name};
use kuota_explain::answer::{API_VERSION, Explanation};
use kuota_jobs::{PodSelector, pod_selector};
use kuota_lifecycle::record::{Holder, Meta, Ownership, Stored, Workload};
use kuota_terminal::{Api, ApiError, Page, Route};
use serde_json::Value;

use super::Key;

/// Of pods, events or nodes.
pub const MOST_SHOWN: usize = 200;
/// Where no selector narrows a list of pods, this many pages are searched.
const MOST_PAGES: usize = 10;
const LONGEST_LINE: usize = 100_000;

#[derive(Default)]
pub struct Found {
    pub items: Vec<Value>,
    /// There may be more.
    pub is_cut_short: bool,
}

pub async fn workload(api: &Api, namespace: &str, name: &str) -> Result<Value, ApiError> {
    let mut object: Value = api.get(&Route::kueue("workloads").within(namespace).named(name)).await?;
    object.get_mut("metadata").and_then(Value::as_object_mut).and_then(|it| it.remove("managedFields"));
    Ok(object)
}

/// The controller's own.
pub async fn explanation(api: &Api, namespace: &str, workload: &str) -> Result<Explanation, ApiError> {
    api.get(&Route::new(API_VERSION, "explanations").within(namespace).named(&format!("workload.{workload}"))).await
}

/// Those of a LocalQueue's workloads in its ClusterQueue, from 0.
pub async fn places(api: &Api, namespace: &Name, queue: &str) -> Result<Vec<(Key, usize)>, ApiError> {
    let route = Route::new("visibility.kueue.x-k8s.io/v1beta2", "localqueues").within(namespace.as_str()).named(queue);
    let page: Page<Value> = api.get(&route.named("pendingworkloads").with("limit", LONGEST_LINE)).await?;
    let place = |item: &Value| {
        let name = item["metadata"]["name"].as_str()?;
        Some(((namespace.clone(), name.into()), item["positionInClusterQueue"].as_u64()?.try_into().ok()?))
    };
    Ok(page.into_parts().0.iter().filter_map(place).collect())
}

pub async fn pods(api: &Api, workload: &Stored<Workload>) -> Result<Found, ApiError> {
    let route = Route::new("v1", "pods").within(workload.meta.namespace.as_str());
    let Ownership::Foreign { api_version, kind, name, .. } = &workload.ownership else { return Ok(Found::default()) };
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let is_own = |pod: &Value| {
        let metadata = &pod["metadata"];
        let mut owners = workload.controller().into_iter().chain(workload.group_owners.iter().flatten().copied());
        metadata["annotations"][keys::annotation::WORKLOAD] == workload.meta.name.as_str()
            || owners.any(|uid| metadata["uid"] == uid.to_string())
    };
    // An owner's name is whatever the Workload's author typed, and must not add terms to a selector.
    let is_name = kuota_api::validation::names::dns_subdomain(name).is_ok();
    match pod_selector(group, kind, name, &Value::Null) {
        PodSelector::Labels(labels) if is_name => find(api, route.with("labelSelector", labels), |_| true).await,
        _ if is_name && *kind == "Pod" && workload.group_owners.is_none() => {
            find(api, route.with("fieldSelector", format!("metadata.name={name}")), is_own).await
        }
        _ => find(api, route, is_own).await,
    }
}

/// Those of the Workload and of its job.
pub async fn events(api: &Api, workload: &Stored<Workload>) -> Result<Found, ApiError> {
    let (route, mut all) = (Route::new("v1", "events").within(workload.meta.namespace.as_str()), Found::default());
    for uid in [workload.meta.uid].into_iter().chain(workload.controller()) {
        let found =
            find(api, route.clone().with("fieldSelector", format!("involvedObject.uid={uid}")), |_| true).await?;
        all.items.extend(found.items);
        all.is_cut_short |= found.is_cut_short;
    }
    Ok(all)
}

pub async fn requests(api: &Api, workload: &Meta) -> Result<Found, ApiError> {
    let route = Route::new("autoscaling.x-k8s.io/v1", "provisioningrequests").within(workload.namespace.as_str());
    let holder = Holder::Workload(workload.uid);
    find(api, route, |request| kuota_records::provisioning_request(request).origin.holder == holder).await
}

pub async fn nodes(api: &Api, labels: &Labels) -> Result<Found, ApiError> {
    let terms: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    find(api, Route::new("v1", "nodes").with("labelSelector", terms.join(",")), |_| true).await
}

async fn find(api: &Api, route: Route, is_wanted: impl Fn(&Value) -> bool) -> Result<Found, ApiError> {
    let (mut route, mut items) = (route.with("limit", MOST_SHOWN), Vec::new());
    for _ in 0..MOST_PAGES {
        let (page, next) = api.get::<Page<Value>>(&route).await?.into_parts();
        items.extend(page.into_iter().filter(&is_wanted).map(slim));
        match next {
            None if items.len() <= MOST_SHOWN => return Ok(Found { items, is_cut_short: false }),
            Some(next) if items.len() < MOST_SHOWN => route = route.with("continue", next),
            _ => break,
        }
    }
    items.truncate(MOST_SHOWN);
    Ok(Found { items, is_cut_short: true })
}

/// Without what is large or private, and is never shown.
fn slim(mut object: Value) -> Value {
    let unused = [("metadata", "managedFields"), ("metadata", "annotations"), ("status", "images")];
    for (part, field) in unused.into_iter().chain([("spec", "containers"), ("spec", "initContainers")]) {
        object.get_mut(part).and_then(Value::as_object_mut).and_then(|part| part.remove(field));
    }
    object
}
