//! The order of the checks: queues and what they refer to first, then the jobs against them.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use kuota_api::config::Configuration;
use kuota_manifests::{Manifest, Manifests, ProblemKind};
use kuota_snapshot::{Snapshot, Topic};
use serde_json::Value;

use crate::advice::cohorts::Cohorts;
use crate::advice::fit::{Fit, Referents};
use crate::advice::{conflicts, fleet, policies, provisioning, references, topology, units};
use crate::fault::Faults;
use crate::jobs::{Jobs, is_owned};
use crate::json::named;
use crate::refusal::kinds::{Role, role_of};
use crate::schema::Schemas;
use crate::world::World;
use crate::{Code, Finding, Report, configuration, refusal};

/// What the files are checked against, apart from each other.
#[derive(Default)]
pub struct Basis {
    /// For objects that name none. Unset is `default`.
    pub namespace: Option<String>,
    /// It wins over one among the files, which wins over the cluster's.
    pub config: Option<Configuration>,
    pub cluster: Option<Snapshot>,
}

/// An object that is not a job.
struct Definition<'a> {
    manifest: &'a Manifest,
    /// Empty if its kind has none.
    namespace: &'a str,
    stored: Value,
    faults: Faults,
    is_replaced: bool,
}

pub fn check(manifests: &Manifests, basis: Basis) -> Report {
    let mut report = Report { files: manifests.files, ..Report::default() };
    for problem in &manifests.problems {
        if problem.kind == ProblemKind::Empty && !manifests.objects.is_empty() {
            report.note(&problem.to_string());
        } else {
            report.add_problem(problem);
        }
    }
    let namespace = basis.namespace.as_deref().unwrap_or("default");
    let config = config_in_force(&manifests.objects, basis.config, basis.cluster.as_ref(), &mut report);
    let (schemas, mut world) = (Schemas::default(), World::new(config, basis.cluster));

    let (mut definitions, jobs) = sort_out(&manifests.objects, namespace, &schemas, &mut report);
    compare(&mut definitions);
    for Definition { manifest, namespace, stored, faults, .. } in definitions.iter_mut().filter(|it| !it.is_replaced) {
        world.apply(&manifest.object, stored, namespace, &schemas, faults);
    }
    manifests.unrendered.iter().for_each(|template| world.expect(template, namespace));
    let of_jobs = jobs.iter().map(|job| job.namespace().unwrap_or(namespace));
    let namespaces: BTreeSet<_> = definitions.iter().map(|it| it.namespace).chain(of_jobs).collect();
    world.assume_namespaces(&namespaces);
    world.snapshot.vacate_nodes();

    advise(&mut definitions, &world);
    let mut fit = Fit::new(&world);
    let charts = fit.charts();
    for Definition { manifest, namespace, stored, mut faults, is_replaced } in definitions {
        if !is_replaced {
            topology::check_flavor(manifest, &charts, &mut faults);
        }
        if manifest.kind() == "Workload" && !faults.has_errors() && !is_owned(&stored) {
            let why = fit.check(stored, manifest, namespace, &mut world);
            why.into_iter().for_each(|why| faults.add(Code::NeverFits, "spec.queueName", why));
        }
        report.add_faults(manifest, faults);
    }
    let referents = Referents::among(&manifests.objects, namespace);
    let mut checker = Jobs { schemas: &schemas, world: &mut world, fit, referents, earlier: HashMap::new() };
    for job in jobs {
        checker.check(job, job.namespace().unwrap_or(namespace), &mut report);
    }
    checker.fit.check_groups(checker.world, &mut report);
    let is_unread =
        |it: &Finding| matches!(it.code, Code::Unreadable | Code::TooLarge | Code::Syntax | Code::NotAnObject);
    if report.errors.iter().any(is_unread) && !report.warnings.is_empty() {
        report.note("some warnings may be only for want of what could not be read");
    }
    report.checked = manifests.objects.len() - report.skipped;
    report.sort();
    report
}

