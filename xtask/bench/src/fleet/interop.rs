//! Checks that a fleet can move from Kueue to Kuota one cluster at a time. It measures nothing.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use kuota_sandbox::{Api, Patch, Programs, holds};
use serde_json::{Value, json};

use super::Fleet;
use crate::driver::{ROOMY, WORKLOADS};
use crate::progress;
use crate::rig::{Controller, Extras};

const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Job,
    JobSet,
    PodGroup,
}

const KINDS: [Kind; 3] = [Kind::Job, Kind::JobSet, Kind::PodGroup];

struct Trial {
    manager: Api,
    worker: Api,
    kind: Kind,
    name: String,
}

/// The manager is replaced by `successor` while jobs run, if that is given.
pub async fn run(
    programs: &Programs,
    [manager, worker]: [Controller<'_>; 2],
    successor: Option<Controller<'_>>,
    keep_logs: bool,
) -> anyhow::Result<()> {
    let (frameworks, definitions) = (vec!["jobset.x-k8s.io/jobset", "pod"], vec![job_set_definition()]);
    let extras = Extras { frameworks, definitions, ..Extras::default() };
    let mut fleet = Fleet::start(programs, (manager, &[worker]), 100, &extras, keep_logs).await?;
    for site in fleet.workers.iter_mut().chain([&mut fleet.manager]) {
        site.rig.plane.start_builtin_controllers(&["garbage-collector-controller"])?;
    }
    let (manager, worker) =
        (fleet.manager.driver.api.clone(), fleet.workers.first().context("no worker")?.driver.api.clone());
    let trials = |purpose: &str| {
        let name = |kind| format!("{kind:?}-{purpose}").to_lowercase();
        KINDS.map(|kind| Trial { manager: manager.clone(), worker: worker.clone(), kind, name: name(kind) })
    };
    let (ended, stopped, inherited) = (trials("ended"), trials("stopped"), trials("inherited"));
    let mut copies = Vec::new();
    let play = async {
        for (ended, stopped) in ended.iter().zip(&stopped) {
            ended.submit().await?;
            ended.finish().await?;
            stopped.submit().await?;
            stopped.evict_and_delete().await?;
            progress(format_args!("  {:?}: sent, finished, evicted, sent again and deleted", ended.kind));
        }
        for trial in inherited.iter().filter(|_| successor.is_some()) {
            copies.push(trial.submit().await?);
        }
        anyhow::Ok(())
    };
    tokio::select! {
        outcome = play => outcome?,
        error = fleet.failure() => return Err(error),
    }
    let Some(successor) = successor else { return Ok(()) };
    fleet.manager.rig.replace_controller(successor, &extras).await?;
    fleet.manager.rig.pause(Duration::from_secs(5)).await?;
    for (trial, copies) in inherited.iter().zip(copies) {
        ensure!(trial.await_run().await? == copies, "{} was started anew by the new manager", trial.name);
        trial.finish().await?;
        progress(format_args!("  {:?}: ran on under the new manager, and finished", trial.kind));
    }
    Ok(())
}

impl Trial {
    fn collection(&self) -> &'static str {
        match self.kind {
            Kind::Job => "/apis/batch/v1/namespaces/load/jobs",
            Kind::JobSet => "/apis/jobset.x-k8s.io/v1alpha2/namespaces/load/jobsets",
            Kind::PodGroup => "/api/v1/namespaces/load/pods",
        }
    }

    fn objects(&self) -> Vec<Value> {
        let container = json!({"name": "c", "image": "i", "resources": {"requests": {"cpu": "1"}}});
        let pod = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
        let metadata = json!({"name": self.name, "labels": {"kueue.x-k8s.io/queue-name": ROOMY, "trial": self.name}});
        let member = |index: u8| {
            let mut metadata = metadata.clone();
            metadata["name"] = format!("{}-{index}", self.name).into();
            metadata["labels"]["kueue.x-k8s.io/pod-group-name"] = self.name.as_str().into();
            metadata["annotations"] = json!({"kueue.x-k8s.io/pod-group-total-count": "2"});
            json!({"metadata": metadata, "spec": pod["spec"]})
        };
        match self.kind {
            Kind::Job => vec![json!({"metadata": metadata, "spec": {"template": pod}})],
            Kind::JobSet => {
                let spec =
                    json!({"replicatedJobs": [{"name": "a", "replicas": 1, "template": {"spec": {"template": pod}}}]});
                vec![
                    json!({"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata, "spec": spec}),
                ]
            }
            Kind::PodGroup => vec![member(0), member(1)],
        }
    }

    /// Returns the UIDs of the copies that run.
    async fn submit(&self) -> anyhow::Result<Vec<Value>> {
        for object in self.objects() {
            self.manager.post(self.collection(), &object).await?;
        }
        self.await_run().await
    }

    async fn await_run(&self) -> anyhow::Result<Vec<Value>> {
        let is_admitted = |it: &Value| holds(it, "Admitted").is_some() && it["status"]["clusterName"] == "worker-1";
        self.until("was not admitted", &self.manager, WORKLOADS, 1, is_admitted).await?;
        let runs = |it: &Value| it["spec"]["suspend"] != true && it["spec"]["schedulingGates"][0].is_null();
        let copies =
            self.until("does not run in the worker", &self.worker, self.collection(), self.objects().len(), runs);
        Ok(copies.await?.iter().map(|copy| copy["metadata"]["uid"].clone()).collect())
    }

    async fn finish(&self) -> anyhow::Result<()> {
        let now = format!("{:.0}", jiff::Timestamp::now());
        let holding =
            |kind| json!({"type": kind, "status": "True", "reason": "Done", "message": "", "lastTransitionTime": now});
        let status = match self.kind {
            Kind::Job => {
                let conditions = ["SuccessCriteriaMet", "Complete"].map(holding);
                json!({"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions})
            }
            Kind::JobSet => json!({"terminalState": "Completed", "conditions": [holding("Completed")]}),
            Kind::PodGroup => json!({"phase": "Succeeded"}),
        };
        for path in self.paths() {
            self.worker.patch(&(path + "/status"), Patch::Merge, &json!({"status": status})).await?;
        }
        let has_ended = |it: &Value| {
            holds(it, "Complete").or(holds(it, "Completed")).is_some() || it["status"]["phase"] == "Succeeded"
        };
        self.until("did not end here", &self.manager, self.collection(), self.objects().len(), has_ended).await?;
        let has_succeeded = |it: &Value| holds(it, "Finished").is_some_and(|it| it["reason"] == "Succeeded");
        self.until("did not succeed", &self.manager, WORKLOADS, 1, has_succeeded).await?;
        self.await_departure().await
    }

    async fn evict_and_delete(&self) -> anyhow::Result<()> {
        let workloads = self.until("has no Workload", &self.manager, WORKLOADS, 1, |_| true).await?;
        let name = workloads.first().and_then(|it| it["metadata"]["name"].as_str()).unwrap_or_default();
        let activate = async |is_active: bool| {
            self.manager
                .patch(&format!("{WORKLOADS}/{name}"), Patch::Merge, &json!({"spec": {"active": is_active}}))
                .await
        };
        activate(false).await?;
        self.until("kept its quota", &self.manager, WORKLOADS, 1, |it| holds(it, "QuotaReserved").is_none()).await?;
        self.await_departure().await?;
        activate(true).await?;
        self.await_run().await?;
        // A group whose pods are deleted waits for their replacements.
        let paths =
            if matches!(self.kind, Kind::PodGroup) { vec![format!("{WORKLOADS}/{name}")] } else { self.paths() };
        for path in paths {
            self.manager.delete(&path, &json!({"propagationPolicy": "Background"})).await?;
        }
        self.await_departure().await
    }

    async fn await_departure(&self) -> anyhow::Result<()> {
        self.until("stays in the worker", &self.worker, self.collection(), 0, |_| true).await?;
        self.until("keeps a Workload in the worker", &self.worker, WORKLOADS, 0, |_| true).await.map(drop)
    }

    fn paths(&self) -> Vec<String> {
        let path =
            |it: &Value| format!("{}/{}", self.collection(), it["metadata"]["name"].as_str().unwrap_or_default());
        self.objects().iter().map(path).collect()
    }

    /// Waits until it has that many objects in the collection, and all pass.
    async fn until(
        &self,
        failure: &str,
        api: &Api,
        collection: &str,
        count: usize,
        passes: impl Fn(&Value) -> bool,
    ) -> anyhow::Result<Vec<Value>> {
        let deadline = Instant::now() + PATIENCE;
        let outline =
            |it: &Value| json!([it["metadata"]["deletionTimestamp"], it["metadata"]["finalizers"], it["status"]]);
        loop {
            let mut own = api.get(collection).await?["items"].as_array().cloned().unwrap_or_default();
            own.retain(|it| it["metadata"]["name"].as_str().is_some_and(|name| name.contains(&self.name)));
            if own.len() == count && own.iter().all(&passes) {
                return Ok(own);
            }
            if Instant::now() >= deadline {
                bail!("{} {failure}: {}", self.name, own.iter().map(outline).collect::<Value>());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

/// Without a schema, since no operator runs.
fn job_set_definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "metadata": {"name": "jobsets.jobset.x-k8s.io"},
        "spec": {
            "group": "jobset.x-k8s.io",
            "scope": "Namespaced",
            "names": {"kind": "JobSet", "plural": "jobsets"},
            "versions": [{"name": "v1alpha2", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
        },
    })
}
