//! `batch/v1` Job.

use kuota_api::keys;
use kuota_api::validation::FieldError;
use serde_json::{Value, json};

use crate::delegation::Delegation;
use crate::elastic::Elasticity;
use crate::json::{self, annotation, count, items, text};
use crate::queueing::positive;
use crate::validation::annotation_path;
use crate::{Finished, Identity, JobKind, PodSetSource, Queueing, Reclaimable, placement};

pub(super) struct BatchJob;

pub(super) const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
const POD_SET: &str = keys::DEFAULT_POD_SET;

/// The API server adds these to the template. A pod set keeps only the last.
const CONTROLLER_LABELS: &[&str] =
    &["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

impl JobKind for BatchJob {
    fn identity(&self) -> &'static Identity {
        &Identity { framework: "batch/job", group: "batch", version: "v1", kind: "Job", plural: "jobs" }
    }

    fn pod_set_sources(&self, job: &Value) -> Vec<PodSetSource> {
        vec![PodSetSource {
            name: POD_SET.to_owned(),
            template: "/spec/template".to_owned(),
            count: pod_count(job),
            min_count: annotation(job, keys::annotation::JOB_MIN_PARALLELISM).and_then(positive),
            pod_index_label: Some(COMPLETION_INDEX.to_owned()),
            ..PodSetSource::default()
        }]
    }

    fn is_active(&self, job: &Value) -> bool {
        status_count(job, "active") > 0
    }

    fn finished(&self, job: &Value) -> Option<Finished> {
        Finished::by_condition(job, "Complete", "Failed")
    }

    fn pods_ready(&self, job: &Value) -> bool {
        self.ready_pods(job) >= Some(pod_count(job))
    }

    fn ready_pods(&self, job: &Value) -> Option<i32> {
        let uncounted = items(&job["status"]["uncountedTerminatedPods"]["succeeded"]).len();
        let counted = status_count(job, "ready").saturating_add(status_count(job, "succeeded"));
        Some(counted.saturating_add(i32::try_from(uncounted).unwrap_or(i32::MAX)))
    }

    fn elasticity(&self) -> Option<Elasticity> {
        Some(Elasticity::Own)
    }

    fn reclaimable_pods(&self, job: &Value) -> Vec<Reclaimable> {
        let completions = count(&job["spec"]["completions"]).unwrap_or_else(|| parallelism(job));
        let done = if is_indexed(job) { ended_indexes(job, completions) } else { status_count(job, "succeeded") };
        // Quota was taken for the pod count, which is below parallelism when there are fewer completions.
        let count = pod_count(job) - (completions - done).max(0);
        if parallelism(job) > 1 && count > 0 {
            vec![Reclaimable { pod_set: POD_SET.to_owned(), count }]
        } else {
            Vec::new()
        }
    }

    fn has_fixed_work(&self, job: &Value) -> bool {
        !is_indexed(job) && !job["spec"]["completions"].is_null()
    }

    fn resize(&self, job: &mut Value, _pod_set: &str, count: i32) {
        json::set(job, &["spec", "parallelism"], count);
        if completions_follow_parallelism(job) {
            json::set(job, &["spec", "completions"], count);
        }
    }

    fn template_lock(&self) -> Option<&'static str> {
        Some("startTime")
    }

    fn outline(&self, job: &Value) -> Option<Value> {
        let mut outline = placement::outline(job, &["suspend", "parallelism", "completions"]);
        outline["spec"]["template"] = placement::template_outline(&job["spec"]["template"]);
        Some(outline)
    }

    fn remove_placement(&self, job: &mut Value, pod_sets: &[Value]) {
        placement::restore_templates(job, &self.pod_set_sources(job), pod_sets, CONTROLLER_LABELS);
    }

    fn omitted_labels(&self) -> &'static [&'static str] {
        &CONTROLLER_LABELS[..3]
    }

    fn delegation(&self) -> Option<Delegation> {
        Some(Delegation::in_spec("kubernetes.io/job-controller"))
    }

    fn prepare_copy(&self, copy: &mut Value) {
        if copy["spec"]["manualSelector"] != true {
            json::remove(copy, &["spec", "selector"]);
            CONTROLLER_LABELS
                .iter()
                .for_each(|key| json::remove(copy, &["spec", "template", "metadata", "labels", key]));
        }
    }

    fn live_fields(&self, job: &Value) -> Vec<(String, Value)> {
        let fields = ["parallelism"].into_iter().chain(is_indexed(job).then_some("completions"));
        let fields = fields.filter(|_| Queueing::of(job).elastic);
        fields.map(|field| (format!("/spec/{field}"), job["spec"][field].clone())).collect()
    }

    /// The API server lets a Job take back neither a verdict, nor a count of ended pods, nor its start.
    fn fit_status(&self, status: &mut Value, own: &Value) {
        if let Some(Value::Array(conditions)) = status.get_mut("conditions") {
            let has_ended = conditions.iter().any(|it| matches!(text(&it["type"]), "Complete" | "Failed"));
            conditions.retain(|it| has_ended || !matches!(text(&it["type"]), "SuccessCriteriaMet" | "FailureTarget"));
        }
        for field in ["succeeded", "failed"] {
            if count(&own[field]) > count(&status[field]) {
                json::set(status, &[field], own[field].clone());
            }
        }
        if !own["startTime"].is_null() {
            json::set(status, &["startTime"], own["startTime"].clone());
        }
    }

    fn idle_status(&self) -> Value {
        json!({"active": null, "ready": null, "terminating": null, "uncountedTerminatedPods": null})
    }

    fn validate(&self, job: &Value, old: Option<&Value>) -> Vec<FieldError> {
        let mut errors = Vec::new();
        let minimum = annotation(job, keys::annotation::JOB_MIN_PARALLELISM);
        // Partial admission may lower parallelism to the minimum itself, so an unchanged minimum is not judged again.
        if let Some(minimum) = minimum
            && old.is_none_or(|old| annotation(old, keys::annotation::JOB_MIN_PARALLELISM) != Some(minimum))
        {
            check_minimum(job, minimum, &mut errors);
        }
        check_completions_follow_parallelism(job, &mut errors);
        let Some(old) = old else { return errors };

        let was_running = old["spec"]["suspend"] != true;
        if was_running
            && annotation(old, keys::annotation::JOB_MIN_PARALLELISM).is_some()
            && parallelism(old) != parallelism(job)
        {
            errors.push(FieldError::forbidden(
                "spec.parallelism",
                format!(
                    "is set by partial admission while the Job runs, since it has {}",
                    keys::annotation::JOB_MIN_PARALLELISM
                ),
            ));
        }
        if !self.is_suspended(old)
            && !self.is_suspended(job)
            && completions_follow_parallelism(old) != completions_follow_parallelism(job)
        {
            errors.push(FieldError::forbidden(
                annotation_path(keys::annotation::JOB_COMPLETIONS_EQUAL_PARALLELISM),
                "is immutable while the Job runs; suspend it first",
            ));
        }
        errors
    }
}

