//! The labels and annotations that queue a job.

use kuota_api::keys;
use serde_json::Value;

use crate::json::{annotation, label};

/// What a job's metadata says about queueing. An empty value counts as none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Queueing<'a> {
    pub queue_name: Option<&'a str>,
    /// The name of a WorkloadPriorityClass.
    pub priority_class: Option<&'a str>,
    /// `None` also when the label is not a positive 32-bit number, which the webhook refuses.
    pub max_exec_time_seconds: Option<i32>,
    pub prebuilt_workload: Option<&'a str>,
    /// The annotation as written, which the Workload copies. See [`Self::admission_gates`].
    pub admission_gated_by: Option<&'a str>,
    /// A stop that takes several writes has begun and not ended.
    pub stopping: bool,
    /// The job asks to be resized while it runs. See [`is_sliced`](crate::elastic::is_sliced).
    pub elastic: bool,
    /// A manager cluster has sent it here, and makes its Workloads.
    pub is_copy: bool,
}

impl<'a> Queueing<'a> {
    pub fn of(job: &'a Value) -> Self {
        let label = |key| label(job, key).filter(|value| !value.is_empty());
        let annotation = |key| annotation(job, key).filter(|value| !value.is_empty());
        Self {
            queue_name: label(keys::label::QUEUE_NAME),
            priority_class: label(keys::label::PRIORITY_CLASS),
            max_exec_time_seconds: label(keys::label::MAX_EXEC_TIME_SECONDS).and_then(positive),
            prebuilt_workload: annotation(keys::annotation::PREBUILT_WORKLOAD_NAME)
                .or(label(keys::label::PREBUILT_WORKLOAD_NAME)),
            admission_gated_by: annotation(keys::annotation::ADMISSION_GATED_BY),
            stopping: annotation(keys::annotation::STOPPING) == Some("true"),
            elastic: annotation(keys::annotation::ELASTIC_JOB) == Some("true"),
            is_copy: label(keys::label::MULTIKUEUE_ORIGIN).is_some(),
        }
    }

    pub fn admission_gates(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let list = self.admission_gated_by.filter(|list| !list.trim().is_empty());
        list.into_iter().flat_map(|list| list.split(',')).map(str::trim)
    }
}

pub(crate) fn positive(text: &str) -> Option<i32> {
    text.parse().ok().filter(|number| *number > 0)
}
