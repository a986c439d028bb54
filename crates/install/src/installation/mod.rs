//! Everything that runs Kuota in a cluster. The chart, the kustomize base and `kuota install` all come from here.

pub(crate) mod addons;
pub(crate) mod dashboard;
pub(crate) mod deployment;

use kuota_api::config::Configuration;
use serde_json::{Value, json};

use crate::crds::Crd;
use crate::{Endpoint, METRICS_SERVICE, VISIBILITY_SERVICE};

/// The Configuration of a new installation. It queues the kinds that Kueue's own manifests do.
pub const DEFAULT_CONFIGURATION: &str = "\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
  - kubeflow.org/mpijob
  - ray.io/raycluster
  - ray.io/rayjob
  - ray.io/rayservice
  - trainer.kubeflow.org/trainjob
  - workload.codeflare.dev/appwrapper
  - pod
  - deployment
  - statefulset
  - leaderworkerset.x-k8s.io/leaderworkerset
";
/// Stands where nobody has chosen an image yet, under a name that kustomize's `images` can replace.
pub const UNCHOSEN_IMAGE: &str = "kuota";

pub(crate) const CONFIG_MAP: &str = "kueue-manager-config";
pub(crate) const CONFIG_KEY: &str = "controller_manager_config.yaml";
/// Names and other labels are Kueue's, so this one tells whose an object is.
pub(crate) const PART_OF: &str = "app.kubernetes.io/part-of";

/// The choices that the objects depend on.
#[derive(Debug, Clone)]
pub struct Installation {
    /// What `config_text` and `feature_gates` say.
    pub(crate) config: Configuration,
    pub(crate) config_text: String,
    pub(crate) feature_gates: Option<String>,
    pub(crate) image: String,
    pub(crate) replicas: u32,
    pub(crate) follows_kueue_resource: bool,
}

impl Default for Installation {
    fn default() -> Self {
        Self {
            config: kuota_api::config::parse(DEFAULT_CONFIGURATION).expect("the default Configuration is valid"),
            config_text: DEFAULT_CONFIGURATION.to_owned(),
            feature_gates: None,
            image: UNCHOSEN_IMAGE.to_owned(),
            replicas: 2,
            follows_kueue_resource: false,
        }
    }
}

impl Installation {
    /// In an order in which they can be applied.
    pub fn objects(&self) -> Vec<Value> {
        let mut namespace = crate::namespace(&self.config);
        namespace["metadata"]["labels"] = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let parts = [vec![namespace], self.crds(), user_roles(), self.webhooks().into(), self.controller()];
        parts.concat()
    }

    /// Deleting a CRD deletes every queue or Workload, so Helm and Argo CD are told never to.
    pub(crate) fn crds(&self) -> Vec<Value> {
        let shared = self.follows_kueue_resource.then(Crd::kueue_resource);
        let others = [Crd::queue_policy()].into_iter().chain(shared).map(|crd| crd.object());
        let kept = |mut crd: Value| {
            crd["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Delete=false,Prune=false"});
            labelled(crd)
        };
        crate::crds(&Endpoint::service(&self.config)).chain(others).map(kept).collect()
    }

    pub(crate) fn webhooks(&self) -> [Value; 2] {
        crate::webhook_configurations(&self.config, &Endpoint::service(&self.config)).map(labelled)
    }

    /// The Deployment, and what it needs to run and to be reached.
    pub(crate) fn controller(&self) -> Vec<Value> {
        let certificates = &self.config.internal_cert_management;
        let mut objects = crate::controller_rbac(&self.config);
        objects.push(self.namespaced("v1", "ConfigMap", CONFIG_MAP, json!({"data": {CONFIG_KEY: self.config_text}})));
        if certificates.enable {
            // Kuota fills it. It is listed so that it goes with the rest.
            objects.push(self.namespaced("v1", "Secret", &certificates.webhook_secret_name, json!({})));
        }
        for (name, component, port, target) in [
            (certificates.webhook_service_name.as_str(), "webhook-service", 443, "webhook-server"),
            (VISIBILITY_SERVICE, "visibility-service", 443, "visibility"),
            (METRICS_SERVICE, "metrics-service", 8443, "metrics"),
        ] {
            let port = json!({"name": "https", "port": port, "protocol": "TCP", "targetPort": target});
            let spec = json!({"spec": {"selector": pod_selector(), "ports": [port]}});
            let mut service = self.namespaced("v1", "Service", name, spec);
            service["metadata"]["labels"]["app.kubernetes.io/component"] = component.into();
            objects.push(service);
        }
        objects.push(self.deployment());
        // Unlike `minAvailable`, this lets a node with the only replica be drained.
        let budget = json!({"spec": {"maxUnavailable": 1, "selector": {"matchLabels": pod_selector()}}});
        objects.push(self.namespaced("policy/v1", "PodDisruptionBudget", "kueue-manager-pdb", budget));
        for mut api_service in crate::api_services(&self.config) {
            if !certificates.enable {
                // As in Kueue's, since Kuota injects no CA. It is left out where someone else is known to.
                api_service["spec"]["insecureSkipTLSVerify"] = true.into();
            }
            objects.push(api_service);
        }
        objects.into_iter().map(labelled).collect()
    }

    fn namespaced(&self, api_version: &str, kind: &str, name: &str, mut object: Value) -> Value {
        object["apiVersion"] = api_version.into();
        object["kind"] = kind.into();
        object["metadata"] = json!({"name": name, "namespace": self.config.namespace});
        object
    }
}

pub(crate) fn user_roles() -> Vec<Value> {
    crate::user_roles().into_iter().map(labelled).collect()
}

/// Kueue's pods match too, so the Services keep answering through a takeover. Where the Deployment's own selector has
/// other values for these keys, the command and the chart put those in.
fn pod_selector() -> Value {
    json!({"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"})
}

pub(crate) fn labelled(mut object: Value) -> Value {
    let labels = &mut object["metadata"]["labels"];
    labels[PART_OF] = "kuota".into();
    crate::json::add_missing(labels, &pod_selector());
    object
}
