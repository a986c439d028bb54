//! The checks of one job, in the order in which a cluster would meet its faults.

use std::collections::HashMap;

use kuota_api::validation::Path;
use kuota_jobs::{Identity, Policy, queue_of};
use kuota_manifests::Manifest;
use serde_json::{Value, json};

use crate::advice::fit::{Fit, Referents};
use crate::advice::{conflicts, labels, provisioning, references, units};
use crate::fault::{Fault, Faults};
use crate::json::{items, named};
use crate::schema::Schemas;
use crate::world::World;
use crate::{Code, Report, refusal};

pub(crate) struct Jobs<'a, 'w> {
    pub schemas: &'w Schemas,
    pub world: &'w mut World,
    pub fit: Fit<'a>,
    pub referents: Referents<'a>,
    /// By kind, namespace and name.
    pub earlier: HashMap<(&'a str, &'a str, &'a str), &'a Manifest>,
}

/// Whether a controller made the object, which then is in a dump of a cluster and is queued through its owner.
pub(crate) fn is_owned(object: &Value) -> bool {
    items(&object["metadata"]["ownerReferences"]).iter().any(|it| it["controller"] == true && it["kind"] != "CronJob")
}

impl<'a> Jobs<'a, '_> {
    pub fn check(&mut self, manifest: &'a Manifest, namespace: &'a str, report: &mut Report) {
        let (group, kind) = (manifest.group(), manifest.kind());
        let is_service = ["", "apps"].contains(&group) && !labels::mention_queueing(&manifest.object);
        let is_queued_anyway = self.policy(namespace).covers(&Value::Null)
            && self.world.manages_namespace(namespace)
            && self.is_enabled(group, kind);
        if is_service && !is_queued_anyway {
            report.skipped += 1;
            return;
        }
        let (mut job, mut faults) = (manifest.object.clone(), Faults::default());
        refusal::jobs::check(&mut job, group, self.schemas, &mut faults);
        units::of_job(&job, &mut faults);
        if let Some(name) = named(&manifest.object["metadata"]["name"])
            && let Some(earlier) = self.earlier.insert((kind, namespace, name), manifest)
        {
            conflicts::check(&manifest.object, &earlier.object, earlier, &mut faults);
        }
        if kind == "CronJob" {
            labels::check_cron_job(&job, &mut faults);
            let mut of_job = Faults::default();
            self.submit(next_job(&job), manifest, namespace, !faults.has_errors(), &mut of_job, report);
            add_for_template(of_job, &mut faults);
        } else {
            self.submit(job, manifest, namespace, !faults.has_errors(), &mut faults, report);
        }
        report.add_faults(manifest, faults);
    }

    fn submit(
        &mut self,
        mut job: Value,
        manifest: &'a Manifest,
        namespace: &'a str,
        is_sound: bool,
        faults: &mut Faults,
        report: &mut Report,
    ) {
        let is_it = |it: &&Identity| job["kind"] == it.kind && manifest.group() == it.group;
        let Some(identity) = kuota_jobs::identities().find(is_it) else { return };
        let exemption = if manifest.version() != identity.version {
            Some(format!("a {} is queued only as {}", identity.kind, identity.api_version()))
        } else if !self.is_enabled(identity.group, identity.kind) {
            Some(format!("integrations.frameworks does not list {}", identity.framework))
        } else if !self.world.manages_namespace(namespace) {
            Some(format!("managedJobsNamespaceSelector does not select the namespace {namespace:.63}"))
        } else {
            None
        };
        if let Some(why) = exemption {
            if queue_of(&job).is_some() {
                faults.add(
                    Code::NotQueued,
                    references::queue_path(&job),
                    format!("this will run outside quota: {why}"),
                );
            }
            return;
        }
        self.referents.attach(&mut job, identity.group, namespace);
        refusal::jobs::call_webhooks(&mut job, identity.group, self.policy(namespace), faults);
        if is_owned(&job) {
            return;
        }
        labels::check(&job, &self.world.config, faults);
        provisioning::of_job(&job, faults);
        if queue_of(&job).is_none() {
            return;
        }
        if !self.world.has_queues() {
            return report
                .note("the files define no queues, so jobs were checked by themselves; add the queues, or --cluster");
        }
        references::of_job(&job, namespace, self.world, faults);
        if is_sound && !faults.has_errors() {
            let path = references::queue_path(&job);
            let why = self.fit.check(job, manifest, namespace, self.world);
            why.into_iter().for_each(|why| faults.add(Code::NeverFits, path.as_str(), why));
        }
    }

    fn policy(&self, namespace: &str) -> Policy {
        Policy {
            manage_jobs_without_queue_name: self.world.config.manage_jobs_without_queue_name,
            use_default_queue: self.world.has_default_queue(namespace),
        }
    }

    fn is_enabled(&self, group: &str, kind: &str) -> bool {
        kuota_jobs::enabled_identities(&self.world.config).any(|it| (it.group, it.kind) == (group, kind))
    }
}

fn next_job(cron_job: &Value) -> Value {
    let template = &cron_job["spec"]["jobTemplate"];
    let [labels, annotations] = ["labels", "annotations"].map(|map| &template["metadata"][map]);
    let metadata = json!({"name": "next", "labels": labels, "annotations": annotations});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]})
}

/// No webhook sees a CronJob, so what they would refuse is refused only once a Job is due.
fn add_for_template(of_job: Faults, faults: &mut Faults) {
    let inside = |fault: Fault| Fault { path: Path::new("spec.jobTemplate").child(fault.path.as_str()), ..fault };
    let (errors, warnings): (Vec<_>, Vec<_>) =
        of_job.0.into_iter().map(inside).partition(|fault| fault.code.severity() == crate::Severity::Error);
    refusal::jobs::postpone(Faults(errors), "Jobs", faults);
    warnings.into_iter().for_each(|fault| faults.push(fault));
}
