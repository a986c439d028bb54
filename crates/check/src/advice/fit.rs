//! Asks the engine whether a job could ever be admitted.

use std::collections::BTreeMap;

use kuota_jobs::{REFERENT, pods};
use kuota_lifecycle::record::{Kind, Stored, Workload};
use kuota_lifecycle::{DeviceCause, Lifecycle};
use kuota_manifests::Manifest;
use kuota_snapshot::NotQueued;
use serde_json::Value;

use crate::fault::Faults;
use crate::json::named;
use crate::world::World;
use crate::{Code, Report};

pub(crate) struct Fit<'a> {
    lifecycle: Lifecycle,
    /// The pods of each group, by namespace and name, which are judged once all are known.
    groups: BTreeMap<(&'a str, String), Vec<&'a Manifest>>,
}

impl<'a> Fit<'a> {
    pub fn new(world: &World) -> Self {
        Self { lifecycle: world.snapshot.lifecycle(), groups: BTreeMap::new() }
    }

    pub fn charts(&self) -> Vec<kuota_engine::Chart> {
        self.lifecycle.engine().charts()
    }

    /// Why the job or Workload `object`, which was read from `manifest`, can never start.
    pub fn check(
        &mut self,
        mut object: Value,
        manifest: &'a Manifest,
        namespace: &'a str,
        world: &mut World,
    ) -> Option<String> {
        // Their replicas are all alike, and are admitted one by one.
        if object["kind"] == pods::DEPLOYMENT.kind || object["kind"] == "LeaderWorkerSet" {
            object
                .pointer_mut("/spec/replicas")
                .filter(|it| it.as_u64() > Some(1))
                .into_iter()
                .for_each(|it| *it = 1.into());
        }
        match world.snapshot.workloads_of(&self.lifecycle, &object, namespace) {
            Ok(workloads) => self.judge(workloads.first()?, world),
            Err(NotQueued::InPodGroup(group)) => {
                self.groups.entry((namespace, group)).or_default().push(manifest);
                None
            }
            Err(_) => None,
        }
    }

    pub fn check_groups(mut self, world: &mut World, report: &mut Report) {
        for ((namespace, group), members) in std::mem::take(&mut self.groups) {
            let pods: Vec<_> = members.iter().map(|member| &member.object).collect();
            // Of more pods than the group's size, some would only replace others.
            let size = pods::Membership::of(pods[0]).and_then(|it| it.total_count).map_or(0, |count| count as usize);
            let workload = world.snapshot.workload_of_pods(&self.lifecycle, &pods[..size.min(pods.len())], namespace);
            if let Some(message) = workload.ok().and_then(|workload| self.judge(&workload, world)) {
                let mut faults = Faults::default();
                let path = super::references::queue_path(pods[0]);
                faults.add(Code::NeverFits, path, format!("with the other pods of group {group}, {message}"));
                report.add_faults(members[0], faults);
            }
        }
    }

    fn judge(&mut self, workload: &Stored<Workload>, world: &World) -> Option<String> {
        let waiting = self.lifecycle.as_waiting(workload)?;
        if let Some(trouble) = self.lifecycle.device_trouble(workload) {
            return is_certain(trouble.cause, world).then(|| format!("this will wait: {}", trouble.message));
        }
        let queue = waiting.standing.queue.as_str();
        let is_in_cohort = named(&world.get(Kind::ClusterQueue, "", queue)?["spec"]["cohortName"]).is_some();
        if is_in_cohort && (world.has_refused_quota || world.snapshot.lacks(Kind::Cohort)) {
            return None;
        }
        let causes = self.lifecycle.why_never_fits(&waiting)?;
        Some(format!("this can never fit ClusterQueue {queue}, even when nothing else runs: {causes}"))
    }
}

/// Whether the cluster would have the same trouble with a job's devices, and it is not reported elsewhere.
fn is_certain(cause: DeviceCause, world: &World) -> bool {
    let knows = |kind| !world.snapshot.lacks(kind) && (world.is_live || world.snapshot.records(kind).next().is_some());
    match cause {
        DeviceCause::Uncountable | DeviceCause::SelectorFails => true,
        DeviceCause::ClassUnmapped => {
            world.is_config_known && world.config.resources == world.snapshot.config().resources
        }
        // A driver brings these, so files seldom have them.
        DeviceCause::ClassMissing => knows(Kind::DeviceClass),
        DeviceCause::TooFewDevices => knows(Kind::DeviceSlice),
        DeviceCause::TemplateMissing | DeviceCause::Unlisted | DeviceCause::Unreadable => false,
    }
}

/// The objects that jobs take their pods from, such as a TrainJob's runtime, by kind, namespace and name.
pub(crate) struct Referents<'a>(BTreeMap<(&'a str, &'a str, &'a str), &'a Value>);

impl<'a> Referents<'a> {
    pub fn among(manifests: &'a [Manifest], namespace: &'a str) -> Self {
        let referent = |manifest: &'a Manifest| {
            let mut kinds = kuota_jobs::kinds().iter().flat_map(|kind| kind.referent_kinds());
            let kind = kinds.find(|it| (it.api_version, it.kind) == (manifest.api_version(), manifest.kind()))?;
            let namespace = if kind.namespaced { manifest.namespace().unwrap_or(namespace) } else { "" };
            Some(((manifest.kind(), namespace, manifest.name()), &manifest.object))
        };
        Self(manifests.iter().filter_map(referent).collect())
    }

    pub fn attach(&self, job: &mut Value, group: &str, namespace: &str) {
        let kind = kuota_jobs::by_group_kind(group, crate::json::text(&job["kind"]));
        let referent = kind.and_then(|kind| kind.reference(job)).and_then(|reference| {
            let namespace = if reference.kind.namespaced { namespace } else { "" };
            self.0.get(&(reference.kind.kind, namespace, reference.name)).map(|object| (*object).clone())
        });
        if let Some(referent) = referent {
            job[REFERENT] = referent;
        }
    }
}
