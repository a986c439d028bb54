//! Which objects bear on queueing, and which of those no cluster serves.

use kuota_api::keys::GROUP;
use kuota_api::{queue_policy, v1beta2};
use kuota_manifests::Manifest;
use serde_json::Value;

use crate::Code;
use crate::fault::Faults;
use crate::schema::{Schemas, Served};
use crate::spelling::{nearest, suggestion};

pub(crate) enum Role<'a> {
    /// One of the kinds of kueue.x-k8s.io, or a QueuePolicy.
    Queueing(&'a Served),
    /// A kind of Kubernetes' own that queueing refers to.
    Setting(&'a Value),
    /// A kind that makes pods.
    Job,
    Unserved(Faults),
    Other,
}

/// Kueue's other groups, and its operator's.
const NEIGHBOURS: [&str; 3] = ["config.kueue.x-k8s.io", "visibility.kueue.x-k8s.io", "kueue.openshift.io"];

pub(crate) fn role_of<'a>(manifest: &Manifest, schemas: &'a Schemas) -> Role<'a> {
    let (group, version, kind) = (manifest.group(), manifest.version(), manifest.kind());
    let unserved = |field, message: String| {
        let mut faults = Faults::default();
        faults.add(Code::UnknownKind, field, message);
        Role::Unserved(faults)
    };
    let wrong_version = |right: &str| {
        unserved("apiVersion", format!("no cluster serves {kind} in {:.80}; use {right}", manifest.api_version()))
    };
    let own_kinds = || schemas.definitions.all().iter().map(|served| served.kind.as_str());
    let is_meant_for_us = group.is_empty() || !NEIGHBOURS.contains(&group) && nearest(group, [GROUP]).is_some();
    if let Some(served) = schemas.definitions.find(kind, version).filter(|served| group == served.group) {
        Role::Queueing(served)
    } else if kind == queue_policy::KIND && (is_meant_for_us || nearest(group, [queue_policy::GROUP]).is_some()) {
        wrong_version(queue_policy::API_VERSION)
    } else if group == queue_policy::GROUP && !own_kinds().any(|own| own == kind) {
        unserved("kind", format!("{group} has no kind {kind:.80}{}", suggestion(Some(queue_policy::KIND))))
    } else if (is_meant_for_us || group == queue_policy::GROUP) && own_kinds().any(|own| own == kind) {
        wrong_version(v1beta2::API_VERSION)
    } else if group == GROUP && kind == "Configuration" {
        wrong_version("config.kueue.x-k8s.io/v1beta2")
    } else if group == GROUP || group == "batch" && !["Job", "CronJob"].contains(&kind) {
        let near = if group == GROUP { nearest(kind, own_kinds()) } else { nearest(kind, ["Job", "CronJob"]) };
        unserved("kind", format!("{group} has no kind {kind:.80}{}", suggestion(near)))
    } else if group.is_empty() && kind == "Job" || group == "batch" && version != "v1" {
        wrong_version("batch/v1")
    } else if let Some(schema) =
        kuota_snapshot::kind_of(&manifest.object).and_then(|_| schemas.built_in.kind(group, kind))
    {
        if version == "v1" {
            Role::Setting(schema)
        } else {
            wrong_version(format!("{group}/v1").trim_start_matches('/'))
        }
    } else if group == "batch" || kuota_jobs::identities().any(|it| (it.group, it.kind) == (group, kind)) {
        Role::Job
    } else {
        Role::Other
    }
}
