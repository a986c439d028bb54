//! The rules that the webhook applies to every kind of job.

use std::collections::HashSet;

use kuota_api::keys;
use kuota_api::validation::{FieldError, names};
use serde_json::Value;

use crate::json::{annotation, label};
use crate::{JobKind, Queueing, elastic, pod_set, topology};

const MAX_GATE_BYTES: usize = 63;

pub fn validate_create(kind: &dyn JobKind, job: &Value) -> Vec<FieldError> {
    let mut errors = check_values(kind, job);
    errors.extend(kind.validate(job, None));
    errors
}

/// `has_default_queue` tells whether the job's namespace has a LocalQueue named `default`.
///
/// A fault that the stored job already has is let through. Such a job was created while no webhook saw it, and
/// refusing every update would keep even its finalizers from being removed.
pub fn validate_update(kind: &dyn JobKind, old: &Value, job: &Value, has_default_queue: bool) -> Vec<FieldError> {
    let mut errors = check_values(kind, job);
    errors.extend(kind.validate(job, Some(old)));
    if !errors.is_empty() {
        let mut stored = check_values(kind, old);
        stored.extend(kind.validate(old, Some(old)));
        errors.retain(|error| !stored.contains(error));
    }
    check_metadata_changes(old, job, [old, job].map(|it| !kind.is_suspended(it)), has_default_queue, &mut errors);
    errors
}

pub(crate) fn check_metadata(job: &Value) -> Vec<FieldError> {
    let mut errors = Vec::new();
    let queueing = Queueing::of(job);
    for (path, name) in [
        (label_path(keys::label::QUEUE_NAME), label(job, keys::label::QUEUE_NAME)),
        (prebuilt_path(job), queueing.prebuilt_workload.or(label(job, keys::label::PREBUILT_WORKLOAD_NAME))),
    ] {
        if let Some(name) = name
            && let Err(detail) = names::dns_subdomain(name)
        {
            errors.push(FieldError::invalid(path, name, detail));
        }
    }
    if let Some(seconds) = label(job, keys::label::MAX_EXEC_TIME_SECONDS)
        && queueing.max_exec_time_seconds.is_none()
    {
        let detail = format!("must be a whole number of seconds from 1 to {}", i32::MAX);
        errors.push(FieldError::invalid(label_path(keys::label::MAX_EXEC_TIME_SECONDS), seconds, detail));
    }
    errors.extend(check_gates(&queueing));
    errors
}

/// The kind's further rules, for a job that is queued by its label or by `manageJobsWithoutQueueName`. As in
/// [`validate_update`], a fault that the stored job had, while it was queued too, is let through.
pub fn validate_queued(
    kind: &dyn JobKind,
    old: Option<&Value>,
    job: &Value,
    manages_unlabelled: bool,
) -> Vec<FieldError> {
    let faults = |job: &Value| {
        let queued = manages_unlabelled || Queueing::of(job).queue_name.is_some();
        if queued { kind.validate_queued(job) } else { Vec::new() }
    };
    let (mut errors, stored) = (faults(job), old.map(faults).unwrap_or_default());
    errors.retain(|error| !stored.contains(error));
    errors
}

fn check_values(kind: &dyn JobKind, job: &Value) -> Vec<FieldError> {
    let (mut errors, queueing) = (check_metadata(job), Queueing::of(job));
    errors.extend(elastic::check_kind(kind, job));
    for source in kind.pod_set_sources(job) {
        topology::validate(pod_set::template(job, &source), &source, queueing.elastic, &mut errors);
    }
    errors
}

/// Reports the first bad gate only, so that the answer to a long list stays short.
fn check_gates(queueing: &Queueing<'_>) -> Option<FieldError> {
    let mut seen = HashSet::new();
    queueing.admission_gates().find_map(|gate| {
        let detail = if names::domain_prefixed_path(gate).is_err() {
            "each gate must be a domain and a path, such as example.com/approval".to_owned()
        } else if gate.len() > MAX_GATE_BYTES {
            format!("a gate may have at most {MAX_GATE_BYTES} characters")
        } else if !seen.insert(gate) {
            "each gate may be listed once".to_owned()
        } else {
            return None;
        };
        Some(FieldError::invalid(annotation_path(keys::annotation::ADMISSION_GATED_BY), gate, detail))
    })
}

pub(crate) fn check_metadata_changes(
    old: &Value,
    job: &Value,
    [ran, runs]: [bool; 2],
    has_default_queue: bool,
    errors: &mut Vec<FieldError>,
) {
    const FROZEN: &str = "is immutable while the job runs; suspend it first";
    let (before, after) = (Queueing::of(old), Queueing::of(job));
    let mut forbid = |path: String, detail: &str| errors.push(FieldError::forbidden(path, detail));

    if before.queue_name != after.queue_name {
        if runs {
            forbid(label_path(keys::label::QUEUE_NAME), FROZEN);
        } else if after.queue_name.is_none() && has_default_queue {
            forbid(
                label_path(keys::label::QUEUE_NAME),
                "cannot be removed in a namespace that has a LocalQueue named default",
            );
        }
    }
    if runs && !before.elastic && before.prebuilt_workload != after.prebuilt_workload {
        forbid(prebuilt_path(job), FROZEN);
    }
    let time_changed = label(old, keys::label::MAX_EXEC_TIME_SECONDS) != label(job, keys::label::MAX_EXEC_TIME_SECONDS);
    if time_changed && (runs || ran) {
        forbid(label_path(keys::label::MAX_EXEC_TIME_SECONDS), FROZEN);
    }
    match (before.priority_class, after.priority_class) {
        (Some(_), None) => forbid(label_path(keys::label::PRIORITY_CLASS), "can be changed, but not removed"),
        (None, Some(_)) if runs => {
            forbid(label_path(keys::label::PRIORITY_CLASS), "can be added only while the job is suspended")
        }
        _ => {}
    }
    if before.elastic != after.elastic {
        forbid(annotation_path(keys::annotation::ELASTIC_JOB), "is immutable; create a new job instead");
    }
    let gates: HashSet<_> = before.admission_gates().collect();
    if after.admission_gates().any(|gate| !gates.contains(gate)) {
        forbid(
            annotation_path(keys::annotation::ADMISSION_GATED_BY),
            "gates can be removed from an existing job, but not added",
        );
    }
}

pub(crate) fn prebuilt_path(job: &Value) -> String {
    const KEY: &str = keys::annotation::PREBUILT_WORKLOAD_NAME;
    if annotation(job, KEY).is_some_and(|name| !name.is_empty()) { annotation_path(KEY) } else { label_path(KEY) }
}

pub(crate) fn label_path(key: &str) -> String {
    format!("metadata.labels[{key}]")
}

pub(crate) fn annotation_path(key: &str) -> String {
    format!("metadata.annotations[{key}]")
}
