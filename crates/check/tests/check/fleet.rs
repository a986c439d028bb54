//! MultiKueue's objects.

use crate::{expect, object};

#[test]
fn a_check_must_name_a_list_of_workers() {
    let check = |parameters: &str, mark: &str| {
        let spec = format!("\nspec: {{controllerName: kueue.x-k8s.io/multikueue, {parameters}}} {mark}");
        expect(&object("AdmissionCheck", "workers", &spec));
    };
    let (sound, mark) = (
        "parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: a}",
        "#! unworkable-dispatch must name a",
    );
    check(sound, "");
    check("", mark);
    check(&sound.replace("Config", "Cluster"), mark);
}

#[test]
fn what_kuota_does_not_do_for_a_fleet_is_named() {
    for (kind, spec, mark) in [
        ("MultiKueueCluster", "clusterSource: {kubeConfig: {locationType: Secret, location: a}}", ""),
        ("MultiKueueCluster", "clusterSource: {clusterProfileRef: {name: a}}", "#! not-implemented a ClusterProfile"),
        ("MultiKueueConfig", "clusters: [a], quotaManagement: Manual", ""),
        ("MultiKueueConfig", "clusters: [a], quotaManagement: Automated", "#! not-implemented the workers' quotas"),
    ] {
        expect(&object(kind, "a", &format!("\nspec: {{{spec}}} {mark}")));
    }
}
