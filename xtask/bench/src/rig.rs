//! A control plane with the controller under test, and the meters on both.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use kuota_sandbox::{API_SERVER, ControlPlane, Options, Program, Programs};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::Client;
use crate::kueue::Kueue;
use crate::process::Process;
use crate::progress;
use crate::requests::{Writes, await_quiet};

pub const CONTROLLER: &str = "controller";

#[derive(Clone, Copy)]
pub enum Controller<'a> {
    Kuota(&'a Path),
    Kueue(&'a Kueue),
}

/// What a cluster has besides Jobs.
#[derive(Clone, Default)]
pub struct Extras {
    pub frameworks: Vec<&'static str>,
    /// Their CRDs.
    pub definitions: Vec<Value>,
    pub api_server_flags: Vec<String>,
}

pub struct Rig {
    pub plane: ControlPlane,
    pub client: Client,
    /// Starts the controller, given `--config`.
    command: Vec<OsString>,
}

/// What has been spent: CPU in milliseconds, and writes.
#[derive(Clone)]
pub struct Cost {
    pub controller: f64,
    pub api_server: f64,
    pub etcd: f64,
    pub driver: f64,
    pub writes: Writes,
}

impl Cost {
    /// Adds `other` that many times: -1 takes it away.
    pub fn plus(self, times: f64, other: &Self) -> Self {
        Self {
            controller: self.controller + times * other.controller,
            api_server: self.api_server + times * other.api_server,
            etcd: self.etcd + times * other.etcd,
            driver: self.driver + times * other.driver,
            writes: self.writes.plus(times, &other.writes),
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        self.clone().plus(-1.0, earlier)
    }

    pub fn announce(&self, stage: &str) {
        let Self { controller, api_server, etcd, driver, writes } = self;
        progress(format_args!(
            "  {stage}, CPU in ms: controller {controller}, API server {api_server}, etcd {etcd}, driver {driver}"
        ));
        progress(format_args!("  {stage}, writes: {}", writes.breakdown()));
        progress(format_args!("  {stage}, conversions: {}", writes.conversions));
    }
}

/// The settings that both controllers get.
pub fn configuration(elect: bool, extras: &Extras) -> Value {
    json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "integrations": {"frameworks": ([&["batch/job"][..], &extras.frameworks].concat())},
        "leaderElection": {"leaderElect": elect},
        "clientConnection": {"qps": -1, "burst": 500},
    })
}

impl Rig {
    /// Returns once the controller serves.
    pub async fn start(programs: &Programs, controller: Controller<'_>, keep_logs: bool) -> anyhow::Result<Self> {
        Self::start_with(programs, controller, &Extras::default(), keep_logs).await
    }

    pub async fn start_with(
        programs: &Programs,
        controller: Controller<'_>,
        extras: &Extras,
        keep_logs: bool,
    ) -> anyhow::Result<Self> {
        let plane = ControlPlane::start(
            programs,
            &Options { keep_logs, api_server_flags: extras.api_server_flags.clone(), ..Options::default() },
        )
        .await?;
        if keep_logs {
            progress(format_args!("logs and kubeconfig: {}", plane.folder().display()));
        }
        let client = Client::new(&plane.kubeconfig()).await?;
        for definition in &extras.definitions {
            plane.api().post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition).await?;
        }
        let mut rig = Self { plane, client, command: Vec::new() };
        rig.replace_controller(controller, extras).await?;
        Ok(rig)
    }

    /// Kills the one that runs, if any. Kueue can only be a cluster's first.
    pub async fn replace_controller(&mut self, controller: Controller<'_>, extras: &Extras) -> anyhow::Result<()> {
        match controller {
            Controller::Kuota(binary) => {
                self.command = vec![binary.into(), "run".into(), "--standalone".into()];
                spawn_kuota(&mut self.plane, &self.command, CONTROLLER, &configuration(false, extras))?;
            }
            Controller::Kueue(kueue) => {
                self.command = kueue.install(&self.plane, extras).await?;
                self.plane.spawn(CONTROLLER, &self.command)?;
            }
        }
        Ok(self.plane.await_controller(CONTROLLER).await?)
    }

    /// Starts a Kuota that stands for election.
    pub fn start_replica(&mut self, name: &str) -> anyhow::Result<()> {
        spawn_kuota(&mut self.plane, &self.command, name, &configuration(true, &Extras::default()))
    }

    /// Does `work`, unless a process ends that should not.
    pub async fn attend<T>(&mut self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        tokio::select! {
            outcome = work => outcome,
            error = self.plane.failure() => Err(error.into()),
        }
    }

    pub async fn pause(&mut self, time: Duration) -> anyhow::Result<()> {
        self.attend(async {
            sleep(time).await;
            Ok(())
        })
        .await
    }

    pub fn process(&mut self, name: &str) -> anyhow::Result<Process> {
        Ok(Process(self.plane.process_id(name)?))
    }

    /// Everything so far. A controller that is not running has spent nothing.
    pub async fn cost(&mut self) -> anyhow::Result<Cost> {
        let writes = Writes::read(&self.client).await?;
        Ok(Cost {
            controller: self.process(CONTROLLER).map_or(Ok(0.0), Process::cpu_ms)?,
            api_server: self.process(API_SERVER)?.cpu_ms()?,
            etcd: self.process(Program::Etcd.name())?.cpu_ms()?,
            driver: Process(std::process::id()).cpu_ms()?,
            writes,
        })
    }

    /// Everything so far, once the cluster is quiet.
    pub async fn await_quiet(&mut self) -> anyhow::Result<Cost> {
        let client = self.client.clone();
        self.attend(await_quiet(&client)).await?;
        self.cost().await
    }
}

fn spawn_kuota(plane: &mut ControlPlane, command: &[OsString], name: &str, config: &Value) -> anyhow::Result<()> {
    let file = plane.folder().join(format!("{name}.json"));
    std::fs::write(&file, config.to_string())?;
    Ok(plane.spawn(name, command.iter().cloned().chain(["--config".into(), file.into()]))?)
}
