//! Lays manifests over a snapshot, as `kubectl apply` would.

use std::sync::Arc;

use kuota_api::conversion::convert;
use kuota_api::validation::{Cause, FieldError, Path};
use kuota_api::{defaults, keys, queue_policy, v1beta2, validation};
use kuota_engine::Name;
use kuota_lifecycle::record::{Body, ClassReference, Kind};
use serde_json::{Value, json};

use crate::merge::{LAST_APPLIED, merge};
use crate::snapshot::NAME_LABEL;
use crate::{Snapshot, devices, nodes};

/// What became of a manifest. [`Snapshot::object`] has the result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    pub kind: Kind,
    /// Empty for a cluster-scoped kind.
    pub namespace: Name,
    pub name: Name,
    pub is_new: bool,
}

/// The kind of a manifest, if a snapshot holds such objects.
pub fn kind_of(manifest: &Value) -> Option<Kind> {
    Some(match (group_of(manifest), manifest["kind"].as_str()?) {
        ("", "Namespace") => Kind::Namespace,
        ("", "Node") => Kind::Node,
        ("", "LimitRange") => Kind::LimitRange,
        ("node.k8s.io", "RuntimeClass") => Kind::RuntimeClass,
        ("resource.k8s.io", _) if manifest["apiVersion"] != devices::API_VERSION => return None,
        ("resource.k8s.io", "ResourceClaimTemplate") => Kind::ClaimTemplate,
        ("resource.k8s.io", "DeviceClass") => Kind::DeviceClass,
        ("resource.k8s.io", "ResourceSlice") => Kind::DeviceSlice,
        ("scheduling.k8s.io", "PriorityClass") => Kind::PriorityClass,
        (keys::GROUP, "WorkloadPriorityClass") => Kind::WorkloadPriorityClass,
        (keys::GROUP, "Topology") => Kind::Topology,
        (keys::GROUP, "ResourceFlavor") => Kind::Flavor,
        (keys::GROUP, "AdmissionCheck") => Kind::Check,
        (keys::GROUP, "ProvisioningRequestConfig") => Kind::ProvisioningConfig,
        (keys::GROUP, "ClusterQueue") => Kind::ClusterQueue,
        (keys::GROUP, "LocalQueue") => Kind::LocalQueue,
        (keys::GROUP, "Cohort") => Kind::Cohort,
        (keys::GROUP, "Workload") => Kind::Workload,
        (queue_policy::GROUP, queue_policy::KIND) if manifest["apiVersion"] == queue_policy::API_VERSION => {
            Kind::Policy
        }
        _ => return None,
    })
}

pub(crate) fn is_namespaced(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::ProvisioningRequest | Kind::LimitRange | Kind::ClaimTemplate | Kind::LocalQueue | Kind::Workload
    )
}

