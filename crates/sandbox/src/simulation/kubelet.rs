//! Takes every pod that is bound to a node, whoever made that node, through the life that its script describes.

use std::collections::HashMap;
use std::time::Duration;

use kuota_script::Script;
use serde_json::{Value, json};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Notices, has_ended, now};
use crate::api::{Api, ApiError, Patch};
use crate::object::{items, name, namespace, text, uid};
use crate::watch::Change;

/// The exit code of a container that was ended by SIGTERM.
const TERMINATED: u8 = 143;
const RESTART_DELAY: Duration = Duration::from_secs(1);
/// How long the pods of a deleted node outlive it. The real pod garbage collector takes up to a minute.
const ORPHANED_FOR: Duration = Duration::from_secs(2);

pub(super) async fn run(api: Api, notices: Notices) {
    let (mut pods, mut nodes) = (api.watch("/api/v1/pods"), api.watch("/api/v1/nodes"));
    let mut tasks = JoinSet::new();
    let mut lives: HashMap<String, (CancellationToken, AbortHandle)> = HashMap::new();
    loop {
        let change = tokio::select! {
            change = pods.next() => change,
            change = nodes.next() => {
                let Change::Deleted(node) = change else { continue };
                for pod in pods.objects().filter(|pod| pod["spec"]["nodeName"] == name(&node)) {
                    lives.get(uid(pod)).inspect(|(_, task)| task.abort());
                    tasks.spawn(collect_orphan(api.clone(), pod.clone()));
                }
                continue;
            }
        };
        match change {
            Change::Stored(pod) if !text(&pod["spec"]["nodeName"]).is_empty() => {
                let is_deleted = !pod["metadata"]["deletionTimestamp"].is_null();
                let (deletion, _) = lives.entry(uid(&pod).to_owned()).or_insert_with(|| {
                    let deletion = CancellationToken::new();
                    let life = Life { api: api.clone(), notices: notices.clone(), pod, started: now(), restarts: 0 };
                    (deletion.clone(), tasks.spawn(life.live(deletion)))
                });
                if is_deleted {
                    deletion.cancel();
                }
            }
            Change::Stored(_) => {}
            Change::Deleted(pod) => {
                if let Some((_, task)) = lives.remove(uid(&pod)) {
                    task.abort();
                }
            }
        }
        while tasks.try_join_next().is_some() {}
    }
}

/// Ends a pod whose node is gone, as the pod garbage collector would. No kubelet is left to report on its containers.
async fn collect_orphan(api: Api, pod: Value) {
    sleep(ORPHANED_FOR).await;
    if !has_ended(&pod) {
        let disrupted = json!({
            "type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC",
            "message": "The pod's node no longer exists", "lastTransitionTime": now(),
        });
        set_status(&api, &pod, json!({"phase": "Failed", "conditions": [disrupted]})).await;
    }
    remove(&api, &pod).await;
}

/// One pod. All its writes come from one task, so they cannot overtake each other.
struct Life {
    api: Api,
    notices: Notices,
    pod: Value,
    started: String,
    restarts: u32,
}

impl Life {
    async fn live(mut self, deletion: CancellationToken) {
        if !has_ended(&self.pod) {
            let exit_code = self.run_containers(&deletion).await;
            self.report(Some(exit_code)).await;
        }
        deletion.cancelled().await;
        remove(&self.api, &self.pod).await;
    }

    /// Returns the exit code once the containers have stopped for good.
    async fn run_containers(&mut self, deletion: &CancellationToken) -> u8 {
        let script = match Script::of(&self.pod) {
            Ok(script) => script,
            Err(problem) => {
                let _ = self.notices.send(format!("Pod {}/{} fails: {problem}", namespace(&self.pod), name(&self.pod)));
                return 1;
            }
        };
        let restarts = match text(&self.pod["spec"]["restartPolicy"]) {
            "Always" => true,
            "OnFailure" => script.exit_code != 0,
            _ => false,
        };
        let length = if restarts { script.length.max(RESTART_DELAY) } else { script.length };
        while !deletion.is_cancelled() {
            self.report(None).await;
            if deletion.run_until_cancelled(sleep(length)).await.is_some() {
                if !restarts {
                    return script.exit_code;
                }
                self.restarts = self.restarts.saturating_add(1);
            }
        }
        TERMINATED
    }

    async fn report(&self, exit_code: Option<u8>) {
        set_status(&self.api, &self.pod, self.status(exit_code)).await;
    }

    fn status(&self, exit_code: Option<u8>) -> Value {
        let (now, is_running) = (now(), exit_code.is_none());
        let container = |container: &Value, exit_code: Option<u8>, restarts: u32| {
            let state = match exit_code {
                None => json!({"running": {"startedAt": self.started}}),
                Some(code) => {
                    let reason = if code == 0 { "Completed" } else { "Error" };
                    json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": self.started, "finishedAt": now}})
                }
            };
            json!({
                "name": container["name"], "image": text(&container["image"]), "imageID": "", "state": state,
                "ready": is_running, "started": exit_code.is_none(), "restartCount": restarts,
            })
        };
        let spec = &self.pod["spec"];
        let main = items(&spec["containers"]).iter().map(|main| container(main, exit_code, self.restarts));
        let init = items(&spec["initContainers"]).iter();
        let init = init.map(|init| container(init, (!is_running || init["restartPolicy"] != "Always").then_some(0), 0));
        let ready = if is_running { "True" } else { "False" };
        json!({
            "phase": match exit_code { None => "Running", Some(0) => "Succeeded", Some(_) => "Failed" },
            "startTime": self.started,
            "conditions": [
                {"type": "Initialized", "status": "True", "lastTransitionTime": self.started},
                {"type": "ContainersReady", "status": ready, "lastTransitionTime": now},
                {"type": "Ready", "status": ready, "lastTransitionTime": now},
            ],
            "initContainerStatuses": init.collect::<Value>(),
            "containerStatuses": main.collect::<Value>(),
        })
    }
}

async fn set_status(api: &Api, pod: &Value, status: Value) {
    // The UID keeps the patch off a later pod of the same name.
    let patch = json!({"metadata": {"uid": uid(pod)}, "status": status});
    let path = path(pod) + "/status";
    persist(|| api.patch(&path, Patch::Strategic, &patch)).await;
}

async fn remove(api: &Api, pod: &Value) {
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid(pod)}});
    let path = path(pod);
    persist(|| api.delete(&path, &options)).await;
}

fn path(pod: &Value) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", namespace(pod), name(pod))
}

/// Retries while the API server is away. A refusal means that the pod is gone or replaced, and is final.
async fn persist<F: Future<Output = Result<Value, ApiError>>>(write: impl Fn() -> F) {
    while write().await.is_err_and(|error| error.is_transient()) {
        sleep(Duration::from_millis(250)).await;
    }
}
