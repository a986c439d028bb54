//! The counters and histograms of queues and cohorts.

use kuota_lifecycle::measures::{Census, Measure, Subject, Why};

use crate::page::Type::{Counter, Histogram};
use crate::page::{Label, Page, Type};

/// Whose totals a metric shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Those of the cluster, or of each ClusterQueue.
    Plain,
    /// Those of each ClusterQueue, and in a twin those of each LocalQueue.
    Twinned,
    Cohorts,
    /// Those of each ClusterQueue, under a prefix of their own.
    Fleet,
}

struct Total {
    name: &'static str,
    kind: Type,
    scope: Scope,
    shows: fn(&Measure) -> bool,
    help: &'static str,
}

macro_rules! totals {
    ($($name:literal, $kind:ident, $scope:ident, $measure:ident, $help:literal;)*) => {
        &[$(Total {
            name: $name,
            kind: $kind,
            scope: Scope::$scope,
            shows: |measure| matches!(measure, Measure::$measure { .. }),
            help: $help,
        }),*]
    };
}

const TOTALS: &[Total] = totals! {
    "admission_attempts_total", Counter, Plain, Attempt,
        "Scheduling rounds that decided something. A success reserved quota for a workload.";
    "admission_attempt_duration_seconds", Histogram, Plain, Attempt,
        "The work that a scheduling round took, averaged over rounds that ran back to back.";
    "workload_creation_latency_seconds", Histogram, Plain, Creation,
        "From the creation of a job that was never edited to that of its Workload.";
    "quota_reserved_workloads_total", Counter, Twinned, Reservation,
        "Reservations of quota.";
    "quota_reserved_wait_time_seconds", Histogram, Twinned, Reservation,
        "From a workload's creation or requeueing to its reservation.";
    "admitted_workloads_total", Counter, Twinned, Admission,
        "Admissions.";
    "cohort_subtree_admitted_workloads_total", Counter, Cohorts, Admission,
        "Admissions in all the queues below the cohort.";
    "admission_wait_time_seconds", Histogram, Twinned, Admission,
        "From a workload's creation or requeueing to its admission.";
    "admission_checks_wait_time_seconds", Histogram, Twinned, Checks,
        "From the reservation of a workload with admission checks to its admission.";
    "pod_scheduling_gate_removal_seconds", Histogram, Plain, Ungating,
        "From a workload's admission until the scheduling gate of one of its pods is lifted.";
    "ready_wait_time_seconds", Histogram, Twinned, Readiness,
        "From a workload's creation or requeueing until all its pods are ready.";
    "admitted_until_ready_wait_time_seconds", Histogram, Twinned, Startup,
        "From a workload's admission until all its pods are ready.";
    "finished_workloads_total", Counter, Twinned, Finish,
        "Workloads that have finished.";
    "replaced_workload_slices_total", Counter, Plain, Replacement,
        "Slices of elastic jobs that were finished because their successor got quota.";
    "evicted_workloads_total", Counter, Twinned, Eviction,
        "Evictions of workloads that held quota.";
    "evicted_workloads_once_total", Counter, Plain, FirstEviction,
        "Workloads that have been evicted at least once for this reason and cause.";
    "preempted_workloads_total", Counter, Plain, Preemption,
        "Workloads evicted to make room for one of this queue, by the rule that allowed it.";
    "pods_ready_to_evicted_time_seconds", Histogram, Plain, Uptime,
        "From all of a workload's pods being ready to its eviction.";
    "workload_eviction_latency_seconds", Histogram, Plain, Release,
        "From a workload's eviction until it has given its quota back.";
    "workloads_dispatched_total", Counter, Fleet, Offer,
        "Copies of Workloads that were made in a worker cluster.";
    "workloads_admitted_total", Counter, Fleet, Delivery,
        "Admissions of jobs that run in a worker cluster.";
};

pub(crate) fn write(page: &mut Page, census: &Census) {
    for total in TOTALS {
        match total.scope {
            Scope::Cohorts => total.write(page, census, "kueue_", |it| matches!(it, Subject::Cohort(_))),
            Scope::Fleet => total.write(page, census, "multikueue_", |it| matches!(it, Subject::ClusterQueue(_))),
            _ => total.write(page, census, "kueue_", |it| matches!(it, Subject::Cluster | Subject::ClusterQueue(_))),
        }
        if total.scope == Scope::Twinned {
            total.write(page, census, "kueue_local_queue_", |it| matches!(it, Subject::LocalQueue(..)));
        }
    }
}

impl Total {
    fn write(&self, page: &mut Page, census: &Census, prefix: &str, covers: fn(&Subject) -> bool) {
        let name = format!("{prefix}{}", self.name);
        let mut family = page.family(&name, self.kind, self.help);
        for (subject, series) in census.totals.iter().filter(|(subject, _)| covers(subject)) {
            for (measure, distribution) in series.iter().filter(|(measure, _)| (self.shows)(measure)) {
                let labels = [subject_labels(subject, measure), measure_labels(measure)].concat();
                match self.kind {
                    Histogram => family.distribution(&labels, measure.bounds(subject), distribution),
                    _ => family.sample(&labels, distribution.count),
                }
            }
        }
    }
}

fn subject_labels<'a>(subject: &'a Subject, measure: &Measure) -> Vec<Label<'a>> {
    match (subject, measure) {
        (Subject::Cluster, _) => Vec::new(),
        (Subject::ClusterQueue(name), Measure::Preemption { .. }) => vec![("preempting_cluster_queue", name)],
        (Subject::ClusterQueue(name), _) => vec![("cluster_queue", name)],
        (Subject::LocalQueue(namespace, name), _) => vec![("namespace", namespace), ("name", name)],
        (Subject::Cohort(name), _) => vec![("cohort", name)],
    }
}

fn measure_labels(measure: &Measure) -> Vec<Label<'_>> {
    match measure {
        Measure::Attempt { admitted } => vec![("result", if *admitted { "success" } else { "inadmissible" })],
        Measure::Replacement => Vec::new(),
        Measure::Offer { worker } | Measure::Delivery { worker } => vec![("cluster", worker)],
        Measure::Creation { job_kind } => vec![("job_kind", job_kind)],
        Measure::Reservation { class }
        | Measure::Admission { class }
        | Measure::Checks { class }
        | Measure::Readiness { class }
        | Measure::Startup { class }
        | Measure::Finish { class } => vec![("priority_class", class)],
        Measure::Ungating { in_group } => {
            vec![("name", "kueue.x-k8s.io/admission"), ("is_group", if *in_group { "true" } else { "false" })]
        }
        Measure::Eviction { why: Why { reason, cause }, class }
        | Measure::FirstEviction { why: Why { reason, cause }, class } => {
            vec![("reason", reason), ("underlying_cause", cause), ("priority_class", class)]
        }
        Measure::Uptime { why: Why { reason, cause } } => vec![("reason", reason), ("underlying_cause", cause)],
        Measure::Release { reason } | Measure::Preemption { rule: reason } => vec![("reason", reason)],
    }
}
