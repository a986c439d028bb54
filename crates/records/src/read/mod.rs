//! Objects into records.

mod bulk;
mod devices;
mod fleet;
mod job;
mod live_pod;
mod member;
mod node;
mod pod;
mod policy;
mod provisioning;
mod queue;
mod slice;
mod status;
mod workload;

use kuota_api::keys;
use kuota_engine::Uid;
use kuota_jobs::Detail;
use kuota_jobs::delegation::Delegation;
use kuota_lifecycle::record::{Body, Job, Kind, Meta, PriorityClass, Record, Version};
use serde_json::Value;

use crate::Catalog;
use crate::catalog::Role;
use crate::json::{integer, items, labels, name, text};
pub(crate) use bulk::RecentBulk;
pub(crate) use fleet::{RESERVATION, reservation_text};
pub(crate) use member::TERMINATION_TARGET;
pub(crate) use pod::pod;
pub use provisioning::{ANSWER_TIMEOUT, request as provisioning_request};
pub(crate) use provisioning::{OVERRIDES, STAMP};
pub(crate) use queue::label_selector;
pub(crate) use status::{CONDITION_TYPES, WAITING_FOR_REPLACEMENTS};

/// Only something other than an API server sends an object without these.
#[derive(Debug, thiserror::Error)]
#[error("an object has no UUID or no numeric resourceVersion")]
pub struct NoIdentity;

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Nameless(#[from] NoIdentity),
}

/// Every finalizer counts as another's, since the name of ours depends on the kind.
pub fn identify(object: &Value) -> Result<Meta, NoIdentity> {
    let metadata = &object["metadata"];
    Ok(Meta {
        uid: Uid::parse(text(&metadata["uid"])).ok_or(NoIdentity)?,
        version: Version(text(&metadata["resourceVersion"]).parse().map_err(|_| NoIdentity)?),
        namespace: name(&metadata["namespace"]),
        name: name(&metadata["name"]),
        generation: metadata["generation"].as_i64().unwrap_or(0),
        deleting: !metadata["deletionTimestamp"].is_null(),
        has_finalizer: false,
        has_other_finalizers: !items(&metadata["finalizers"]).is_empty(),
    })
}

impl Catalog {
    /// Parses no more of an object than [`Self::record`] needs.
    pub fn skim(&self, kind: Kind, text: &[u8]) -> serde_json::Result<Value> {
        match kind {
            Kind::Node => return node::PARTS.parse(text),
            Kind::Pod => return live_pod::PARTS.parse(text),
            Kind::Policy | Kind::Logbook => return crate::parse_object(text),
            _ => {}
        }
        // The variables of such a job are merged with those of the object that it refers to.
        if self.has_referents(kind) { Detail::Whole } else { Detail::Skimmed }.parse_readable(text)
    }

    /// The record of an object that refers to no other, and enough of the object for [`Self::follow_up`].
    pub fn read(&self, kind: Kind, text: &[u8]) -> Result<(Value, Record), Unread> {
        if kind == Kind::Workload
            && let Ok(outline) = bulk::OUTLINE.parse(text)
            && let Some(bulk) = self.bulk_of_outline(&outline)
        {
            let (meta, workload) = (self.meta(kind, &outline)?, self.workload(&outline, bulk));
            return Ok((outline, Record { meta, body: Body::Workload(Box::new(workload)) }));
        }
        let object = self.skim(kind, text)?;
        let record = self.record(kind, &object)?;
        Ok((object, record))
    }

    /// Whatever else is wrong with the object is said in its record.
    pub fn record(&self, kind: Kind, object: &Value) -> Result<Record, NoIdentity> {
        let meta = self.meta(kind, object)?;
        let body = self.body(kind, object).unwrap_or_else(|problem| Body::Unreadable { kind, problem: problem.into() });
        Ok(Record { meta, body })
    }

