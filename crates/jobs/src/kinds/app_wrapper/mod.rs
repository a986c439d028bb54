//! AppWrapper: any objects, queued as one. Its operator adds the placement when it creates them.

mod components;

use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use crate::delegation::Delegation;
use crate::json::{self, entries, items, text};
use crate::{Finished, Identity, JobKind, Placement, PodSetSource};

pub(super) struct AppWrapper;

impl JobKind for AppWrapper {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "workload.codeflare.dev/appwrapper",
            group: "workload.codeflare.dev",
            version: "v1beta2",
            kind: "AppWrapper",
            plural: "appwrappers",
        }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        let source = |(index, source): (usize, PodSetSource)| PodSetSource {
            name: format!("{}-{index}", text(&job["metadata"]["name"])),
            built: job.pointer(&source.template).map(summary),
            ..source
        };
        components::sources(job).flatten().enumerate().map(source).collect()
    }

    fn defect(&self, job: &Value) -> Option<FieldError> {
        let is_template = |pointer: &str| job.pointer(pointer).is_some_and(|template| template["spec"].is_object());
        let lost = components::sources(job).flatten().find(|source| !is_template(&source.template))?;
        Some(FieldError::required(json::field_path(&lost.template), "a pod set's path must lead to a pod template"))
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(Delegation::in_spec("workload.codeflare.dev/appwrapper-controller"))
    }

    fn is_active(&self, job: &Value) -> bool {
        json::true_condition(job, "QuotaReserved").is_some()
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        let (success, message) = match text(&job["status"]["phase"]) {
            "Succeeded" => (true, "The AppWrapper succeeded"),
            // What has failed is kept for a while, to be looked into.
            "Failed" if json::true_condition(job, "ResourcesDeployed").is_none() => (false, "The AppWrapper failed"),
            _ => return None,
        };
        Some(Finished { success, message: message.to_owned() })
    }

    fn pods_ready(&self, job: &Value) -> bool {
        json::true_condition(job, "PodsReady").is_some()
    }

    fn place(&self, job: &mut Value, _sources: &[PodSetSource], placements: &[Placement]) {
        let sizes: Vec<usize> = components::sources(job).map(|sources| sources.len()).collect();
        let mut infos = placements.iter().map(pod_set_info);
        for (component, size) in components_mut(job).zip(sizes) {
            json::replace(component, &["podSetInfos"], infos.by_ref().take(size).collect());
        }
    }

    fn remove_placement(&self, job: &mut Value, _pod_sets: &[Value]) {
        components_mut(job).for_each(|component| json::remove(component, &["podSetInfos"]));
    }
}

fn components_mut(job: &mut Value) -> impl Iterator<Item = &mut Value> {
    job.pointer_mut("/spec/components").and_then(Value::as_array_mut).into_iter().flatten()
}

fn pod_set_info(placement: &Placement) -> Value {
    let mut template = json!({});
    placement.add_to(&mut template);
    let fields = entries(&template["metadata"]).chain(entries(&template["spec"]));
    fields.map(|(field, value)| (field.as_str(), value.clone())).collect()
}

/// A template with its containers as AppWrapper's library reports them, which is what Kueue stores and compares.
fn summary(template: &Value) -> Value {
    let mut spec = template["spec"].clone();
    for list in ["initContainers", "containers"] {
        json::replace(&mut spec, &[list], items(&template["spec"][list]).iter().map(container_summary).collect());
    }
    json!({"metadata": json::pick(&template["metadata"], &["labels", "annotations"]), "spec": spec})
}

fn container_summary(container: &Value) -> Value {
    let mut summary = json::pick(container, &["name", "image", "command", "args", "securityContext"]);
    summary["resources"] = json::pick(&container["resources"], &["requests", "limits"]);
    for (field, default) in [
        ("terminationMessagePath", "/dev/termination-log"),
        ("terminationMessagePolicy", "File"),
        ("imagePullPolicy", if is_latest(text(&container["image"])) { "Always" } else { "IfNotPresent" }),
    ] {
        summary[field] = json::non_empty(&container[field]).unwrap_or(default).into();
    }
    summary
}

fn is_latest(image: &str) -> bool {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    // A colon before the last slash belongs to the registry's port.
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, tag)) => tag == "latest",
        None => !name.is_empty() && digest.is_empty(),
    }
}
