//! Jobs that claim devices, and the objects that price them.

use crate::{IN_MAIN, ONE_CPU, cluster_queue, expect, job, quota};

const CONFIG: &str = "---\napiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n\
    resources: {deviceClassMappings: [{name: a.io/gpu, deviceClassNames: [gpus]}]}\n";
const PICKY: &str = "deviceClassName: gpus, selectors: [{cel: {expression: \"device.driver == 'new'\"}}]";
const DRIVER: &str = "---\n{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpus}, spec: {}}\n\
    ---\n{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: a}, spec: {driver: old, allNodes: true, \
    pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: a}]}}\n";

fn template(exactly: &str, mark: &str) -> String {
    format!(
        "---\napiVersion: resource.k8s.io/v1\nkind: ResourceClaimTemplate\nmetadata: {{name: some-gpus}}\n\
         spec: {{spec: {{devices: {{requests: [{{name: r, exactly: {{{exactly}}}}}]}}}}}}{mark}\n"
    )
}

/// A job of two pods, in a queue of four GPUs.
fn claimant(claim: &str, [on_queue, on_claim]: [&str; 2]) -> String {
    let pod = format!("resourceClaims: [{{name: c, {claim}}}]{on_claim}");
    let queue = cluster_queue("gpus", &quota("a.io/gpu", "nominalQuota: 4"));
    let local = crate::object("LocalQueue", "gpus", "\nspec: {clusterQueue: gpus}");
    queue + &local + &job(&(IN_MAIN.replace("main", "gpus") + on_queue), ["parallelism: 2", &pod, "{}"])
}

const FROM_TEMPLATE: &str = "resourceClaimTemplateName: some-gpus";

#[test]
fn a_job_is_judged_with_the_price_of_its_devices() {
    for (exactly, more, mark) in [
        ("deviceClassName: gpus, count: 2", "", ""),
        ("deviceClassName: gpus, count: 3", "", " #! never-fits needs 6 a.io/gpu, but spot allows 4"),
        ("deviceClassName: tpus", "", " #! never-fits does not list DeviceClass tpus"),
        ("deviceClassName: gpus, allocationMode: All", "", " #! never-fits ExactCount"),
        (PICKY, "", ""),
        (PICKY, DRIVER, " #! never-fits needs 1 matching device of gpus; the cluster has 0"),
        (&PICKY.replace("driver", "maker"), "", " #! never-fits a device has no maker"),
    ] {
        expect(&[CONFIG, &template(exactly, ""), more, &claimant(FROM_TEMPLATE, [mark, ""])].concat());
    }
}

#[test]
fn what_needs_no_configuration_is_found_without_one() {
    let sound = template("deviceClassName: gpus, count: 3", "");
    expect(&(sound.clone() + &claimant(FROM_TEMPLATE, ["", ""])));
    let mark = " #! missing-claim-template did you mean \"some-gpus\"?";
    expect(&(sound + &claimant("resourceClaimTemplateName: some-gpu", ["", mark])));
    expect(&claimant("resourceClaimName: shared", [" #! never-fits use a ResourceClaimTemplate", ""]));
    expect(&template("deviceClassName: gpus, cuont: 3", " #! unknown-field \"count\""));
}

#[test]
fn a_selector_of_the_configuration_must_compile() {
    let sources = "sources: [{counter: {name: memory, driver: a.io, deviceSelector: {cel: {expression: 'device.'}}}}]";
    let config =
        CONFIG.replace("]}]}", &format!("], {sources}}}]}} #! invalid-configuration cel.expression: cannot be used"));
    expect(&(config + &job(IN_MAIN, ["", "", ONE_CPU])));
}
