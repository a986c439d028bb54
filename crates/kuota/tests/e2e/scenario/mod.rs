//! Runs every scenario in `testdata/scenarios/`, whose README describes the format.

mod pattern;
mod player;
mod step;

use std::{env, fs};

use futures::{StreamExt, future, stream};
use kuota_sandbox::Api;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::cluster::{CONTROLLER, Cluster};
use crate::crds;
pub use pattern::mismatch;
pub use player::Player;

const SCENARIOS_AT_ONCE: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "anchors")]
    _anchors: IgnoredAny,
    config: Option<Value>,
    #[serde(default)]
    crds: Vec<ForeignKind>,
    #[serde(default, rename = "featureGates")]
    feature_gates: Vec<String>,
    scenarios: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    about: String,
    config: Option<Value>,
    steps: Vec<Value>,
}

/// Another project's kind, installed without a schema.
#[derive(Deserialize, Clone, PartialEq)]
#[serde(deny_unknown_fields)]
struct ForeignKind {
    group: String,
    version: String,
    kind: String,
    plural: String,
}

/// The scenarios that have one configuration, and so share a cluster.
struct Group {
    config: Value,
    kinds: Vec<ForeignKind>,
    feature_gates: Vec<String>,
    scenarios: Vec<Scenario>,
}

#[tokio::test]
async fn every_scenario_passes() {
    let only = env::var("KUOTA_E2E_ONLY").unwrap_or_default();
    let groups = load(&only);
    let total: usize = groups.iter().map(|group| group.scenarios.len()).sum();
    assert!(total > 0, "no scenario has {only:?} in its name");
    let failures = future::join_all(groups.iter().map(run)).await.concat();
    assert!(failures.is_empty(), "{} of {total} scenarios failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// Reads scalars as Kubernetes does, by going through `Value`.
pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let value: Value = serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// The scenarios whose name contains one of the comma-separated texts of `only`.
fn load(only: &str) -> Vec<Group> {
    let entries = fs::read_dir(crate::repository("testdata/scenarios")).expect("the scenarios' folder");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    paths.sort();
    let mut groups = Vec::<Group>::new();
    for path in paths {
        let text = fs::read_to_string(&path).expect("a readable file");
        let file: File = parse_yaml(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        for scenario in file.scenarios {
            if !only.split(',').any(|text| scenario.name.contains(text)) {
                continue;
            }
            let config = scenario.config.clone().or(file.config.clone()).unwrap_or(json!({}));
            let index = groups.iter().position(|group| group.config == config).unwrap_or_else(|| {
                groups.push(Group { config, kinds: Vec::new(), feature_gates: Vec::new(), scenarios: Vec::new() });
                groups.len() - 1
            });
            let group = &mut groups[index];
            group.scenarios.push(scenario);
            group.feature_gates.extend(file.feature_gates.iter().cloned());
            for kind in &file.crds {
                if !group.kinds.contains(kind) {
                    group.kinds.push(kind.clone());
                }
            }
        }
    }
    // The longest goes first, so that the others fit in beside it.
    groups.sort_by_key(|group| std::cmp::Reverse(group.scenarios.len()));
    groups
}

/// Returns the failures.
async fn run(group: &Group) -> Vec<String> {
    let flags = group.feature_gates.iter().map(|gate| format!("--feature-gates={gate}=true"));
    let mut cluster = Cluster::with_flags(flags.collect()).await;
    let api = cluster.api().clone();
    for kind in &group.kinds {
        kind.install(&api).await;
    }
    cluster.start_kuota(CONTROLLER, &group.config).await;
    cluster.start_housekeeping();
    let outcomes = stream::iter(&group.scenarios).map(|scenario| async {
        let outcome = Player::new(api.clone(), &scenario.name).play(&scenario.steps).await;
        println!("{} {}", if outcome.is_ok() { "ok    " } else { "FAILED" }, scenario.name);
        outcome.err().map(|failure| format!("{failure}\n  ({})", scenario.about.trim()))
    });
    let failures: Vec<_> = tokio::select! {
        failures = outcomes.buffer_unordered(SCENARIOS_AT_ONCE).filter_map(future::ready).collect() => failures,
        error = cluster.failure() => panic!("{error}"),
    };
    if !failures.is_empty() {
        cluster.print_logs();
    }
    failures
}

impl ForeignKind {
    async fn install(&self, api: &Api) {
        let Self { group, version, kind, plural } = self;
        let definition = crds::stand_in(group, version, kind, plural, true);
        crds::establish(api, &definition, &format!("{group}/{version}"), kind).await;
    }
}
