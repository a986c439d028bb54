//! Provisioning checks that would never be active, never ask for nodes, or never let a job start.

use kuota_api::keys::annotation::PROVISIONING_REQUEST_PREFIX;
use kuota_api::keys::check_controller::{MULTIKUEUE, PROVISIONING_REQUEST};
use kuota_lifecycle::record::{Body, CONFIG_GROUP_AND_KIND, Kind, Record};
use serde_json::Value;

use super::{flavors, wrong_parameters};
use crate::Code;
use crate::fault::Faults;
use crate::json::{entries, items, named, text};
use crate::world::World;

/// The most that the CRD of ProvisioningRequests allows.
const LONGEST_PARAMETER: usize = 255;

pub(crate) fn of_queueing(object: &Value, world: &World, faults: &mut Faults) {
    match text(&object["kind"]) {
        "AdmissionCheck" => of_check(&object["spec"], world, faults),
        "ProvisioningRequestConfig" => of_config(object, world, faults),
        "ClusterQueue" => of_queue(object, world, faults),
        _ => {}
    }
}

pub(crate) fn of_job(job: &Value, faults: &mut Faults) {
    let parameters =
        entries(&job["metadata"]["annotations"]).filter(|(key, _)| key.starts_with(PROVISIONING_REQUEST_PREFIX));
    for (key, _) in parameters.filter(|(_, value)| text(value).chars().count() > LONGEST_PARAMETER) {
        let message = format!("a parameter may have {LONGEST_PARAMETER} characters, so its request would be refused");
        faults.add(Code::UnworkableProvisioning, format!("metadata.annotations[{key}]"), message);
    }
}

fn of_check(spec: &Value, world: &World, faults: &mut Faults) {
    let ((group, kind), parameters) = (CONFIG_GROUP_AND_KIND, &spec["parameters"]);
    let controller = text(&spec["controllerName"]);
    if controller != PROVISIONING_REQUEST {
        // Another project's controller may well take such parameters.
        if parameters["kind"] == kind && controller.starts_with(group) {
            let message = format!("nothing answers a check of this name; did you mean {PROVISIONING_REQUEST:?}?");
            faults.add(Code::UnworkableProvisioning, "spec.controllerName", message);
        }
        return;
    }
    if let Some((path, message)) = wrong_parameters(spec, kind) {
        faults.add(Code::UnworkableProvisioning, path, message);
    } else if let Some(name) = named(&parameters["name"]) {
        world.require((Kind::ProvisioningConfig, "", name), "spec.parameters.name", None, faults);
    }
}

fn of_config(object: &Value, world: &World, faults: &mut Faults) {
    let (name, spec) = (text(&object["metadata"]["name"]), &object["spec"]);
    let is_it = |record: &&Record| record.meta.name == name;
    if let Some(Body::ProvisioningConfig(config)) =
        world.snapshot.records(Kind::ProvisioningConfig).find(is_it).map(|it| &it.body)
        && let Some(remark) = &config.remark
    {
        let path = format!("metadata.annotations[{}]", kuota_records::ANSWER_TIMEOUT);
        faults.add(Code::UnworkableProvisioning, path, remark.as_str());
    }
    let [base, most] = ["backoffBaseSeconds", "backoffMaxSeconds"].map(|field| spec["retryStrategy"][field].as_i64());
    if let Some((base, most)) = base.zip(most).filter(|(base, most)| base > most) {
        let message = format!("backoffBaseSeconds has no effect, since {base} is above the longest wait of {most}");
        faults.add(Code::IneffectivePolicy, "spec.retryStrategy", message);
    }
    let uses_it =
        |rule: &Value| provisioning_check(rule, world).is_some_and(|it| it["spec"]["parameters"]["name"] == name);
    let queues = world.all(Kind::ClusterQueue, "").filter(|(_, queue)| rules(queue).iter().any(uses_it));
    let groups = queues.flat_map(|(_, queue)| items(&queue["spec"]["resourceGroups"]));
    let covered: Vec<&str> = groups.flat_map(|group| items(&group["coveredResources"])).map(text).collect();
    for (index, resource) in items(&spec["managedResources"]).iter().map(text).enumerate() {
        // Pods may request what no queue covers, so only a name that is close to a covered one is suspect.
        if let Some(near) = world.nearest(resource, covered.iter().copied()).filter(|_| !covered.contains(&resource)) {
            let message = format!(
                "no queue with this configuration covers {resource:.63}; did you mean {near:?}? Jobs without it start with no request"
            );
            faults.add(Code::UnworkableProvisioning, format!("spec.managedResources[{index}]"), message);
        }
    }
}

fn of_queue(queue: &Value, world: &World, faults: &mut Faults) {
    let is_dispatcher =
        |rule: &Value| check_of(rule, world).is_some_and(|it| it["spec"]["controllerName"] == MULTIKUEUE);
    let mut earlier: Vec<(&Value, &[Value])> = Vec::new();
    for (index, rule) in rules(queue).iter().enumerate() {
        let Some(check) = provisioning_check(rule, world) else { continue };
        let config = world.get(Kind::ProvisioningConfig, "", text(&check["spec"]["parameters"]["name"]));
        let managed = config.map_or(&[][..], |config| items(&config["spec"]["managedResources"]));
        let overlaps = |(other, of_other): &&(&Value, &[Value])| {
            let mut names = flavors(queue).map(|(_, flavor)| &flavor["name"]);
            names.any(|name| covers(items(&rule["onFlavors"]), name) && covers(items(&other["onFlavors"]), name))
                && (managed.is_empty() || managed.iter().any(|resource| covers(of_other, resource)))
        };
        let message = match earlier.iter().find(overlaps) {
            _ if rules(queue).iter().any(is_dispatcher) => {
                Some("a ClusterQueue with both a provisioning and a MultiKueue check admits nothing".to_owned())
            }
            Some((other, _)) => Some(format!(
                "the check {:.63} provisions for the same pods, which can consume only one request, so they would fail to start",
                text(&other["name"])
            )),
            None => None,
        };
        let path = format!("spec.admissionChecksStrategy.admissionChecks[{index}].name");
        message.into_iter().for_each(|message| faults.add(Code::UnworkableProvisioning, path.as_str(), message));
        earlier.push((rule, managed));
    }
}

/// An empty list stands for all.
fn covers(list: &[Value], item: &Value) -> bool {
    list.is_empty() || list.contains(item)
}

fn rules(queue: &Value) -> &[Value] {
    items(&queue["spec"]["admissionChecksStrategy"]["admissionChecks"])
}

fn check_of<'a>(rule: &Value, world: &'a World) -> Option<&'a Value> {
    world.get(Kind::Check, "", text(&rule["name"]))
}

fn provisioning_check<'a>(rule: &Value, world: &'a World) -> Option<&'a Value> {
    check_of(rule, world).filter(|check| check["spec"]["controllerName"] == PROVISIONING_REQUEST)
}
