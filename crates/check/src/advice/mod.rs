//! What a cluster would accept, although it is unlikely to be what was meant.

pub(crate) mod cohorts;
pub(crate) mod conflicts;
pub(crate) mod fit;
pub(crate) mod fleet;
pub(crate) mod labels;
pub(crate) mod policies;
pub(crate) mod provisioning;
pub(crate) mod queue_policy;
pub(crate) mod references;
pub(crate) mod topology;
pub(crate) mod units;

use kuota_api::validation::Path;
use serde_json::Value;

use kuota_api::keys::GROUP;

use crate::json::{items, text};

/// The quota for one resource in one flavor.
struct Quota<'a> {
    path: Path,
    flavor: &'a str,
    resource: &'a str,
    fields: &'a Value,
}

/// Where an AdmissionCheck's `spec` fails to name an object of this kind, and what to say of that.
fn wrong_parameters(spec: &Value, kind: &str) -> Option<(String, String)> {
    let parameters = &spec["parameters"];
    let (field, _) =
        [("apiGroup", GROUP), ("kind", kind)].into_iter().find(|(field, wanted)| parameters[field] != *wanted)?;
    let path = if parameters.is_null() { "spec.controllerName".to_owned() } else { format!("spec.parameters.{field}") };
    Some((path, format!("parameters must name a {kind} of {GROUP}, or queues with this check will admit nothing")))
}

/// Those of a ClusterQueue or a Cohort.
fn flavors(object: &Value) -> impl Iterator<Item = (Path, &Value)> {
    items(&object["spec"]["resourceGroups"]).iter().enumerate().flat_map(|(index, group)| {
        let path = Path::new("spec.resourceGroups").index(index).child("flavors");
        items(&group["flavors"]).iter().enumerate().map(move |(index, flavor)| (path.index(index), flavor))
    })
}

fn quotas(object: &Value) -> impl Iterator<Item = Quota<'_>> {
    flavors(object).flat_map(|(path, flavor)| {
        items(&flavor["resources"]).iter().enumerate().map(move |(index, fields)| Quota {
            path: path.child("resources").index(index),
            flavor: text(&flavor["name"]),
            resource: text(&fields["name"]),
            fields,
        })
    })
}
