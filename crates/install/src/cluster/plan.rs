//! What `kuota install` would write, and what it has to say first.

use std::path::{Path, PathBuf};

use kuota_api::config::{Configuration, Loader};
use kuota_api::validation::names;
use serde_json::Value;

use super::found::{DEFAULT_NAMESPACE, Found};
use super::{Cluster, successor};
use crate::installation::CONFIG_KEY;
use crate::json::{items, name, remove_keys, text};
use crate::{DEFAULT_CONFIGURATION, Error, Installation, UNCHOSEN_IMAGE, unused};

/// What is left out stays as the cluster has it, or takes its default in a new one.
#[derive(Debug, Default)]
pub struct Request {
    pub namespace: Option<String>,
    pub image: Option<String>,
    pub config: Option<PathBuf>,
    pub replicas: Option<u32>,
    pub kueue_resource: Option<bool>,
}

pub struct Plan {
    pub objects: Vec<Value>,
    /// What the cluster asks for and Kuota would not do, a line each.
    pub unsupported: Vec<String>,
    /// What else an administrator should know.
    pub notes: Vec<String>,
    pub has_image: bool,
    pub(super) found: Found,
}

impl Cluster {
    /// Only reads.
    pub async fn plan(&self, request: &Request) -> Result<Plan, Error> {
        check_namespace(request.namespace.as_deref())?;
        Plan::new(request, self.survey(request.namespace.as_deref()).await?)
    }
}

impl Plan {
    pub fn for_empty_cluster(request: &Request) -> Result<Self, Error> {
        check_namespace(request.namespace.as_deref())?;
        let namespace = request.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE).to_owned();
        Self::new(request, Found { namespace, ..Found::default() })
    }

    pub fn namespace(&self) -> &str {
        &self.found.namespace
    }

    fn new(request: &Request, found: Found) -> Result<Self, Error> {
        let settings = Settings::read(request.config.as_deref(), &found)?;
        let (mut unsupported, mut notes) = remarks(&found);
        unsupported.extend(settings.refused_gates);
        if !found.is_kuota() {
            let keys = unused::settings(&settings.config).into_iter();
            notes
                .extend(keys.map(|key| format!("The setting {key} has no effect in Kuota, which no job will notice.")));
        }
        let own_image = found.container()["image"].as_str().filter(|_| found.is_kuota());
        let image = request.image.as_deref().or(own_image);
        if image.is_some_and(|image| image.is_empty() || image.contains(char::is_whitespace)) {
            return Err(Error::Declined("--image must be a reference such as REGISTRY/kuota:TAG".to_owned()));
        }
        let installation = Installation {
            replicas: replicas(request, &found, &settings.config)?,
            config: settings.config,
            config_text: settings.text,
            feature_gates: settings.gates,
            image: image.unwrap_or(UNCHOSEN_IMAGE).to_owned(),
            follows_kueue_resource: request.kueue_resource.unwrap_or(found.flag("kueue-resource").is_some()),
        };
        let mut objects = installation.objects();
        for object in &mut objects {
            successor::follow_selector(object, &found);
            match (text(&object["kind"]), &settings.original) {
                ("Deployment", _) => successor::inherit_placement(object, &found, &installation.config),
                ("ConfigMap", Some(original)) => {
                    object["data"][format!("{CONFIG_KEY}.before-kuota")] = original.as_str().into();
                }
                _ => {}
            }
        }
        Ok(Self { objects, unsupported, notes, has_image: image.is_some(), found })
    }
}

pub(super) fn check_namespace(namespace: Option<&str>) -> Result<(), Error> {
    namespace.map_or(Ok(()), names::dns_label).map_err(|rule| Error::Declined(format!("--namespace {rule}")))
}

fn replicas(request: &Request, found: &Found, config: &Configuration) -> Result<u32, Error> {
    let stored = found.deployment.as_ref().and_then(|it| it["spec"]["replicas"].as_u64()?.try_into().ok());
    // Kueue may have been scaled down to make way.
    let chosen = request.replicas.or(stored.filter(|replicas| *replicas > 0));
    match (config.leader_election.leader_elect, chosen) {
        (true, chosen) => Ok(chosen.unwrap_or(Installation::default().replicas)),
        (false, Some(2..)) => {
            Err(Error::Declined("several replicas need leaderElection.leaderElect, or each would admit".to_owned()))
        }
        (false, chosen) => Ok(chosen.unwrap_or(1)),
    }
}

