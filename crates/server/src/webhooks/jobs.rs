//! The hooks of whatever is queued: jobs, pods, and the parents that are queued through their pods.

use kuota_api::validation::FieldError;
use kuota_jobs::sets::Parent;
use kuota_jobs::{JobKind, Owner, Policy, Queueing, elastic, pods};
use serde_json::Value;

use super::Hooks;
use super::ancestors::Ancestry;
use crate::admission::{Request, Verdict};
use crate::http::Failure;

#[derive(Clone, Copy)]
pub(super) enum Queued {
    Job(&'static dyn JobKind),
    Pod,
    Parent(&'static Parent),
}

impl Hooks {
    pub(super) async fn default_job(&self, kind: Queued, request: &Request) -> Result<Verdict, Failure> {
        let Request { namespace, object, old_object, .. } = request;
        if (old_object.is_some() && !matches!(kind, Queued::Parent(_))) || !self.manages(namespace).await? {
            return Ok(Verdict::ALLOW);
        }
        if matches!(kind, Queued::Pod) && pods::is_held_by_parent(object, &self.config) {
            return Ok(changed(object, pods::gate));
        }
        // A pod is the last chance to queue the work of a parent that has no queue.
        let leaves_it_to_owner =
            !matches!(kind, Queued::Pod) && Owner::of(object, &self.config).is_some_and(|it| it.of_queued_kind);
        let policy = Policy {
            manage_jobs_without_queue_name: self.config.manage_jobs_without_queue_name,
            use_default_queue: self.view.has_default_queue(namespace) && !leaves_it_to_owner,
        };
        let elastic_cluster = match kind {
            Queued::Job(kind) if elastic::is_elastic_cluster(kind, object) => Some(kind),
            _ => None,
        };
        if !policy.covers(object) && elastic_cluster.is_none() {
            return Ok(Verdict::ALLOW);
        }
        Ok(match self.ancestry(namespace, object).await? {
            Ancestry::ChildOfManaged => {
                elastic_cluster.map_or(Verdict::ALLOW, |kind| changed(object, |job| elastic::add_gate(kind, job)))
            }
            Ancestry::Endless(error) => Verdict::Faults(vec![error]),
            Ancestry::Independent => changed(object, |object| match kind {
                Queued::Job(kind) => {
                    kuota_jobs::apply_defaults(kind, object, policy);
                    let queue = Queueing::of(object).queue_name.filter(|_| !kind.is_exempt(object));
                    let is_sent = queue.is_some_and(|queue| self.view.is_dispatching(namespace, queue));
                    kind.delegation().filter(|_| is_sent).into_iter().for_each(|it| it.hand_over(object));
                }
                Queued::Pod => pods::apply_defaults(object, policy),
                Queued::Parent(parent) => parent.apply_defaults(object, old_object.as_ref(), policy),
            }),
        })
    }

    /// Most updates are fine wherever they are, and do not wait for the view.
    pub(super) async fn validate_job(&self, kind: Queued, request: &Request) -> Result<Verdict, Failure> {
        let Request { namespace, object, old_object, .. } = request;
        let names_queue = |object| Queueing::of(object).queue_name.is_some();
        let leaves_queue = old_object.as_ref().is_some_and(names_queue) && !names_queue(object);
        let has_default_queue =
            leaves_queue && self.manages(namespace).await? && self.view.has_default_queue(namespace);
        let mut errors = faults(kind, object, old_object.as_ref(), has_default_queue);
        if let Queued::Job(kind) = kind {
            let manages_unlabelled = self.config.manage_jobs_without_queue_name;
            errors.extend(kuota_jobs::validate_queued(kind, old_object.as_ref(), object, manages_unlabelled));
        }
        Ok(if errors.is_empty() || !self.manages(namespace).await? { Verdict::ALLOW } else { Verdict::Faults(errors) })
    }
}

fn changed(object: &Value, change: impl FnOnce(&mut Value)) -> Verdict {
    let mut object = object.clone();
    change(&mut object);
    Verdict::Change(object)
}

fn faults(kind: Queued, object: &Value, old: Option<&Value>, has_default_queue: bool) -> Vec<FieldError> {
    match (kind, old) {
        (Queued::Job(kind), None) => kuota_jobs::validate_create(kind, object),
        (Queued::Job(kind), Some(old)) => kuota_jobs::validate_update(kind, old, object, has_default_queue),
        (Queued::Pod, None) => pods::validate_create(object),
        (Queued::Pod, Some(old)) => pods::validate_update(old, object, has_default_queue),
        (Queued::Parent(parent), old) => parent.validate(object, old),
    }
}
