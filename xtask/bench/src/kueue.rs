//! A Kueue manager outside the cluster.
//!
//! It reads certificates from two fixed folders under `/`. So that no one need be root, it runs as it does in its
//! image: alone in a root folder of its own, here in a user namespace.

use std::ffi::OsString;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kuota_sandbox::ControlPlane;
use serde_json::{Value, json};

use crate::driver::retry;
use crate::{process, rig};

const CERTIFICATE_FOLDERS: [&str; 3] = ["webhook", "visibility", "etc/kueue/metrics/certs"];

pub struct Kueue {
    binary: PathBuf,
    objects: Vec<Value>,
    /// The Configuration that the release ships.
    shipped: Value,
}

struct Endpoints {
    webhook_port: u16,
    visibility_port: u16,
    ca_bundle: String,
}

impl Kueue {
    /// Finds what is wrong with the arguments before anything has been measured.
    pub fn check(binary: &Path, manifests: &Path) -> anyhow::Result<Self> {
        let binary = process::program(binary)?;
        let read = || parse(&fs::read(manifests)?);
        let (objects, shipped) = read().with_context(|| format!("cannot use {}", manifests.display()))?;
        let (root, name) = binary.parent().zip(binary.file_name()).context("the binary is in no folder")?;
        let command = confined(root, Path::new("/").join(name));
        let trial = Command::new(&command[0]).args(&command[1..]).arg("-h").output();
        let trial = trial.context("cannot run unshare, which util-linux provides")?;
        ensure!(
            trial.status.success(),
            "cannot run {} in a folder of its own ({}): it must be statically linked, and this user must be allowed \
             user namespaces",
            binary.display(),
            String::from_utf8_lossy(&trial.stderr).trim()
        );
        Ok(Self { binary, objects, shipped })
    }

    /// The tag of the release's image, if that is a version.
    pub fn version(&self) -> Option<String> {
        let deployment = self.objects.iter().find(|object| object["kind"] == "Deployment")?;
        let tag = deployment.pointer("/spec/template/spec/containers/0/image")?.as_str()?.rsplit_once(':')?.1;
        tag.starts_with('v').then(|| tag.to_owned())
    }

    /// Creates the release's objects and the manager's root folder. Returns the command that starts the manager.
    pub async fn install(&self, plane: &ControlPlane, extras: &rig::Extras) -> anyhow::Result<Vec<OsString>> {
        let service = self.objects.iter().find_map(|object| object.pointer("/webhooks/0/clientConfig/service"));
        let service = service.context("the manifests have no webhook")?;
        let host = format!("{}.{}.svc", text(&service["name"]), text(&service["namespace"]));
        let identity = rcgen::generate_simple_self_signed([host])?;
        let root = plane.folder().join("kueue");
        for folder in CERTIFICATE_FOLDERS.map(|folder| root.join(folder)) {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("tls.crt"), identity.cert.pem())?;
            fs::write(folder.join("tls.key"), identity.signing_key.serialize_pem())?;
        }
        let manager = root.join("manager");
        fs::hard_link(&self.binary, &manager).or_else(|_| fs::copy(&self.binary, &manager).map(drop))?;
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(plane.kubeconfig())?)?;
        let authority = &mut kubeconfig["clusters"][0]["cluster"]["certificate-authority"];
        fs::copy(text(authority), root.join("ca.crt"))?;
        *authority = "/ca.crt".into();
        fs::write(root.join("kubeconfig"), kubeconfig.to_string())?;

        let [webhook_port, visibility_port, health_port, metrics_port] = free_ports()?;
        let endpoints =
            Endpoints { webhook_port, visibility_port, ca_bundle: BASE64_STANDARD.encode(identity.cert.pem()) };
        self.create_objects(plane, &endpoints).await?;
        let local = json!({
            "namespace": service["namespace"],
            "internalCertManagement": {"enable": false},
            "health": {"healthProbeBindAddress": format!("127.0.0.1:{health_port}")},
            "metrics": {"bindAddress": format!("127.0.0.1:{metrics_port}")},
            "webhook": {"host": "127.0.0.1", "port": webhook_port, "certDir": "/webhook"},
            "visibilityServer": {"bindAddress": "127.0.0.1", "bindPort": visibility_port},
        });
        let layers = [&self.shipped, &local, &rig::configuration(false, extras)];
        let settings = layers.into_iter().filter_map(Value::as_object).flatten();
        let settings: Value = settings.map(|(key, value)| (key.clone(), value.clone())).collect();
        fs::write(root.join("configuration.json"), settings.to_string())?;

        let mut command = confined(&root, "/manager".into());
        command.extend(["--config=/configuration.json".into(), "--kubeconfig=/kubeconfig".into()]);
        Ok(command)
    }

    async fn create_objects(&self, plane: &ControlPlane, endpoints: &Endpoints) -> anyhow::Result<()> {
        let api = plane.api();
        for object in self.objects.iter().filter(|object| object["kind"] != "Deployment") {
            let mut object = object.clone();
            point_at_loopback(&mut object, endpoints);
            let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
            let path = api.collection(text(&object["apiVersion"]), kind).await?.path(text(&metadata["namespace"]));
            api.post(&path, &object).await.with_context(|| format!("creating {kind} {}", metadata["name"]))?;
        }
        for crd in self.objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition") {
            let (spec, kind) = (&crd["spec"], text(&crd["spec"]["names"]["kind"]));
            let version = format!("{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]));
            retry(kind, async || Ok(api.collection(&version, kind).await?)).await?;
        }
        // Aggregated discovery, which the manager reads once, lags behind.
        tokio::time::sleep(Duration::from_secs(2)).await;
        Ok(())
    }
}