/// What is unsupported, and what is worth a note, in the way that the present controller is deployed.
fn remarks(found: &Found) -> (Vec<String>, Vec<String>) {
    let (mut unsupported, mut notes) = (Vec::new(), Vec::new());
    let Some(deployment) = &found.deployment else { return (unsupported, notes) };
    if found.is_kueue() {
        notes.push(format!(
            "Found Kueue in {}, with the image {}.",
            found.namespace,
            text(&found.container()["image"])
        ));
        for (flag, _) in found.flags() {
            if !["config", "feature-gates"].contains(&flag) && !flag.starts_with("zap-") {
                unsupported.push(format!("the flag --{flag}: it would be dropped"));
            }
        }
        if let Some(requests) = found.container()["resources"].get("requests") {
            notes.push(format!("Kuota's own resource requests replace Kueue's, {requests}. Any limits stay."));
        }
    } else {
        for (flag, _) in found.flags() {
            if !["config", "feature-gates", "kueue-resource"].contains(&flag) && !successor::LOG_FLAGS.contains(&flag) {
                notes.push(format!("The flag --{flag} is not kept."));
            }
        }
    }
    for container in items(&found.pod()["containers"]).iter().filter(|it| *it != found.container()) {
        unsupported
            .push(format!("the container {} beside the controller: it would be dropped", text(&container["name"])));
    }
    let metadata = &deployment["metadata"];
    let owners = items(&metadata["ownerReferences"]).iter();
    let owners = owners.map(|owner| format!("{} {}", text(&owner["kind"]), text(&owner["name"])));
    let argo = metadata["annotations"].get("argocd.argoproj.io/tracking-id").map(|_| "Argo CD".to_owned());
    for keeper in owners.chain(argo) {
        unsupported.push(format!("{keeper} manages the Deployment {}: it would undo the change", name(deployment)));
    }
    if let Some(release) = found.helm_release() {
        if found.is_kuota() {
            unsupported.push(format!("the values of the Helm release {release}: upgrade it with Helm to keep them"));
        }
        notes.push(format!(
            "The Helm release {release} will still list these objects, and `helm uninstall` could delete them with \
             every queue. To have Helm forget it: kubectl delete secret -n {} -l owner=helm,name={release}",
            found.namespace
        ));
    }
    (unsupported, notes)
}

/// A Configuration that Kuota would start with.
pub(super) struct Settings {
    pub config: Configuration,
    text: String,
    gates: Option<String>,
    /// The cluster's own text, if gates had to be taken out of it.
    original: Option<String>,
    pub refused_gates: Vec<String>,
}

impl Settings {
    pub fn read(file: Option<&Path>, found: &Found) -> Result<Self, Error> {
        let (mut text, source) = match (file, &found.config) {
            (Some(file), _) => (read_text(file)?, file.display().to_string()),
            (None, Some(stored)) => stored.clone(),
            (None, None) if found.deployment.is_none() => (DEFAULT_CONFIGURATION.to_owned(), String::new()),
            (None, None) => {
                return Err(Error::Declined(
                    "the controller's Configuration is in no ConfigMap: pass --config".to_owned(),
                ));
            }
        };
        let flags = found.flags().into_iter().filter(|(flag, _)| *flag == "feature-gates");
        let mut gates: Vec<_> =
            flags.flat_map(|(_, list)| list.split(',')).filter(|it| !it.trim().is_empty()).collect();
        let parse = |text: &str, gates: &[&str]| {
            Loader::default().own_namespace(Some(&found.namespace)).feature_gates(Some(&gates.join(","))).parse(text)
        };
        let (mut original, mut refused_gates) = (None, Vec::new());
        for problem in parse(&text, &gates).err().into_iter().flat_map(|error| error.problems) {
            let Some((place, gate)) = problem.key.strip_suffix(']').and_then(|key| key.split_once('[')) else {
                continue;
            };
            match place {
                "--feature-gates" => gates.retain(|setting| setting.split('=').next().map(str::trim) != Some(gate)),
                // A file that was passed is for its author to correct.
                "featureGates" if file.is_none() => {
                    original.get_or_insert_with(|| text.clone());
                    text = without_gate(&text, gate).unwrap_or(text);
                }
                _ => continue,
            }
            refused_gates.push(format!("the feature gate {gate}, which would be dropped: {}", problem.message));
        }
        let config = parse(&text, &gates).map_err(|mut error| {
            error.file = Some(source.clone().into());
            Error::Declined(error.to_string())
        })?;
        if config.namespace != found.namespace {
            let (theirs, ours) = (&config.namespace, &found.namespace);
            return Err(Error::Declined(format!("{source}: namespace: is {theirs}, but Kuota would run in {ours}")));
        }
        let gates = Some(gates.join(",")).filter(|gates| !gates.is_empty());
        Ok(Self { config, text, gates, original, refused_gates })
    }
}

fn without_gate(text: &str, gate: &str) -> Option<String> {
    let mut document: Value = serde_saphyr::from_str(text).ok()?;
    remove_keys(&mut document, "/featureGates", |name| name == gate);
    serde_saphyr::to_string(&document).ok()
}

/// The file as UTF-8, which is all that a ConfigMap holds.
fn read_text(file: &Path) -> Result<String, Error> {
    let unreadable = |cause| Error::Declined(format!("{}: cannot read the Configuration: {cause}", file.display()));
    let limit = kuota_api::config::MAX_BYTES as u64 + 1;
    let bytes = std::io::Read::take(std::fs::File::open(file).map_err(unreadable)?, limit);
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes);
    std::io::read_to_string(decoder).map_err(unreadable)
}

#[cfg(test)]
mod tests;