fn config_in_force(
    manifests: &[Manifest],
    given: Option<Configuration>,
    cluster: Option<&Snapshot>,
    report: &mut Report,
) -> Option<Configuration> {
    let found = configuration::among(manifests, report).filter(|_| given.is_none());
    found.iter().for_each(|(_, origin)| report.note(&format!("the Configuration at {origin} is taken to be in force")));
    let notices = cluster.map_or(&[][..], Snapshot::notices);
    notices.iter().for_each(|notice| report.note(&notice.message));
    let is_guessed = notices.iter().any(|notice| notice.topic == Topic::Configuration);
    given.or(found.map(|(config, _)| config)).or_else(|| Some(cluster.filter(|_| !is_guessed)?.config().clone()))
}

/// Checks each definition by itself, and sets the jobs aside.
fn sort_out<'a>(
    manifests: &'a [Manifest],
    namespace: &'a str,
    schemas: &Schemas,
    report: &mut Report,
) -> (Vec<Definition<'a>>, Vec<&'a Manifest>) {
    let (mut definitions, mut jobs) = (Vec::new(), Vec::new());
    for manifest in manifests.iter().filter(|manifest| !configuration::is_configuration(manifest)) {
        let mut define = |is_namespaced: bool, check: &dyn Fn(Value, &mut Faults) -> Value| {
            let namespace = if is_namespaced { manifest.namespace().unwrap_or(namespace) } else { "" };
            let mut faults = Faults::default();
            let stored = check(manifest.object.clone(), &mut faults);
            definitions.push(Definition { manifest, namespace, stored, faults, is_replaced: false });
        };
        match role_of(manifest, schemas) {
            Role::Queueing(served) => {
                define(served.is_namespaced, &|object, faults| {
                    refusal::queueing::check(object, served, schemas, faults)
                });
            }
            Role::Setting(schema) => define(refusal::is_namespaced_setting(&manifest.object), &|mut object, faults| {
                refusal::check_setting(&mut object, schema, schemas, faults);
                object
            }),
            Role::Job => jobs.push(manifest),
            Role::Unserved(faults) => report.add_faults(manifest, faults),
            Role::Other => report.skipped += 1,
        }
    }
    (definitions, jobs)
}

/// Of several definitions of one object, the last is the one that others are checked against.
fn compare(definitions: &mut [Definition]) {
    let mut latest = HashMap::new();
    for index in 0..definitions.len() {
        let Definition { manifest, namespace, .. } = definitions[index];
        let Some(name) = named(&manifest.object["metadata"]["name"]) else { continue };
        let earlier = latest.insert((manifest.kind(), namespace, name), index);
        if let Some(Ok([earlier, own])) = earlier.map(|earlier| definitions.get_disjoint_mut([earlier, index])) {
            earlier.is_replaced = true;
            if !own.faults.has_errors() && !earlier.faults.has_errors() {
                conflicts::check(&own.stored, &earlier.stored, earlier.manifest, &mut own.faults);
            }
        }
    }
}

fn advise(definitions: &mut [Definition], world: &World) {
    let (cohorts, lifecycle) = (Cohorts::of(world), LazyCell::new(|| world.snapshot.lifecycle()));
    for Definition { manifest, namespace, stored, faults, is_replaced } in definitions {
        if manifest.kind() == kuota_api::queue_policy::KIND && !*is_replaced && !faults.has_errors() {
            crate::advice::queue_policy::check(manifest.name(), world, &lifecycle, faults);
        }
        if manifest.group() != kuota_api::keys::GROUP {
            continue;
        }
        references::of_queueing(stored, namespace, world, faults);
        // Here an amount is still spelt as it was typed.
        units::of_queueing(&manifest.object, faults);
        policies::check(stored, world, faults);
        provisioning::of_queueing(stored, world, faults);
        fleet::check(stored, faults);
        // An update keeps the selector that the cluster's object has.
        let merged = kuota_snapshot::kind_of(stored).and_then(|kind| world.get(kind, namespace, manifest.name()));
        policies::check_selector(merged.filter(|_| !*is_replaced).unwrap_or(stored), faults);
        if !*is_replaced {
            cohorts.check(stored, world, faults);
        }
    }
}
