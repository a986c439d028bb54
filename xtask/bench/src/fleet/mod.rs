//! A manager and two workers, each with Kuota or Kueue.

pub mod interop;
pub mod stream;

use kuota_sandbox::{Patch, Programs, WORKERS, enrol_workers, holds};
use serde_json::json;

use crate::driver::{CLUSTER_QUEUES, Driver, ROOMY, retry};
use crate::rig::{Controller, Extras, Rig};

const NAMESPACE: &str = "kueue-system";
/// Kueue watches a worker from no particular version. The watch cache cannot serve that on an etcd as old as the sandbox's.
const NO_WATCH_CACHE: &str = "--watch-cache=false";

pub struct Site {
    pub rig: Rig,
    pub driver: Driver,
}

pub struct Fleet {
    pub manager: Site,
    pub workers: Vec<Site>,
}

impl Fleet {
    /// Each worker's queue [`ROOMY`] has room for that many Jobs, and the manager's for as many as they have together.
    pub async fn start(
        programs: &Programs,
        (manager, workers): (Controller<'_>, &[Controller<'_>]),
        slots: usize,
        extras: &Extras,
        keep_logs: bool,
    ) -> anyhow::Result<Self> {
        let of_worker = Extras { api_server_flags: vec![NO_WATCH_CACHE.to_owned()], ..extras.clone() };
        let start = async |controller: Controller<'_>, slots, extras| {
            let rig = Rig::start_with(programs, controller, extras, keep_logs).await?;
            let driver = Driver::start(&rig).await?;
            driver.add_queue(ROOMY, slots).await?;
            anyhow::Ok(Site { rig, driver })
        };
        let mut fleet = Self { manager: start(manager, slots * workers.len(), extras).await?, workers: Vec::new() };
        let mut kubeconfigs = Vec::new();
        for controller in workers {
            let worker = start(*controller, slots, &of_worker).await?;
            kubeconfigs.push(worker.rig.plane.portable_kubeconfig()?);
            fleet.workers.push(worker);
        }
        let (api, queue) = (&fleet.manager.driver.api, format!("{CLUSTER_QUEUES}/{ROOMY}"));
        enrol_workers(api, NAMESPACE, &kubeconfigs).await?;
        let checks = json!({"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": WORKERS}]}}});
        api.patch(&queue, Patch::Merge, &checks).await?;
        retry("connecting to the workers", async || {
            let check = api.get(&format!("/apis/{}/admissionchecks/{WORKERS}", kuota_sandbox::KUEUE)).await?;
            let queue = api.get(&queue).await?;
            let is_ready = holds(&check, "Active").is_some_and(|active| active["reason"] == "Active")
                && holds(&queue, "Active")
                    .is_some_and(|it| it["observedGeneration"] == queue["metadata"]["generation"]);
            anyhow::ensure!(is_ready, "{} {}", check["status"], queue["status"]);
            Ok(())
        })
        .await?;
        Ok(fleet)
    }

    /// Resolves when a process has ended that should not.
    pub async fn failure(&mut self) -> anyhow::Error {
        let sites = self.workers.iter_mut().chain([&mut self.manager]);
        futures::future::select_all(sites.map(|site| Box::pin(site.rig.plane.failure()))).await.0.into()
    }
}