fn check_minimum(job: &Value, minimum: &str, errors: &mut Vec<FieldError>) {
    let mut refuse = |detail| {
        errors.push(FieldError::invalid(annotation_path(keys::annotation::JOB_MIN_PARALLELISM), minimum, detail))
    };
    let pods = pod_count(job);
    if positive(minimum).is_none_or(|minimum| minimum >= pods) {
        refuse(format!("must be a whole number above 0 and below the {pods} that the Job runs at once"));
    }
    if Queueing::of(job).elastic {
        refuse(format!("cannot be combined with {}", keys::annotation::ELASTIC_JOB));
    }
}

fn check_completions_follow_parallelism(job: &Value, errors: &mut Vec<FieldError>) {
    const KEY: &str = keys::annotation::JOB_COMPLETIONS_EQUAL_PARALLELISM;
    let Some(value) = annotation(job, KEY) else { return };
    match json::parse_bool(value) {
        None => errors.push(FieldError::invalid(annotation_path(KEY), value, "must be \"true\" or \"false\"")),
        Some(false) => {}
        Some(true) => {
            if !is_indexed(job) {
                errors.push(FieldError::invalid(annotation_path(KEY), value, "needs spec.completionMode: Indexed"));
            }
            let completions = count(&job["spec"]["completions"]).unwrap_or(1);
            if completions != parallelism(job) {
                let detail = format!("must equal spec.parallelism ({}), since {KEY} is true", parallelism(job));
                errors.push(FieldError::invalid("spec.completions", completions, detail));
            }
        }
    }
}

fn parallelism(job: &Value) -> i32 {
    count(&job["spec"]["parallelism"]).unwrap_or(1)
}

pub(super) fn pod_count(job: &Value) -> i32 {
    parallelism(job).min(count(&job["spec"]["completions"]).unwrap_or(i32::MAX))
}

fn status_count(job: &Value, field: &str) -> i32 {
    count(&job["status"][field]).unwrap_or(0)
}

fn is_indexed(job: &Value) -> bool {
    job["spec"]["completionMode"] == "Indexed"
}

fn completions_follow_parallelism(job: &Value) -> bool {
    annotation(job, keys::annotation::JOB_COMPLETIONS_EQUAL_PARALLELISM).and_then(json::parse_bool) == Some(true)
}

/// How many indexes below `completions` have succeeded or failed for good. The status lists them as in `1,3-5`,
/// and after a scale-down may still list indexes that no longer exist.
fn ended_indexes(job: &Value, completions: i32) -> i32 {
    let mut ranges: Vec<(i32, i32)> = ["completedIndexes", "failedIndexes"]
        .into_iter()
        .flat_map(|field| text(&job["status"][field]).split(','))
        .filter_map(|range| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some((first.parse().ok()?, last.parse::<i32>().ok()?.saturating_add(1).min(completions)))
        })
        .collect();
    ranges.sort_unstable();
    let (mut ended, mut covered) = (0, 0);
    for (start, end) in ranges {
        if end > start.max(covered) {
            ended += end - start.max(covered);
            covered = end;
        }
    }
    ended
}
