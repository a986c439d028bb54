//! ProvisioningRequests and their PodTemplates, as Kueue makes them.

use kuota_api::{keys, template};
use kuota_jobs::Placement;
use kuota_lifecycle::record::{Grant, Kind, MergePolicy};
use kuota_lifecycle::{Order, OrderedSet, Outcome, Target};
use serde_json::{Value, json};

use super::job::{strings, toleration};
use super::{Call, MANAGER, Method, Prepared};
use crate::Catalog;
use crate::json::{compact, entries, items};
use crate::read::{OVERRIDES, STAMP};

const CONSUMED_REQUEST: &str = "autoscaling.x-k8s.io/consume-provisioning-request";
const CONSUMED_CLASS: &str = "autoscaling.x-k8s.io/provisioning-class-name";

/// Pod sets that are asked for together, under the first one's PodTemplate.
struct Batch<'a> {
    first: &'a OrderedSet,
    /// What the merge policy compares.
    likeness: Option<Value>,
    count: u32,
}

impl Catalog {
    /// Creates the first PodTemplate that is missing or, once all exist, the request.
    pub(super) fn provision(&self, target: &Target, workload: &Value, order: &Order) -> Prepared {
        let batches = batches(workload, order);
        let (kind, name, mut body) = match batches.iter().find(|batch| !batch.first.exists) {
            Some(Batch { first, .. }) => match placed_template(workload, first) {
                Ok(template) => (Kind::PodTemplate, &first.template, json!({"template": template})),
                Err(why) => return Prepared::Settled(Outcome::Refused(why)),
            },
            None => (Kind::ProvisioningRequest, &order.name, request(workload, order, &batches)),
        };
        let resource = self.resource(kind);
        let path = resource.collection_path(&target.namespace);
        (body["apiVersion"], body["kind"]) = (resource.api_version.into(), resource.kind.into());
        let metadata = &mut body["metadata"];
        (metadata["name"], metadata["namespace"]) = (name.as_str().into(), target.namespace.as_str().into());
        metadata["labels"] = json!({keys::label::MANAGED: "true"});
        metadata["annotations"][STAMP] = order.stamp.as_str().into();
        metadata["ownerReferences"] = json!([self.controller_reference(target)]);
        Prepared::Write(Call { method: Method::Create, path, manager: MANAGER, body, reply: Some(kind) })
    }

    pub(super) fn hand_over(&self, target: &Target, template: &Value, request: &Target) -> Call {
        let others = items(&template["metadata"]["ownerReferences"]).iter().filter(|own| own["controller"] != true);
        let owners: Value = others.cloned().chain([self.controller_reference(request)]).collect();
        self.patch(target, "", json!({"metadata": {"ownerReferences": owners}}))
    }

    fn controller_reference(&self, owner: &Target) -> Value {
        let mut reference = self.reference_to(owner);
        (reference["controller"], reference["blockOwnerDeletion"]) = (true.into(), true.into());
        reference
    }
}

pub(super) fn pod_set_updates(grant: &Grant) -> Value {
    let update = |name: &str| {
        compact! {
            "name": name,
            "annotations": compact! {CONSUMED_REQUEST: grant.request.as_str(), CONSUMED_CLASS: grant.class.as_str()},
            "nodeSelector": (!grant.node_selector.is_empty()).then(|| json!(strings(&grant.node_selector))),
        }
    };
    grant.pod_sets.iter().map(|name| update(name)).collect()
}

fn batches<'a>(workload: &Value, order: &'a Order) -> Vec<Batch<'a>> {
    let mut batches: Vec<Batch<'_>> = Vec::new();
    for set in &order.pod_sets {
        let template = &named(&workload["spec"]["podSets"], set)["template"];
        let likeness = order.config.merge.map(|policy| likeness(template, policy));
        // One PodTemplate cannot stand for pods that were admitted on different nodes.
        let joins = |batch: &&mut Batch<'_>| {
            let [own, other] = [&set.placement, &batch.first.placement].map(|it| (&it.node_selector, &it.tolerations));
            likeness.is_some() && batch.likeness == likeness && own == other
        };
        match batches.iter_mut().find(joins) {
            Some(batch) => batch.count = batch.count.saturating_add(set.placement.count),
            None => batches.push(Batch { first: set, likeness, count: set.placement.count }),
        }
    }
    batches
}

