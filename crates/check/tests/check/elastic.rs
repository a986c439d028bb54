//! Jobs that may be resized while they run.

use crate::{IN_MAIN, ONE_CPU, expect, job};

fn elastic(more: &str, [on_queue, on_annotations]: [&str; 2], spec: &str) -> String {
    let annotations = format!("annotations: {{kueue.x-k8s.io/elastic-job: 'true'{more}}}{on_annotations}");
    job(&format!("{IN_MAIN}{on_queue}\n  {annotations}"), [spec, "", ONE_CPU])
}

#[test]
fn an_elastic_job_needs_no_gate_of_its_own_and_must_fit_at_its_first_size() {
    expect(&elastic("", ["", ""], "parallelism: 9"));
    expect(&elastic("", [" #! never-fits needs 10 cpu", ""], "parallelism: 10"));
}

#[test]
fn what_slices_cannot_do_is_refused() {
    expect(&elastic(", kueue.x-k8s.io/job-min-parallelism: '1'", ["", " #! invalid-value elastic"], "parallelism: 2"));
    let in_one_rack = "  template:\n    metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}} #! invalid-value elastic\n";
    expect(&elastic("", ["", ""], "parallelism: 2").replace("  template:\n", in_one_rack));
}
