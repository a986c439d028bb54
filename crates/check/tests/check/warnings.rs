//! Queues that a cluster would accept.

use crate::{IN_MAIN, ONE_CPU, QUEUES, cluster_queue, expect, job, object, quota, v1beta1};

#[test]
fn a_missing_object_comes_with_the_nearest_name() {
    for case in [
        cluster_queue("a", &(quota("cpu", "nominalQuota: 1").replace("spot", "sopt") + " #! missing-flavor \"spot\"?")),
        cluster_queue("a", "admissionChecksStrategy: {admissionChecks: [{name: budget}]} #! missing-admission-check"),
        v1beta1(&cluster_queue("a", "admissionChecks:\n  - budget #! missing-admission-check")),
        object("LocalQueue", "a", "\nspec: {clusterQueue: reserch} #! missing-cluster-queue \"research\"?"),
        object("ResourceFlavor", "a", "\nspec: {nodeLabels: {a: b}, topologyName: racks} #! missing-topology"),
        job("labels: {kueue.x-k8s.io/queue-name: mian} #! missing-local-queue \"main\"?", ["", "", ONE_CPU]),
        job(
            &IN_MAIN.replace('}', ", kueue.x-k8s.io/priority-class: urgnet} #! missing-priority-class \"urgent\"?"),
            ["", "", ONE_CPU],
        ),
        job(IN_MAIN, ["", "priorityClassName: urgent #! missing-priority-class goes in the label", ONE_CPU]),
        job(IN_MAIN, ["", "priorityClassName: system-node-critical", ONE_CPU]),
    ] {
        expect(&case);
    }
}

#[test]
fn an_object_that_would_be_refused_is_not_also_missing() {
    expect(
        &(cluster_queue("a", "stopPolicy: Stop #! invalid-value")
            + &object("LocalQueue", "a", "\nspec: {clusterQueue: a}")),
    );
}

#[test]
fn nor_is_one_that_a_template_will_make() {
    let flavor = object("ResourceFlavor", "pool", "\nspec: {nodeLabels: {pool: '${POOL}'}} #! unrendered-template");
    expect(&(flavor + &cluster_queue("a", &quota("cpu", "nominalQuota: 1").replace("spot", "pool"))));
}

#[test]
fn one_that_may_be_in_a_broken_document_comes_with_a_note() {
    let report =
        expect(&(object("LocalQueue", "a", "\nspec: {clusterQueue: a} #! missing-cluster-queue") + "---\n] #! syntax"));
    assert_eq!(report.notes, ["some warnings may be only for want of what could not be read"]);
}

#[test]
fn a_cohort_needs_no_object_but_its_name_must_join_something() {
    let member = |name, cohort: &str| cluster_queue(name, &format!("cohortName: {cohort}"));
    let pair = member("a", "physics") + &member("b", "physics");
    expect(&pair);
    expect(&(pair.clone() + &member("c", "phisics #! missing-cohort \"physics\"?")));
    expect(&(pair + &v1beta1(&cluster_queue("c", "cohort: art #! missing-cohort nothing else is in it"))));
    let both = member("a", "phisics #! missing-cohort \"physics\"?") + &member("b", "phisics #! missing-cohort");
    expect(&(both + &object("Cohort", "physics", "")));
}

#[test]
fn only_the_cohorts_in_a_circle_are_blamed_for_it() {
    let cohort = |name, parent: &str| object("Cohort", name, &format!("\nspec:\n  parentName: {parent}"));
    expect(&[cohort("a", "b #! cohort-cycle"), cohort("b", "a #! cohort-cycle"), cohort("c", "a")].concat());
}

#[test]
fn a_cohorts_quota_that_looks_like_a_cap_is_added_up() {
    let cpu = |amount: u32| quota("cpu", &format!("nominalQuota: {amount}"));
    let member = |name, cohort: &str| cluster_queue(name, &format!("cohortName: {cohort}\n  {}", cpu(60)));
    let members = member("a", "all") + &member("b", "inner") + &object("Cohort", "inner", "\nspec: {parentName: all}");
    for (amount, mark) in [
        (20, ""),
        (100, " #! cohort-quota-adds which makes 220; for 100 in all, write 0 and lower"),
        (150, " #! cohort-quota-adds its members' 120, which makes 270; for 150 in all, write 30"),
    ] {
        expect(&(members.clone() + &object("Cohort", "all", &format!("\nspec:\n  {}{mark}", cpu(amount)))));
    }
}

#[test]
fn a_queue_without_a_selector_admits_nobody() {
    expect(&object("ClusterQueue", "a", "\nspec: {} #! no-namespace-selector"));
    expect(&object("ClusterQueue", "a", "\nspec:\n  namespaceSelector: #! no-namespace-selector"));
}

#[test]
fn slips_of_units_are_told_from_small_and_large_amounts() {
    for resources in [
        "requests: {memory: 8m} #! unit-slip 0.008 bytes, since m means thousandths; did you mean 8Mi?",
        "requests: {memory: 512} #! unit-slip 512Mi",
        "requests: {cpu: 500} #! unit-slip 500m",
        "limits: {cpu: 2Gi} #! unit-slip 2147483648 CPUs",
        "requests: {memory: 1288490188800m, cpu: 96}",
        "requests: {memory: 0, cpu: 1m}",
    ] {
        expect(&job("", ["", "", resources]));
    }
    expect(&cluster_queue("a", &(quota("memory", "nominalQuota: 36") + " #! unit-slip 36Gi")));
    expect(&cluster_queue("a", &quota("cpu", "nominalQuota: 1M")));
}

#[test]
fn definitions_disagree_by_meaning_and_not_by_spelling() {
    expect(
        &QUEUES.replace("v1beta1", "v1beta2").replace("9.5", "9500m").replace("spec:\n", "spec:\n  stopPolicy: None\n"),
    );
    expect(&QUEUES.replace("value: 100", "value: 99 #! conflicting-definitions queues.yaml:21, and whichever"));
    expect(
        &QUEUES.replace("36Gi}]", "36G}] #! conflicting-definitions nominalQuota is \"36G\" here and \"36Gi\" there"),
    );
    let named = |spec| job(IN_MAIN, [spec, "", ONE_CPU]).replace("generateName: train-", "name: train");
    expect(&(named("parallelism: 1") + &named("parallelism: 2 #! conflicting-definitions")));
    expect(&(job(IN_MAIN, ["parallelism: 1", "", ONE_CPU]) + &job(IN_MAIN, ["parallelism: 2", "", ONE_CPU])));
}

#[test]
fn policies_that_can_have_no_effect_are_named() {
    for spec in [
        "preemption: {reclaimWithinCohort: Any} #! ineffective-policy in no cohort",
        "preemption: {borrowWithinCohort: {maxPriorityThreshold: 5}} #! ineffective-policy is Never",
        "flavorFungibility: {whenCanBorrow: TryNextFlavor} #! ineffective-policy second flavor",
        "fairSharing: {weight: 2} #! ineffective-policy in no cohort",
        "cohortName: all\n  fairSharing: {weight: 2}\n  preemption: {reclaimWithinCohort: Any}",
        "fairSharing: {weight: 1}\n  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Never}",
    ] {
        expect(&(cluster_queue("a", spec) + &object("Cohort", "all", "")));
    }
    expect(&object("Cohort", "a", "\nspec: {fairSharing: {weight: 2}} #! ineffective-policy no parent"));
    let weighted = "\nspec: {clusterQueue: research, fairSharing: {weight: 2}} #! ineffective-policy admissionMode";
    expect(&object("LocalQueue", "a", weighted));
}
