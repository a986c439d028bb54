//! The `multiKueue` section.

use std::time::Duration;

use super::integrations::MAX_EXTERNAL_FRAMEWORKS;
use super::reader::{Field, Section};
use super::{ExternalFramework, Version};
use crate::validation::names;

const ALL_AT_ONCE: &str = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once";
const INCREMENTAL: &str = "kueue.x-k8s.io/multikueue-dispatcher-incremental";

/// Dispatch of workloads to other clusters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MultiKueue {
    /// How often stray copies are collected. Zero is never.
    pub gc_interval: Duration,
    /// The label value that marks this manager's copies.
    pub origin: String,
    /// How long a worker may be unreachable before its workloads queue again.
    pub worker_lost_timeout: Duration,
    /// Who nominates clusters.
    pub dispatcher_name: String,
    /// `incrementalDispatcherConfig.stepSize`: the clusters that each round adds.
    pub incremental_step_size: u32,
    /// Other kinds that are dispatched.
    pub external_frameworks: Vec<ExternalFramework>,
    /// `clusterProfile.accessProviders`, or its older name `credentialsProviders`.
    pub access_providers: Vec<AccessProvider>,
}

/// A program that gives credentials for a ClusterProfile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccessProvider {
    /// The provider's name in the ClusterProfile.
    pub name: String,
    /// The version of the ExecCredential that the program prints.
    pub api_version: String,
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its further environment, by name and value.
    pub env: Vec<(String, String)>,
    /// Whether it is told about the cluster.
    pub provide_cluster_info: bool,
}

impl MultiKueue {
    /// Whether every worker is offered a workload at once.
    pub fn is_all_at_once(&self) -> bool {
        self.dispatcher_name == ALL_AT_ONCE
    }

    /// Whether workers are offered a workload in rounds. If neither, another controller nominates them.
    pub fn is_incremental(&self) -> bool {
        self.dispatcher_name == INCREMENTAL
    }

    pub(super) fn read(section: &Section<'_>, version: Version) -> Self {
        let dispatcher_name = section.get("dispatcherName").text().unwrap_or_else(|| ALL_AT_ONCE.to_owned());
        let incremental = version.only(Version::V1Beta2, section, "incrementalDispatcherConfig");
        if incremental.is_set() && dispatcher_name != INCREMENTAL {
            incremental.refuse(format!("needs dispatcherName: {INCREMENTAL}"));
        }
        let external = |it: &Field<'_>| it.section(|it| ExternalFramework::read(&it.get("name").required()));
        Self {
            gc_interval: section.get("gcInterval").duration().unwrap_or(Duration::from_mins(1)),
            origin: section.get("origin").name(names::label_value).unwrap_or_else(|| "multikueue".to_owned()),
            worker_lost_timeout: section.get("workerLostTimeout").duration().unwrap_or(Duration::from_mins(15)),
            dispatcher_name,
            incremental_step_size: incremental.section(|it| it.get("stepSize").count(1)).unwrap_or(3),
            external_frameworks: section.get("externalFrameworks").distinct(MAX_EXTERNAL_FRAMEWORKS, external),
            access_providers: version.only(Version::V1Beta2, section, "clusterProfile").section(|profile| {
                let older = profile.get("credentialsProviders");
                let (providers, older_providers) = (profile.get("accessProviders").items(), older.items());
                if !providers.is_empty() && !older_providers.is_empty() {
                    older.refuse("is the older name of accessProviders; use only one of them");
                }
                providers.iter().chain(&older_providers).map(|it| it.section(AccessProvider::read)).collect()
            }),
        }
    }
}

impl AccessProvider {
    fn read(section: &Section<'_>) -> Self {
        let required = |section: &Section<'_>, key| section.get(key).required().text().unwrap_or_default();
        let variable = |it: &Section<'_>| (required(it, "name"), it.get("value").text().unwrap_or_default());
        let name = required(section, "name");
        section.get("execConfig").section(|exec| {
            // A controller has no terminal, so these two have no use beyond being valid.
            exec.get("interactiveMode").required().choice(&[("Never", ()), ("IfAvailable", ()), ("Always", ())]);
            exec.get("installHint").text();
            Self {
                name,
                api_version: required(exec, "apiVersion"),
                command: required(exec, "command"),
                args: exec.get("args").items().iter().map(|it| it.text().unwrap_or_default()).collect(),
                env: exec.get("env").items().iter().map(|it| it.section(variable)).collect(),
                provide_cluster_info: exec.get("provideClusterInfo").boolean().unwrap_or(false),
            }
        })
    }
}
