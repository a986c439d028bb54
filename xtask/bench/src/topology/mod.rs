//! A stream of gangs that are placed by topology, in an order that leaves nothing to timing.

mod gangs;
mod site;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use kuota_sandbox::{Change, KUEUE, Watch, condition, holds};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::driver::{CLUSTER_QUEUES, Driver, FLAVORS, JOBS, LOCAL_QUEUES, WORKLOADS, object, retry};
use crate::report::Column;
use crate::rig::{CONTROLLER, Rig};
use crate::{figures, progress};
use gangs::{Gang, QUEUE};
use site::{BLOCK, GPU, HOSTNAME, NODES_OF_BLOCK, Placement, RACK, Site};

const SEED: u64 = 1;
const CREATORS: usize = 8;
/// For one step of one gang. A controller that takes longer sees no room where the driver does.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
#[group(id = "topology")]
#[command(next_help_heading = "The suite `topology`")]
pub struct Options {
    /// The number of nodes
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(NODES_OF_BLOCK as i64..100_000))]
    nodes: u32,
    /// The number of Jobs in the stream
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    gangs: u32,
}

/// Returns where each gang was placed.
pub async fn run(mut rig: Rig, options: &Options, column: &mut Column<'_>) -> anyhow::Result<Vec<Placement>> {
    let driver = Driver::start(&rig).await?;
    let at_first = rig.cost().await?;
    progress(format_args!("creating {} nodes", options.nodes));
    rig.attend(set_up(&driver, options.nodes as usize)).await?;
    let with_nodes = rig.await_quiet().await?;
    column.record(figures::NODES_MEMORY, rig.process(CONTROLLER)?.resident_mib()?);

    progress(format_args!("placing {} gangs", options.gangs));
    let placements = rig.attend(play(&driver, options, column)).await?;
    let at_last = rig.await_quiet().await?;
    let (of_stream, gangs) = (at_last.since(&with_nodes), f64::from(options.gangs));
    of_stream.announce("the stream");
    column.record(figures::TOPOLOGY_MEMORY, rig.process(CONTROLLER)?.peak_mib()?);
    column.record(figures::TOPOLOGY_CPU, at_last.since(&at_first).controller / 1e3);
    column.record(figures::GANG_CPU, of_stream.controller / gangs);
    // The driver ends each Job with one write.
    column.record(figures::GANG_WRITES, of_stream.writes.besides_events() / gangs - 1.0);
    Ok(placements)
}

/// One difference changes what is free, so most later ones follow from it.
pub fn compare(of_kuota: &[Placement], of_kueue: &[Placement], column: &mut Column<'_>) {
    let differing: Vec<_> =
        of_kuota.iter().zip(of_kueue).enumerate().filter(|(_, (one, other))| one != other).collect();
    if let Some((number, (ours, theirs))) = differing.first() {
        progress(format_args!(
            "  gang-{number} is the first to differ, in pods by node: Kuota {ours:?}, Kueue {theirs:?}"
        ));
    }
    column.record(figures::OTHER_PLACEMENTS, differing.len() as f64);
}

/// The quota is too large to matter, so a gang waits only for nodes.
async fn set_up(driver: &Driver, nodes: usize) -> anyhow::Result<()> {
    let levels = [BLOCK, RACK, HOSTNAME].map(|label| json!({"nodeLabel": label}));
    let covered = ["cpu", "memory", GPU];
    let quota = |name| json!({"name": name, "nominalQuota": if name == "memory" { "1E" } else { "1P" }});
    let flavor = json!({"name": QUEUE, "resources": covered.map(quota)});
    let groups = json!([{"coveredResources": covered, "flavors": [flavor]}]);
    for (path, kind, spec) in [
        (format!("/apis/{KUEUE}/topologies").as_str(), "Topology", json!({"levels": levels})),
        (FLAVORS, "ResourceFlavor", json!({"nodeLabels": {"pool": "main"}, "topologyName": QUEUE})),
        (CLUSTER_QUEUES, "ClusterQueue", json!({"namespaceSelector": {}, "resourceGroups": groups})),
        (LOCAL_QUEUES, "LocalQueue", json!({"clusterQueue": QUEUE})),
    ] {
        driver.api.post(path, &object(kind, QUEUE, spec)).await?;
    }
    let create = |number| driver.client.create("/api/v1/nodes", site::node(number).to_string());
    stream::iter(0..nodes).map(create).buffer_unordered(CREATORS).try_collect().await
}

/// A gang without room waits while running ones end, one at a time, until there is room. So each is placed on a
/// state that is known beforehand, however long a controller takes.
async fn play(driver: &Driver, options: &Options, column: &mut Column<'_>) -> anyhow::Result<Vec<Placement>> {
    let mut workloads = Workloads { watch: driver.api.watch(WORKLOADS), by_job: HashMap::new() };
    let (mut site, mut dice) = (Site::new(options.nodes as usize), ChaCha8Rng::seed_from_u64(SEED));
    let (mut running, mut placements, mut waited) = (Vec::<(Gang, Placement)>::new(), Vec::new(), 0);
    for number in 0..options.gangs {
        let gang = Gang::draw(number, &mut dice);
        retry(&gang.name, async || driver.client.create(JOBS, gang.job().to_string()).await).await?;
        if !site.has_room(&gang) {
            workloads.until(&gang, "judged", |it| condition(it, "QuotaReserved").map(drop)).await?;
            waited += 1;
        }
        while !site.has_room(&gang) {
            let (ending, placement) = running.remove(dice.random_range(0..running.len()));
            workloads.end(&ending, driver).await?;
            site.give_back(&ending, &placement);
        }
        let placed =
            |it: &Value| site::placement(&it["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]);
        let placement = workloads.until(&gang, "placed", placed).await?;
        site.take(&gang, &placement).with_context(|| format!("the placement of {} is wrong", gang.name))?;
        driver.starts.of(&gang.name).await?;
        placements.push(placement.clone());
        running.push((gang, placement));
        if (number + 1).is_multiple_of(50) {
            progress(format_args!("  {} placed", number + 1));
        }
    }
    for (gang, _) in running {
        workloads.end(&gang, driver).await?;
    }
    column.record(figures::GANGS_WAITED, waited.into());
    Ok(placements)
}

struct Workloads {
    watch: Watch,
    by_job: HashMap<String, Value>,
}

impl Workloads {
    async fn end(&mut self, gang: &Gang, driver: &Driver) -> anyhow::Result<()> {
        driver.complete(&gang.name).await?;
        self.until(gang, "finished", |it| holds(it, "Finished").map(drop)).await
    }

    async fn until<T>(&mut self, gang: &Gang, stage: &str, find: impl Fn(&Value) -> Option<T>) -> anyhow::Result<T> {
        let search = async {
            loop {
                if let Some(found) = self.by_job.get(&gang.name).and_then(&find) {
                    return found;
                }
                if let Change::Stored(workload) = self.watch.next().await {
                    let job = workload["metadata"]["ownerReferences"][0]["name"].as_str().unwrap_or_default();
                    self.by_job.insert(job.to_owned(), workload);
                }
            }
        };
        let found = tokio::time::timeout(PATIENCE, search).await.ok();
        found.with_context(|| {
            let conditions = self.by_job.get(&gang.name).map_or(&Value::Null, |it| &it["status"]["conditions"]);
            format!("{} was not {stage} within {PATIENCE:?}; its conditions are {conditions}", gang.name)
        })
    }
}
