//! Names of objects that do not exist.

use kuota_api::keys::label::{PRIORITY_CLASS, QUEUE_NAME};
use kuota_api::validation::Path;
use kuota_jobs::{Queueing, queue_of};
use kuota_lifecycle::record::Kind;
use serde_json::Value;

use super::flavors;
use crate::fault::Faults;
use crate::json::{items, named};
use crate::templates::pod_templates;
use crate::world::World;

pub(crate) fn of_queueing(object: &Value, namespace: &str, world: &World, faults: &mut Faults) {
    let spec = &object["spec"];
    let mut require = |kind, namespace, name: &Value, path: &str| {
        named(name).into_iter().for_each(|name| world.require((kind, namespace, name), path, None, faults));
    };
    for (path, flavor) in flavors(object) {
        require(Kind::Flavor, "", &flavor["name"], path.child("name").as_str());
    }
    for (index, check) in items(&spec["admissionChecksStrategy"]["admissionChecks"]).iter().enumerate() {
        require(
            Kind::Check,
            "",
            &check["name"],
            &format!("spec.admissionChecksStrategy.admissionChecks[{index}].name"),
        );
    }
    require(Kind::Topology, "", &spec["topologyName"], "spec.topologyName");
    require(Kind::ClusterQueue, "", &spec["clusterQueue"], "spec.clusterQueue");
    // A Workload brings its own priority, so its class need not exist.
    if world.has_queues() {
        require(Kind::LocalQueue, namespace, &spec["queueName"], "spec.queueName");
        for (index, set) in items(&spec["podSets"]).iter().enumerate() {
            let path = Path::new("spec.podSets").index(index).child("template");
            of_claims(&set["template"], &path, namespace, world, faults);
        }
    }
}

/// For a job that is queued.
pub(crate) fn of_job(job: &Value, namespace: &str, world: &World, faults: &mut Faults) {
    if let Some(queue) = queue_of(job) {
        world.require((Kind::LocalQueue, namespace, queue), &queue_path(job), None, faults);
    }
    let exists = |kind, name| world.get(kind, "", name).is_some();
    if let Some(class) = Queueing::of(job).priority_class {
        let hint =
            exists(Kind::PriorityClass, class).then(|| "it is a PriorityClass, which goes in priorityClassName".into());
        let path = format!("metadata.labels[{PRIORITY_CLASS}]");
        world.require((Kind::WorkloadPriorityClass, "", class), &path, hint, faults);
    }
    for spot in pod_templates(job) {
        of_claims(spot.value(job), &spot.path, namespace, world, faults);
        // Every cluster has the classes of its own components.
        let class = named(&spot.value(job)["spec"]["priorityClassName"]).filter(|name| !name.starts_with("system-"));
        let Some(class) = class else { continue };
        let hint = exists(Kind::WorkloadPriorityClass, class)
            .then(|| format!("it is a WorkloadPriorityClass, which goes in the label {PRIORITY_CLASS}"));
        world.require(
            (Kind::PriorityClass, "", class),
            spot.path.child("spec.priorityClassName").as_str(),
            hint,
            faults,
        );
    }
}

fn of_claims(template: &Value, path: &Path, namespace: &str, world: &World, faults: &mut Faults) {
    // Without mappings, the cluster's templates are not read.
    if world.is_live && world.snapshot.config().resources.device_class_mappings.is_empty() {
        return;
    }
    for (index, claim) in items(&template["spec"]["resourceClaims"]).iter().enumerate() {
        let Some(name) = named(&claim["resourceClaimTemplateName"]) else { continue };
        let path = path.child("spec.resourceClaims").index(index).child("resourceClaimTemplateName");
        world.require((Kind::ClaimTemplate, namespace, name), path.as_str(), None, faults);
    }
}

/// Where [`queue_of`] finds the name.
pub(crate) fn queue_path(job: &Value) -> String {
    let is_on_template = Queueing::of(job).queue_name.is_none() && queue_of(job).is_some();
    format!("{}metadata.labels[{QUEUE_NAME}]", if is_on_template { "spec.template." } else { "" })
}