/// The program replaces `unshare`, so the process that is measured is the program's.
fn confined(root: &Path, program: PathBuf) -> Vec<OsString> {
    vec!["unshare".into(), "--map-root-user".into(), "--root".into(), root.into(), program.into()]
}

/// The objects of a release, and the Configuration among them.
fn parse(mut manifests: &[u8]) -> anyhow::Result<(Vec<Value>, Value)> {
    let options = serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false, emit_comments: false };
    let mut objects = Vec::new();
    for document in serde_saphyr::read_with_options::<_, Value>(&mut manifests, options) {
        match document? {
            Value::Null => {}
            object if object["kind"].is_string() => objects.push(object),
            _ => bail!("document {} is not a Kubernetes object", objects.len() + 1),
        }
    }
    let shipped = objects.iter().find_map(|object| object["data"]["controller_manager_config.yaml"].as_str());
    let shipped = serde_saphyr::from_str(shipped.context("it has no ConfigMap with Kueue's Configuration")?)?;
    Ok((objects, shipped))
}

fn point_at_loopback(object: &mut Value, endpoints: &Endpoints) {
    let redirect = |hook: &mut Value| {
        hook["clientConfig"]["service"]["port"] = endpoints.webhook_port.into();
        hook["clientConfig"]["caBundle"] = endpoints.ca_bundle.as_str().into();
    };
    if object["kind"] == "Service" {
        object["spec"] = json!({"type": "ExternalName", "externalName": "localhost"});
    } else if object["kind"] == "APIService" {
        object["spec"]["service"]["port"] = endpoints.visibility_port.into();
    } else if let Some(Value::Array(hooks)) = object.get_mut("webhooks") {
        hooks.iter_mut().for_each(redirect);
    } else if let Some(hook) = object.pointer_mut("/spec/conversion/webhook") {
        redirect(hook);
    }
}

fn free_ports() -> std::io::Result<[u16; 4]> {
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let [a, b, c, d] = [listen()?, listen()?, listen()?, listen()?].map(|listener| listener.local_addr());
    Ok([a?, b?, c?, d?].map(|address| address.port()))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASE: &str = "# A release
---
kind: ConfigMap
data:
  controller_manager_config.yaml: |
    webhook: {port: 9443}
---
---
kind: CustomResourceDefinition
spec: {conversion: {webhook: {clientConfig: {service: {name: hooks}}}}}
";

    #[test]
    fn a_release_is_read_however_it_was_saved() {
        let (objects, shipped) = parse(RELEASE.as_bytes()).unwrap();
        assert_eq!((objects.len(), &shipped), (2, &json!({"webhook": {"port": 9443}})));
        let windows = format!("\u{feff}{}", RELEASE.replace('\n', "\r\n"));
        assert_eq!(parse(windows.as_bytes()).unwrap(), (objects, shipped));
    }

    #[test]
    fn other_files_are_refused_with_the_reason() {
        assert!(parse(b"kind: Namespace").unwrap_err().to_string().contains("no ConfigMap"));
        assert_eq!(parse(b"just text").unwrap_err().to_string(), "document 1 is not a Kubernetes object");
    }

    #[test]
    fn only_what_calls_the_manager_is_changed() {
        let (mut objects, _) = parse(RELEASE.as_bytes()).unwrap();
        let settings = objects[0].clone();
        let endpoints = Endpoints { webhook_port: 1, visibility_port: 2, ca_bundle: "Q0E=".into() };
        objects.iter_mut().for_each(|object| point_at_loopback(object, &endpoints));
        assert_eq!(objects[0], settings);
        let expected = json!({"service": {"name": "hooks", "port": 1}, "caBundle": "Q0E="});
        assert_eq!(objects[1]["spec"]["conversion"]["webhook"]["clientConfig"], expected);
    }
}
