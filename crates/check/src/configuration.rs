//! The controller's Configuration, as it is found among the files.

use kuota_api::config::{self, Configuration, kueue_resource};
use kuota_manifests::Manifest;

use crate::json::text;
use crate::{Code, Finding, Report};

/// The key under which the controller's ConfigMap holds it.
const CONFIG_KEY: &str = "controller_manager_config.yaml";

#[derive(Clone, Copy, PartialEq)]
enum Form {
    File,
    ConfigMap,
    /// The `Kueue` resource, which is laid over the file.
    Resource,
}

fn form_of(manifest: &Manifest) -> Option<Form> {
    match (manifest.group(), manifest.kind()) {
        ("config.kueue.x-k8s.io", _) => Some(Form::File),
        ("", "ConfigMap") if manifest.object["data"][CONFIG_KEY].as_str()?.contains("kueue.x-k8s.io") => {
            Some(Form::ConfigMap)
        }
        (kueue_resource::GROUP, "Kueue") => Some(Form::Resource),
        _ => None,
    }
}

pub(crate) fn is_configuration(manifest: &Manifest) -> bool {
    form_of(manifest).is_some()
}

/// Stands in for one that is not known. It queues every kind, since a job that names a queue is meant for one.
pub(crate) fn assumed() -> Configuration {
    let mut config = Configuration::default();
    config.integrations.frameworks = kuota_jobs::identities().map(|kind| kind.framework.to_owned()).collect();
    config
}

/// The Configuration that the files hold, if they are valid and agree, and where it is.
pub(crate) fn among(manifests: &[Manifest], report: &mut Report) -> Option<(Configuration, String)> {
    let of_resources = |wanted: bool| {
        let forms = manifests.iter().filter_map(|manifest| Some((manifest, form_of(manifest)?)));
        forms.filter(move |(_, form)| (*form == Form::Resource) == wanted)
    };
    let file = agreed(of_resources(false), &Configuration::default(), report);
    let base = file.as_ref().map_or_else(Configuration::default, |(config, _)| config.clone());
    let (config, manifest) = agreed(of_resources(true), &base, report).or(file)?;
    Some((config, manifest.origin().to_string()))
}

fn agreed<'a>(
    manifests: impl Iterator<Item = (&'a Manifest, Form)>,
    base: &Configuration,
    report: &mut Report,
) -> Option<(Configuration, &'a Manifest)> {
    let (mut first, mut is_usable) = (None::<(Configuration, &Manifest)>, true);
    for (manifest, form) in manifests {
        match (read(manifest, form, base, report), &first) {
            (None, _) => is_usable = false,
            (Some(config), None) => first = Some((config, manifest)),
            (Some(config), Some((known, _))) if config == *known => {}
            (Some(_), Some((_, other))) => {
                let message = format!("this Configuration differs from that at {}, so neither is used", other.origin());
                let finding = Finding::new(Code::ConflictingDefinitions, &manifest.place(), message);
                report.add(finding.about(manifest, String::new()));
                is_usable = false;
            }
        }
    }
    first.filter(|_| is_usable)
}

fn read(manifest: &Manifest, form: Form, base: &Configuration, report: &mut Report) -> Option<Configuration> {
    let object = &manifest.object;
    let outcome = match form {
        Form::File => config::parse(&object.to_string()),
        Form::ConfigMap => config::parse(text(&object["data"][CONFIG_KEY])),
        Form::Resource => kueue_resource::read(&object["spec"], base, &|_, _| None).map(|settings| settings.config),
    };
    let problems: Vec<_> = match &outcome {
        Ok(config) => {
            kuota_records::unusable_selectors(config).into_iter().map(|(key, why)| (None, key, why)).collect()
        }
        Err(error) => error.problems.iter().map(|it| (it.line, it.key.clone(), it.message.clone())).collect(),
    };
    for (line, key, message) in &problems {
        let field = if form == Form::ConfigMap { format!("data[{CONFIG_KEY}]") } else { key.clone() };
        let mut place = manifest.place_of_key(&field);
        // In a block of text that begins below its key, the lines are those of the file.
        if form == Form::ConfigMap && manifest.place_of(&field).line > place.line {
            let lines_down = line.and_then(|line| u32::try_from(line.saturating_sub(1)).ok()).unwrap_or(0);
            place = manifest.place_of(&field);
            place.line = place.line.saturating_add(lines_down);
        }
        let message = if key.is_empty() { message.clone() } else { format!("{key}: {message}") };
        report.add(Finding::new(Code::InvalidConfiguration, &place, message).about(manifest, field));
    }
    outcome.ok().filter(|_| problems.is_empty())
}
