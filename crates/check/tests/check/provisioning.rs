//! Provisioning checks and their configurations.

use crate::{IN_MAIN, ONE_CPU, cluster_queue, expect, job, object, quota, v1beta1};

const CONTROLLER: &str = "controllerName: kueue.x-k8s.io/provisioning-request";

fn check(name: &str, config: &str, mark: &str) -> String {
    let parameters = format!("{{apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: {config}}}");
    object("AdmissionCheck", name, &format!("\nspec: {{{CONTROLLER}, parameters: {parameters}}} {mark}"))
}

fn config(name: &str, fields: &str, mark: &str) -> String {
    object("ProvisioningRequestConfig", name, &format!("\nspec: {{provisioningClassName: bulk, {fields}}} {mark}"))
}

fn queue(checks: &str, mark: &str) -> String {
    let quota = quota("nvidia.com/gpu", "nominalQuota: 8");
    cluster_queue("gpus", &format!("{quota}\n  admissionChecksStrategy: {{admissionChecks: [{checks}]}} {mark}"))
}

#[test]
fn a_sound_setup_is_clean_in_both_versions() {
    let case = check("nodes", "bulk", "")
        + &config("bulk", "managedResources: [nvidia.com/gpu]", "")
        + &queue("{name: nodes}", "");
    expect(&case);
    expect(&v1beta1(&case));
}

#[test]
fn a_check_must_lead_to_a_configuration() {
    let unworkable = "#! unworkable-provisioning";
    for case in [
        check("nodes", "bluk", "#! missing-provisioning-config did you mean \"bulk\"?"),
        check("nodes", "bulk", &format!("{unworkable} must name a")).replace("kind: Prov", "kind: MyProv"),
        check("nodes", "bulk", &format!("{unworkable} did you mean")).replace("provisioning-request", "provisioning"),
        object("AdmissionCheck", "nodes", &format!("\nspec: {{{CONTROLLER}}} {unworkable} must name a")),
    ] {
        expect(&(case + &config("bulk", "", "")));
    }
}

#[test]
fn slips_in_a_configuration_are_found() {
    let timeout = "bulk, annotations: {kuota.dev/answer-timeout-seconds: 10m}";
    for case in [
        config(
            "bulk",
            "managedResources: [nvidia.com/gpus]",
            "#! unworkable-provisioning did you mean \"nvidia.com/gpu\"",
        ),
        config("bulk", "retryStrategy: {backoffBaseSeconds: 3600}", "#! ineffective-policy the longest wait of 1800"),
        config(timeout, "", "").replace("10m}}", "10m}} #! unworkable-provisioning not a whole number"),
    ] {
        expect(&(case + &check("nodes", "bulk", "") + &queue("{name: nodes}", "")));
    }
    let long = format!(
        "{IN_MAIN}\n  annotations: {{provreq.kueue.x-k8s.io/note: {}}} #! unworkable-provisioning 255",
        "a".repeat(256)
    );
    expect(&job(&long, ["", "", ONE_CPU]));
}

#[test]
fn two_checks_cannot_provision_for_the_same_pods() {
    let case = |managed: &str, mark| {
        let configs = config("a", "managedResources: [nvidia.com/gpu]", "") + &config("b", managed, "");
        configs + &check("a", "a", "") + &check("b", "b", "") + &queue("{name: a}, {name: b}", mark)
    };
    expect(&case("", "#! unworkable-provisioning the check a provisions for the same pods"));
    expect(&case("managedResources: [google.com/tpu]", ""));
}
