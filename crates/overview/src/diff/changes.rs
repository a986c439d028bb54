//! Lays the manifests over the cluster, and tells what that changes.

use std::collections::BTreeSet;

use kuota_api::validation::FieldError;
use kuota_api::{keys, queue_policy};
use kuota_check::{Basis, Finding, Report, check};
use kuota_manifests::{Manifest, Manifests};
use kuota_snapshot::{Applied, Snapshot, kind_of};
use kuota_terminal::printable;

use super::ObjectChange;
use super::fields::{differences, text};

/// Why nothing can be predicted.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Each line begins with a place.
    #[error("the cluster would refuse this change:\n{}", .0.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<String>),
    #[error("nothing can be predicted without the right to list the cluster's {0}")]
    Unread(&'static str),
}

pub(super) struct Proposal<'a> {
    pub after: Snapshot,
    pub changes: Vec<ObjectChange>,
    /// The manifests that change something, in their order.
    pub steps: Vec<&'a Manifest>,
    /// What `kuota check` says of those, each with its place.
    pub warnings: Vec<String>,
}

/// A mistyped kind of the API's own group counts, so that it is refused.
pub(super) fn bears_on_quota(manifest: &Manifest) -> bool {
    let is_ours = [keys::GROUP, queue_policy::GROUP].contains(&manifest.group());
    manifest.kind() != "Workload" && (is_ours || kind_of(&manifest.object).is_some())
}

pub(super) fn propose<'a>(before: &Snapshot, files: &'a Manifests, namespace: &str) -> Result<Proposal<'a>, Refusal> {
    let report = checked(before, files, namespace);
    if !report.errors.is_empty() {
        return Err(Refusal::Invalid(report.errors.iter().map(placed).collect()));
    }
    let (mut after, mut touched) = (before.clone(), Vec::new());
    for manifest in &files.objects {
        let refusal = |errors: Vec<FieldError>| {
            let line = |error: &FieldError| {
                format!("{}: {}: {error}", manifest.place_of(error.path.as_str()), manifest.title())
            };
            Refusal::Invalid(errors.iter().map(line).collect())
        };
        touched.extend(after.apply(&manifest.object, namespace).map_err(refusal)?.map(|applied| (manifest, applied)));
    }
    let (mut changes, mut steps, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (manifest, applied) in &touched {
        let Some(change) = change(before, &after, applied) else { continue };
        steps.push(*manifest);
        changes.extend(seen.insert((applied.kind, &applied.namespace, &applied.name)).then_some(change));
    }
    let changed: BTreeSet<_> = steps.iter().map(|manifest| (manifest.kind(), manifest.name())).collect();
    let is_of_change = |finding: &&Finding| {
        finding.object.as_ref().is_some_and(|object| changed.contains(&(object.kind.as_str(), object.name.as_str())))
    };
    let warnings = report.warnings.iter().filter(is_of_change).map(placed).collect();
    Ok(Proposal { after, changes, steps, warnings })
}

/// A manifest that is invalid alone may be valid with the fields that the cluster's object keeps.
fn checked(cluster: &Snapshot, files: &Manifests, namespace: &str) -> Report {
    let basis = || Basis { namespace: Some(namespace.to_owned()), cluster: Some(cluster.clone()), ..Basis::default() };
    let report = check(files, basis());
    if report.errors.is_empty() {
        return report;
    }
    let mut objects = files.objects.clone();
    for manifest in &mut objects {
        if let Some(completed) = cluster.completed(&manifest.object, namespace) {
            manifest.object = completed;
        }
    }
    check(&Manifests { objects, ..Manifests::default() }, basis())
}

fn placed(finding: &Finding) -> String {
    let point: String = finding.line.iter().chain(&finding.column).map(|number| format!(":{number}")).collect();
    let object = finding.object.as_ref().map(|object| format!("{} {}: ", object.kind, object.name));
    let field = finding.field.as_ref().map(|field| format!("{field}: "));
    format!("{}{point}: {}{}{}", finding.file, object.unwrap_or_default(), field.unwrap_or_default(), finding.message)
}

fn change(before: &Snapshot, after: &Snapshot, applied: &Applied) -> Option<ObjectChange> {
    let Applied { kind, namespace, name, .. } = applied;
    let (old, new) = (before.object(*kind, namespace, name), after.object(*kind, namespace, name)?);
    let fields = differences(old, new);
    (old.is_none() || !fields.is_empty()).then(|| ObjectChange {
        api_version: text(&new["apiVersion"]).to_owned(),
        kind: text(&new["kind"]).to_owned(),
        namespace: namespace.to_string(),
        name: name.to_string(),
        created: old.is_none(),
        fields,
    })
}
