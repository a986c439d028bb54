//! SparkApplication. Its driver and executors are described in fields of its own, not in pod templates.

mod pod;

use kuota_api::keys;
use kuota_api::template::canonical;
use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use crate::json::{self, count, entries, items, text};
use crate::{Finished, Identity, JobKind, Placement, PodSetSource};

const ROLES: [&str; 2] = ["driver", "executor"];
const TEMPLATE_SPEC: &[&str] = &["template", "spec"];
const GATES: &[&str] = &["template", "spec", "schedulingGates"];

pub(super) struct SparkApplication;

impl JobKind for SparkApplication {
    fn identity(&self) -> &'static Identity {
        &Identity {
            framework: "sparkoperator.k8s.io/sparkapplication",
            group: "sparkoperator.k8s.io",
            version: "v1beta2",
            kind: "SparkApplication",
            plural: "sparkapplications",
        }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        let source = |(role, count): (&str, i32)| PodSetSource {
            name: role.to_owned(),
            template: format!("/spec/{role}/template"),
            built: Some(pod::template(job, role)),
            annotations_field: Some(format!("spec.{role}.annotations")),
            count,
            ..PodSetSource::default()
        };
        ROLES.into_iter().zip([1, executors(job)]).map(source).collect()
    }

    fn defect(&self, job: &Value) -> Option<FieldError> {
        ROLES.into_iter().find_map(|role| pod::resources(job, role).err())
    }

    fn is_active(&self, job: &Value) -> bool {
        state(job) == "RUNNING"
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        matches!(state(job), "COMPLETED" | "FAILED" | "SUBMISSION_FAILED").then(|| Finished {
            success: state(job) == "COMPLETED",
            message: text(&job["status"]["applicationState"]["errorMessage"]).to_owned(),
        })
    }

    fn pods_ready(&self, job: &Value) -> bool {
        let states = entries(&job["status"]["executorState"]).map(|(_, state)| text(state));
        let ready = states.filter(|state| matches!(*state, "RUNNING" | "COMPLETED")).count();
        self.is_active(job) && i32::try_from(ready).unwrap_or(i32::MAX) >= executors(job)
    }

    fn pod_priority_class<'a>(&self, job: &'a Value) -> Option<&'a str> {
        ROLES.into_iter().find_map(|role| json::non_empty(&job["spec"][role]["priorityClassName"]))
    }

    fn place(&self, job: &mut Value, _sources: &[PodSetSource], placements: &[Placement]) {
        // The operator refuses a node selector for the application beside one for a role.
        if placements.iter().any(|placement| !placement.node_selector.is_empty()) {
            for role in ROLES {
                let selector = pod::node_selector(job, role);
                json::replace(job, &["spec", role, "nodeSelector"], selector);
            }
            json::remove(job, &["spec", "nodeSelector"]);
        }
        for (role, placement) in ROLES.into_iter().zip(placements) {
            let Some(own) = job.pointer_mut(&format!("/spec/{role}")) else { continue };
            let mut placed = json!({
                "metadata": json::pick(own, &["labels", "annotations"]),
                "spec": json::pick(own, &["nodeSelector", "tolerations"]),
            });
            placed["spec"]["schedulingGates"] = json::at(own, GATES).clone();
            placement.add_to(&mut placed);
            for (field, value) in entries(&placed["metadata"]).chain(entries(&placed["spec"])) {
                if field != "schedulingGates" {
                    json::set(own, &[field], value.clone());
                }
            }
            if !placement.gates.is_empty() && json::at(own, TEMPLATE_SPEC).is_null() {
                json::set(own, TEMPLATE_SPEC, pod::bare_spec(role));
            }
            json::replace(own, GATES, placed["spec"]["schedulingGates"].take());
        }
    }

    fn remove_placement(&self, job: &mut Value, pod_sets: &[Value]) {
        for role in ROLES {
            let Some(original) = pod_sets.iter().find(|pod_set| pod_set["name"] == role) else { continue };
            let Some(own) = job.pointer_mut(&format!("/spec/{role}")) else { continue };
            let original = &original["template"];
            // The pod set also has what the role's template and the application say, which must not move here.
            for (part, field) in [("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector")] {
                let kept = entries(&own[field]).filter(|(key, _)| !original[part][field][*key].is_null());
                let kept = kept.map(|(key, value)| (key.as_str(), value.clone())).collect();
                json::replace(own, &[field], kept);
            }
            json::replace(own, &["tolerations"], original["spec"]["tolerations"].clone());
            let gates = items(json::at(own, GATES)).iter().filter(|gate| !text(&gate["name"]).starts_with(keys::GROUP));
            let gates = gates.cloned().collect();
            json::replace(own, GATES, gates);
            if *json::at(own, TEMPLATE_SPEC) == pod::bare_spec(role) {
                json::remove(own, TEMPLATE_SPEC);
            }
            if canonical(&own["template"]) == json!({}) {
                json::remove(own, &["template"]);
            }
        }
    }

    fn validate_queued(&self, job: &Value) -> Vec<FieldError> {
        let mut errors = Vec::from_iter(self.defect(job));
        if let Some(mode) = json::non_empty(&job["spec"]["mode"]).filter(|mode| *mode != "cluster") {
            errors.push(FieldError::invalid("spec.mode", mode, "must be cluster, so that the driver is queued too"));
        }
        if job["spec"]["dynamicAllocation"]["enabled"] == true {
            let detail = "a queued application cannot grow beyond its quota; set spec.executor.instances instead";
            errors.push(FieldError::invalid("spec.dynamicAllocation.enabled", true, detail));
        }
        errors
    }
}

fn state(job: &Value) -> &str {
    text(&job["status"]["applicationState"]["state"])
}

fn executors(job: &Value) -> i32 {
    count(&job["spec"]["executor"]["instances"]).unwrap_or(0)
}
