//! Makes one control plane the MultiKueue manager of others.

use base64::prelude::{BASE64_STANDARD, Engine};
use kuota_api::keys::GROUP;
use kuota_api::keys::check_controller::MULTIKUEUE;
use serde_json::{Value, json};

use crate::api::{Api, KUEUE};
use crate::control_plane::ControlPlane;
use crate::error::Error;

/// The name of the MultiKueueConfig, and of the admission check that sends jobs to its workers.
pub const WORKERS: &str = "workers";

/// `worker-1` is the first.
pub fn worker_name(index: usize) -> String {
    format!("worker-{}", index + 1)
}

impl ControlPlane {
    /// The administrator's kubeconfig in a form that names no file.
    pub fn portable_kubeconfig(&self) -> Result<Value, Error> {
        let read = |path: &std::path::Path| std::fs::read(path).map_err(Error::at("read", path));
        let mut kubeconfig: Value = serde_json::from_slice(&read(&self.kubeconfig())?)
            .map_err(|cause| Error::system("read the kubeconfig", cause))?;
        let authority = BASE64_STANDARD.encode(read(&self.folder().join("ca.crt"))?);
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        *cluster = json!({"server": cluster["server"], "certificate-authority-data": authority});
        Ok(kubeconfig)
    }
}

/// Creates the check [`WORKERS`] in the manager, whose controller runs in `namespace`, with a worker for each kubeconfig.
pub async fn enrol_workers(manager: &Api, namespace: &str, kubeconfigs: &[Value]) -> Result<(), Error> {
    let create = async |path: &str, object: Value| {
        manager.post(path, &object).await.map(drop).map_err(|cause| Error::system("enrol the workers", cause))
    };
    let create_own = async |kind: &str, name: &str, spec: Value| {
        let object = json!({"apiVersion": KUEUE, "kind": kind, "metadata": {"name": name}, "spec": spec});
        create(&format!("/apis/{KUEUE}/{}s", kind.to_lowercase()), object).await
    };
    let names: Vec<_> = (0..kubeconfigs.len()).map(worker_name).collect();
    for (name, kubeconfig) in names.iter().zip(kubeconfigs) {
        let secret = json!({"metadata": {"name": name}, "stringData": {"kubeconfig": kubeconfig.to_string()}});
        create(&format!("/api/v1/namespaces/{namespace}/secrets"), secret).await?;
        let source = json!({"kubeConfig": {"locationType": "Secret", "location": name}});
        create_own("MultiKueueCluster", name, json!({"clusterSource": source})).await?;
    }
    create_own("MultiKueueConfig", WORKERS, json!({"clusters": names})).await?;
    let parameters = json!({"apiGroup": GROUP, "kind": "MultiKueueConfig", "name": WORKERS});
    create_own("AdmissionCheck", WORKERS, json!({"controllerName": MULTIKUEUE, "parameters": parameters})).await
}