    /// Whether its kind's watch covers the object. Any other could never be seen to go.
    pub fn is_watched(&self, kind: Kind, object: &Value) -> bool {
        !matches!(self.role_of(kind), Some(Role::Pod)) || object["metadata"]["labels"][keys::label::MANAGED] == "true"
    }

    pub(crate) fn finalizer_of(&self, kind: Kind) -> &'static str {
        if matches!(self.role_of(kind), Some(Role::Pod)) {
            keys::finalizer::MANAGED
        } else {
            keys::finalizer::RESOURCE_IN_USE
        }
    }

    fn meta(&self, kind: Kind, object: &Value) -> Result<Meta, NoIdentity> {
        let are_ours = || items(&object["metadata"]["finalizers"]).iter().map(|own| own == self.finalizer_of(kind));
        let (has_finalizer, has_other_finalizers) = (are_ours().any(|is| is), !are_ours().all(|is| is));
        Ok(Meta { has_finalizer, has_other_finalizers, ..identify(object)? })
    }

    fn body(&self, kind: Kind, object: &Value) -> Result<Body, String> {
        let value = || integer(&object["value"]).unwrap_or(0);
        Ok(match kind {
            Kind::Namespace => Body::Namespace(labels(&object["metadata"]["labels"])),
            Kind::LimitRange => Body::LimitRange(Box::new(pod::limit_range(&object["spec"])?)),
            Kind::RuntimeClass => Body::RuntimeClass(pod::resources(&object["overhead"]["podFixed"])?),
            Kind::ClaimTemplate => Body::ClaimTemplate(devices::template(object)),
            Kind::DeviceClass => Body::DeviceClass(Box::new(devices::class(object))),
            Kind::DeviceSlice => Body::DeviceSlice(Box::new(devices::slice(&object["spec"])?)),
            Kind::PriorityClass => {
                Body::PriorityClass(PriorityClass { value: value(), global_default: object["globalDefault"] == true })
            }
            Kind::WorkloadPriorityClass => Body::WorkloadPriorityClass(value()),
            Kind::Topology => Body::Topology(node::levels(&object["spec"])),
            Kind::Node => Body::Node(node::node(object)?),
            Kind::Flavor => Body::Flavor(Box::new(pod::flavor(&object["spec"]))),
            Kind::Check => Body::Check(provisioning::check(object)),
            Kind::ProvisioningConfig => Body::ProvisioningConfig(Box::new(provisioning::config(object))),
            Kind::ProvisioningRequest => Body::ProvisioningRequest(Box::new(provisioning::request(object))),
            Kind::PodTemplate => Body::PodTemplate(provisioning::origin(object)),
            Kind::WorkerList => Body::WorkerList(items(&object["spec"]["clusters"]).iter().map(name).collect()),
            Kind::Worker => Body::Worker(Box::new(fleet::worker(object))),
            Kind::ClusterQueue => Body::ClusterQueue(Box::new(queue::cluster_queue(object)?)),
            Kind::LocalQueue => Body::LocalQueue(Box::new(queue::local_queue(object)?)),
            Kind::Cohort => Body::Cohort(Box::new(queue::cohort(object)?)),
            Kind::Policy => Body::Policy(Box::new(policy::policy(object)?)),
            Kind::Logbook => Body::Logbook(Box::new(crate::logbook::read(&object["data"]).map_err(Into::into))),
            Kind::Workload => Body::Workload(Box::new(self.workload(object, self.bulk(object)))),
            Kind::Pod => Body::LivePod(live_pod::live_pod(object)?),
            Kind::Job(index) => match self.role(index) {
                Role::Suspendable(kind) => Body::Job(Box::new(self.job(index, *kind, object))),
                Role::External(..) => {
                    let managed_by = fleet::managed_by(self.is_sent(kind).then_some(Delegation::EXTERNAL), object);
                    Body::Job(Box::new(Job { external: true, managed_by, ..self.any_job(index, object) }))
                }
                Role::Pod => Body::Member(Box::new(self.member(index, object))),
                Role::Set(kind) => Body::Set(Box::new(self.set(index, *kind, object))),
            },
        })
    }
}
