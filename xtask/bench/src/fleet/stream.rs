//! Jobs that a manager sends to two workers, where they end.

use futures::{StreamExt, TryStreamExt, stream};
use kuota_sandbox::Programs;

use super::{Fleet, Site};
use crate::driver::{ROOMY, WORKLOADS};
use crate::report::Column;
use crate::rig::{CONTROLLER, Controller, Cost, Extras};
use crate::sightings::Sightings;
use crate::{figures, progress};

pub const JOBS: usize = 1000;
const WORKERS: usize = 2;
const AT_ONCE: usize = 8;

/// Only the manager is measured, so both get the same workers, which have just enough room for all Jobs.
pub async fn run(
    programs: &Programs,
    [manager, worker]: [Controller<'_>; 2],
    jobs: usize,
    keep_logs: bool,
    column: &mut Column<'_>,
) -> anyhow::Result<()> {
    let (controllers, slots) = ((manager, &[worker; WORKERS][..]), jobs.div_ceil(WORKERS));
    let mut fleet = Fleet::start(programs, controllers, slots, &Extras::default(), keep_logs).await?;
    let at_first = costs(&mut fleet).await?;
    let names: Vec<_> = (0..jobs).map(|number| format!("job-{number}")).collect();
    let sight = |mark| Sightings::start(fleet.manager.rig.client.clone(), format!("{WORKLOADS}?watch=1"), mark);
    let ends = sight(r#""type":"Finished""#);

    progress(format_args!("sending {jobs} Jobs"));
    let begin = std::time::Instant::now();
    let manager = &fleet.manager.driver;
    stream::iter(&names).map(|name| manager.submit(name, ROOMY)).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    manager.starts.until("all starts", |seen| (seen.len() == jobs).then_some(())).await?;
    column.record(figures::FLEET_RATE, jobs as f64 / begin.elapsed().as_secs_f64());
    costs(&mut fleet).await?;

    progress("ending them");
    let mut runs = Vec::new();
    for Site { driver, .. } in &fleet.workers {
        let started = driver.starts.until("its starts", |seen| Some(seen.keys().cloned().collect::<Vec<_>>())).await?;
        runs.extend(started.into_iter().map(|name| (driver, name)));
    }
    column.record(figures::FLEET_WRONG_STARTS, runs.len().abs_diff(jobs) as f64);
    let ending = stream::iter(&runs).map(|(driver, name)| driver.complete(name));
    ending.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    ends.until("all ends", |seen| (seen.len() == jobs).then_some(())).await?;

    let spent: Vec<_> = costs(&mut fleet).await?.iter().zip(&at_first).map(|(last, first)| last.since(first)).collect();
    spent.iter().zip(["the manager", "worker 1", "worker 2"]).for_each(|(cost, name)| cost.announce(name));
    column.record(figures::FLEET_CPU, spent.first().map_or(0.0, |manager| manager.controller) / jobs as f64);
    column.record(figures::FLEET_MEMORY, fleet.manager.rig.process(CONTROLLER)?.peak_mib()?);
    // The driver submits each Job with one write, and ends it with another.
    let writes: f64 = spent.iter().map(|cost| cost.writes.besides_events()).sum();
    column.record(figures::FLEET_WRITES, writes / jobs as f64 - 2.0);
    Ok(())
}

/// The manager's first, once every cluster is quiet.
async fn costs(fleet: &mut Fleet) -> anyhow::Result<Vec<Cost>> {
    let mut sites: Vec<_> = [&mut fleet.manager].into_iter().chain(&mut fleet.workers).collect();
    futures::future::try_join_all(sites.iter_mut().map(|site| site.rig.await_quiet())).await?;
    futures::future::try_join_all(sites.iter_mut().map(|site| site.rig.cost())).await
}