pub(crate) fn group_of(object: &Value) -> &str {
    text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Snapshot {
    /// `namespace` is for a manifest that names none. The answer is `None` for a job or any other kind that a
    /// snapshot does not hold, and for a Workload that it already has. After an error nothing has changed.
    ///
    /// It refuses what the webhooks would and what cannot be read, but does not check the CRDs' schemas and rules.
    /// A new AdmissionCheck counts as active unless it lacks its ProvisioningRequestConfig,
    /// and a new Workload keeps any status that its manifest has.
    pub fn apply(&mut self, manifest: &Value, namespace: &str) -> Result<Option<Applied>, Vec<FieldError>> {
        let Some(kind) = kind_of(manifest) else { return Ok(None) };
        let mut wanted = manifest.clone();
        if kind == Kind::Node {
            nodes::allocate_capacity(&mut wanted);
        }
        self.name_manifest(&mut wanted, is_namespaced(kind).then_some(namespace)).map_err(|error| vec![error])?;
        let [namespace, name] = ["namespace", "name"].map(|field| Name::from(text(&wanted["metadata"][field])));
        if kind == Kind::Workload && self.workloads.contains_key(&(namespace.clone(), name.clone())) {
            return Ok(None);
        }
        let stored = self.object(kind, &namespace, &name).cloned();
        let object = match &stored {
            Some(stored) => updated(stored, &wanted),
            None => self.created(kind, wanted),
        };
        let mut object = object.map_err(|error| vec![error])?;
        apply_built_in_defaults(kind, &mut object);
        let kind_name = text(&manifest["kind"]);
        defaults::apply(kind_name, &mut object);
        let mut errors = validation::validate(kind_name, &object, stored.as_ref());
        let template = stored.as_ref().filter(|_| kind == Kind::ClaimTemplate);
        errors.extend(template.and_then(|old| self.refuse_edit_of_template(old, &object)));
        if let Ok(Body::Unreadable { problem, .. }) = self.catalog.record(kind, &object).map(|record| record.body)
            && errors.is_empty()
        {
            let (path, message) = problem.split_once(": ").unwrap_or(("spec", problem.as_str()));
            errors.push(FieldError::new(Cause::Invalid, path, message));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        merge(&mut object, &Value::Null, &json!({"metadata": {"annotations": {LAST_APPLIED: manifest.to_string()}}}));
        if kind == Kind::WorkloadPriorityClass && stored.as_ref().is_none_or(|old| old["value"] != object["value"]) {
            self.follow_class(&name, &object["value"]);
        }
        self.put_stored(kind, object);
        if matches!(kind, Kind::Check | Kind::ProvisioningConfig) {
            self.review_provisioning(kind, &name);
        }
        Ok(Some(Applied { kind, namespace, name, is_new: stored.is_none() }))
    }

    /// The manifest with the rest of the spec that its object would keep, which is what an API server would judge.
    pub fn completed(&self, manifest: &Value, namespace: &str) -> Option<Value> {
        let (kind, metadata) = (kind_of(manifest)?, &manifest["metadata"]);
        let namespace = metadata["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(namespace);
        let stored = self.object(kind, if is_namespaced(kind) { namespace } else { "" }, text(&metadata["name"]))?;
        let mut completed = manifest.clone();
        completed["spec"] = merged(stored, manifest).ok()?.get_mut("spec")?.take();
        Some(completed)
    }

    /// The controller passes a class's new value on to its Workloads.
    fn follow_class(&mut self, name: &Name, value: &Value) {
        let class = Some(ClassReference::Workload(name.clone()));
        let value = value.as_i64().and_then(|value| value.try_into().ok()).unwrap_or_default();
        let members = self.workloads.values_mut().filter(|workload| workload.priority.class == class);
        members.for_each(|workload| Arc::make_mut(workload).body.priority.value = value);
    }

    /// Gives it a name, a namespace if its kind has one, and the identity of an object that is created now.
    pub(crate) fn name_manifest(&mut self, manifest: &mut Value, namespace: Option<&str>) -> Result<(), FieldError> {
        let unnamed = || FieldError::required("metadata.name", "an object needs a name or a generateName");
        let metadata = manifest.get_mut("metadata").and_then(Value::as_object_mut).ok_or_else(unnamed)?;
        let given = |field: &str| metadata.get(field).map(text).filter(|text| !text.is_empty()).map(str::to_owned);
        let uid = self.new_uid().to_string();
        let generated = || Some(given("generateName")? + &uid[uid.len() - 5..]);
        let name = given("name").or_else(generated).ok_or_else(unnamed)?;
        let namespace = namespace.map(|fallback| given("namespace").unwrap_or_else(|| fallback.to_owned()));
        metadata.remove("namespace");
        metadata.extend(namespace.map(|namespace| ("namespace".to_owned(), Value::from(namespace))));
        let identity = [("name", name), ("uid", uid), ("resourceVersion", "1".to_owned())];
        metadata.extend(identity.map(|(field, value)| (field.to_owned(), Value::from(value))));
        Ok(())
    }

    fn created(&self, kind: Kind, mut object: Value) -> Result<Value, FieldError> {
        match kind {
            Kind::Workload | Kind::DeviceClass | Kind::Policy if object["metadata"]["creationTimestamp"].is_null() => {
                let now = jiff::Timestamp::from_second(self.now.seconds()).unwrap_or_default();
                object["metadata"]["creationTimestamp"] = now.to_string().into();
            }
            Kind::Workload | Kind::Node => {}
            Kind::Check => object["status"] = json!({"conditions": [{"type": "Active", "status": "True"}]}),
            _ => object["status"] = json!({}),
        }
        let mut nulls_dropped = Value::Null;
        merge(&mut nulls_dropped, &Value::Null, &object);
        in_version(nulls_dropped, v1beta2::API_VERSION)
    }
}

fn apply_built_in_defaults(kind: Kind, object: &mut Value) {
    if kind == Kind::Namespace {
        let label = json!({"metadata": {"labels": {NAME_LABEL: object["metadata"]["name"]}}});
        merge(object, &Value::Null, &label);
    }
    if kind == Kind::Node {
        nodes::apply_defaults(object);
    }
    if kind == Kind::ClaimTemplate {
        devices::apply_defaults(object);
    }
    let limits = object.pointer_mut("/spec/limits").and_then(Value::as_array_mut).filter(|_| kind == Kind::LimitRange);
    for limit in limits.into_iter().flatten().filter(|limit| limit["type"] == "Container") {
        for (field, fallback) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            if let Some(mut amounts) = limit[fallback].as_object().cloned() {
                amounts.extend(limit[field].as_object().cloned().unwrap_or_default());
                limit[field] = amounts.into();
            }
        }
    }
}

/// The merge happens in the manifest's own version, as it does in an API server.
fn merged(stored: &Value, wanted: &Value) -> Result<Value, FieldError> {
    let mut object = in_version(stored.clone(), text(&wanted["apiVersion"]))?;
    let last_applied = text(&stored["metadata"]["annotations"][LAST_APPLIED]);
    merge(&mut object, &serde_json::from_str(last_applied).unwrap_or_default(), wanted);
    Ok(object)
}

fn updated(stored: &Value, wanted: &Value) -> Result<Value, FieldError> {
    let mut object = in_version(merged(stored, wanted)?, v1beta2::API_VERSION)?;
    for field in ["uid", "resourceVersion", "deletionTimestamp"] {
        object["metadata"][field] = stored["metadata"][field].clone();
    }
    if stored["kind"] == queue_policy::KIND {
        object["metadata"]["creationTimestamp"] = stored["metadata"]["creationTimestamp"].clone();
    }
    // To ask what other machines would do, a Node's manifest may give its capacity.
    if stored["kind"] != "Node" {
        object["status"] = stored["status"].clone();
    }
    Ok(object)
}

fn in_version(object: Value, version: &str) -> Result<Value, FieldError> {
    if group_of(&object) != keys::GROUP {
        return Ok(object);
    }
    convert(object, version)
        .map_err(|error| FieldError::new(Cause::Invalid, Path::new("apiVersion"), error.to_string()))
}