fn likeness(template: &Value, policy: MergePolicy) -> Value {
    let template = template::canonical(template);
    let spec = &template["spec"];
    match policy {
        MergePolicy::SameTemplate => template,
        MergePolicy::SameRequirements => {
            let requests = |list: &str| items(&spec[list]).iter().map(|own| own["resources"]["requests"].clone());
            let lists = ["containers", "initContainers"].map(|list| requests(list).collect::<Value>());
            let fields = ["resources", "nodeSelector", "tolerations", "affinity", "resourceClaims"];
            lists.into_iter().chain(fields.map(|field| spec[field].clone())).collect()
        }
    }
}

fn request(workload: &Value, order: &Order, batches: &[Batch<'_>]) -> Value {
    let (mut parameters, mut overrides) = (strings(&order.config.parameters), Vec::new());
    for (key, value) in entries(&workload["metadata"]["annotations"]) {
        if let Some((key, value)) = key.strip_prefix(keys::annotation::PROVISIONING_REQUEST_PREFIX).zip(value.as_str())
        {
            parameters.insert(key.to_owned(), value.to_owned());
            overrides.push(key.to_owned());
        }
    }
    let pod_set =
        |batch: &Batch<'_>| json!({"podTemplateRef": {"name": batch.first.template.as_str()}, "count": batch.count});
    json!({
        "metadata": {"annotations": compact! {OVERRIDES: (!overrides.is_empty()).then(|| overrides.join(","))}},
        "spec": compact! {
            "provisioningClassName": order.config.class.as_str(),
            "parameters": (!parameters.is_empty()).then(|| json!(parameters)),
            "podSets": batches.iter().map(pod_set).collect::<Value>(),
        },
    })
}

/// The pods as they will reach the scheduler: on their flavors' nodes, and requesting what they limit.
fn placed_template(workload: &Value, set: &OrderedSet) -> Result<Value, String> {
    let own = named(&workload["spec"]["podSets"], set);
    let mut placement = Placement {
        node_selector: strings(&set.placement.node_selector),
        tolerations: set.placement.tolerations.iter().map(toleration).collect(),
        ..Placement::default()
    };
    if !named(&workload["status"]["admission"]["podSetAssignments"], set)["topologyAssignment"].is_null() {
        placement.gates.push(keys::gate::TOPOLOGY.to_owned());
        if ["required", "preferred", "unconstrained"].iter().all(|field| own["topologyRequest"][field].is_null()) {
            placement
                .annotations
                .insert(keys::annotation::POD_SET_UNCONSTRAINED_TOPOLOGY.to_owned(), "true".to_owned());
        }
    }
    let mut template = own["template"].clone();
    placement.apply(&mut template).map_err(|conflict| format!("in pod set {}, {conflict}", set.placement.name))?;
    for list in ["/spec/initContainers", "/spec/containers"] {
        let containers = template.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        containers.filter_map(|container| container.get_mut("resources")).for_each(request_limits);
    }
    template.pointer_mut("/spec/resources").into_iter().for_each(request_limits);
    Ok(template)
}

fn request_limits(resources: &mut Value) {
    let Some(mut requests) = resources["limits"].as_object().cloned() else { return };
    requests.extend(resources["requests"].as_object().cloned().unwrap_or_default());
    resources["requests"] = requests.into();
}

fn named<'a>(pod_sets: &'a Value, set: &OrderedSet) -> &'a Value {
    let is_it = |own: &&Value| set.placement.name == own["name"].as_str().unwrap_or(keys::DEFAULT_POD_SET);
    items(pod_sets).iter().find(is_it).unwrap_or(&Value::Null)
}
