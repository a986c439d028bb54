//! QueuePolicies.

use crate::{IN_MAIN, ONE_CPU, expect, job};

fn policy(name: &str, spec: &str) -> String {
    format!("---\napiVersion: kuota.dev/v1alpha1\nkind: QueuePolicy\nmetadata: {{name: {name}}}\nspec:\n  {spec}\n")
}

fn on_research(spec: &str) -> String {
    policy("rules", &format!("clusterQueues: [research]\n  {spec}"))
}

#[test]
fn an_invalid_one_is_refused_at_its_field() {
    for spec in [
        "backfill: {} #! missing-field reserveAfterSeconds",
        "backfil: {reserveAfterSeconds: 1} #! unknown-field backfill",
        "minimumRunTime: {reclaimSeconds: -1} #! invalid-value",
        "minimumRunTime: {reclaimSeconds: 10m} #! wrong-type",
        "executionTime: {defaultSeconds: 61, maximumSeconds: 60} #! invalid-value must not be above maximumSeconds",
        "budget: {period: Year, hours: {cpu: 1}} #! invalid-value Year",
        "budget: {period: Day, hours: {cpu: -1}} #! invalid-value",
        "clusterQueueSelector: {matchExpressions: [{key: a, operator: In}]} #! invalid-value need values",
    ] {
        expect(&on_research(spec));
    }
    expect(&on_research("").replace("v1alpha1", "v1 #! unknown-kind use kuota.dev/v1alpha1"));
    expect(&on_research("").replace("kind: QueuePolicy", "kind: QueuePolicies #! unknown-kind QueuePolicy"));
}

#[test]
fn what_can_have_no_effect_is_pointed_out() {
    expect(&on_research("backfill: {reserveAfterSeconds: 0}\n  budget: {period: Week, hours: {cpu: 10, memory: 1Ti}}"));
    expect(&policy("lost", "clusterQueues: [reserch] #! missing-cluster-queue"));
    expect(&policy("lost", "clusterQueueSelector: {matchLabels: {a: b}} #! ineffective-policy selects no"));
    expect(
        &(on_research("") + &policy("all", "clusterQueueSelector: {} #! ineffective-policy QueuePolicy rules governs")),
    );
    expect(&on_research("minimumRunTime: {reclaimSeconds: 5} #! ineffective-policy in a cohort"));
    expect(&on_research("budget: {period: Day, hours: {gpu: 1}} #! ineffective-policy covers gpu"));
}

#[test]
fn a_job_that_may_run_longer_than_the_ceiling_never_fits() {
    let limited = |seconds: u32, mark: &str| {
        let labels = IN_MAIN.replace('}', &format!(", kueue.x-k8s.io/max-exec-time-seconds: '{seconds}'}}{mark}"));
        on_research("executionTime: {maximumSeconds: 60}") + &job(&labels, ["", "", ONE_CPU])
    };
    expect(&limited(60, ""));
    expect(&limited(61, " #! never-fits above the 1m"));
}
