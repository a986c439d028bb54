//! Settings of queues and cohorts that nothing will act on.

use kuota_api::Quantity;
use kuota_lifecycle::record::Kind;
use serde_json::Value;

use crate::Code;
use crate::fault::Faults;
use crate::json::{items, named, quantity, text};
use crate::world::World;

const BY_USAGE: &str = "UsageBasedAdmissionFairSharing";

/// Whether a reason for having no effect holds, and its words.
type Cause<'a> = (bool, &'a str);

/// `object` has its defaults, which are never reported.
pub(crate) fn check(object: &Value, world: &World, faults: &mut Faults) {
    let (spec, config) = (&object["spec"], world.is_config_known.then_some(&world.config));
    let has_fair_sharing = config.map(|config| config.fair_sharing.is_some());
    let mut idle = |path: &str, causes: &[Cause]| {
        if let Some((_, cause)) = causes.iter().find(|(holds, _)| *holds) {
            faults.add(Code::IneffectivePolicy, format!("spec.{path}"), format!("{path} has no effect, since {cause}"));
        }
    };
    let is_set = |path: &str, default: &str| {
        named(path.split('.').fold(spec, |value, key| &value[key])).is_some_and(|value| value != default)
    };
    let has_weight = quantity(&spec["fairSharing"]["weight"]).is_some_and(|weight| weight != Quantity::ONE);
    let no_fair_sharing = (has_fair_sharing == Some(false), "the Configuration has no fairSharing");
    match text(&object["kind"]) {
        "ClusterQueue" => {
            let alone = (named(&spec["cohortName"]).is_none(), "this ClusterQueue is in no cohort");
            let groups = items(&spec["resourceGroups"]);
            let no_choice =
                (groups.iter().all(|it| items(&it["flavors"]).len() < 2), "no resource group has a second flavor");
            let preempts =
                ["preemption.reclaimWithinCohort", "preemption.withinClusterQueue"].map(|it| is_set(it, "Never"));
            let no_preemption = (preempts == [false; 2], "this ClusterQueue never preempts");
            let by_shares = (has_fair_sharing == Some(true), "fair sharing decides who may be preempted");
            let no_history = config.is_some_and(|config| config.admission_fair_sharing.is_none());
            let no_history = (no_history, "the Configuration has no admissionFairSharing");
            let policies: [(&str, &str, &[Cause]); 6] = [
                ("preemption.reclaimWithinCohort", "Never", &[alone]),
                ("preemption.borrowWithinCohort.policy", "Never", &[alone, by_shares]),
                ("flavorFungibility.whenCanBorrow", "MayStopSearch", &[no_choice, alone]),
                ("flavorFungibility.whenCanPreempt", "TryNextFlavor", &[no_choice, no_preemption]),
                ("flavorFungibility.preference", "", &[no_choice, alone, no_preemption]),
                ("admissionScope.admissionMode", "NoAdmissionFairSharing", &[no_history]),
            ];
            policies.into_iter().filter(|(path, default, _)| is_set(path, default)).for_each(|it| idle(it.0, it.2));
            if !spec["preemption"]["borrowWithinCohort"]["maxPriorityThreshold"].is_null() {
                let never = !is_set("preemption.borrowWithinCohort.policy", "Never");
                idle("preemption.borrowWithinCohort.maxPriorityThreshold", &[(never, "the policy beside it is Never")]);
            }
            if has_weight {
                idle("fairSharing.weight", &[alone, no_fair_sharing]);
            }
        }
        "Cohort" if has_weight => {
            idle(
                "fairSharing.weight",
                &[(named(&spec["parentName"]).is_none(), "this Cohort has no parent"), no_fair_sharing],
            );
        }
        "LocalQueue" if has_weight => {
            let queue = world.get(Kind::ClusterQueue, "", text(&spec["clusterQueue"]));
            let by_age = queue.is_some_and(|queue| queue["spec"]["admissionScope"]["admissionMode"] != BY_USAGE);
            idle("fairSharing.weight", &[(by_age, &format!("its ClusterQueue's admissionMode is not {BY_USAGE}"))]);
        }
        _ => {}
    }
}

pub(crate) fn check_selector(object: &Value, faults: &mut Faults) {
    if object["kind"] == "ClusterQueue" && object["spec"]["namespaceSelector"].is_null() {
        let message =
            "namespaceSelector is not set, so this ClusterQueue admits nobody; set it to {} for every namespace";
        faults.add(Code::NoNamespaceSelector, "spec.namespaceSelector", message);
    }
}
