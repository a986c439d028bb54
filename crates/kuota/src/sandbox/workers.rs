//! The simulated machines of the worker clusters.

use std::collections::HashMap;

use futures::future::select_all;
use kuota_api::keys::annotation::MULTIKUEUE_ORIGIN_UID;
use kuota_sandbox::{Api, Change, Simulation, Watch, worker_name};

use super::session::JOBS;

pub(super) struct Workers(Vec<Worker>);

struct Worker {
    name: String,
    simulation: Simulation,
    jobs: Watch,
    /// The UID of each Job, by that of its original in the manager.
    copies: HashMap<String, String>,
}

impl Workers {
    pub fn start(apis: &[Api]) -> Self {
        let start = |(index, api): (usize, &Api)| Worker {
            name: worker_name(index),
            simulation: Simulation::start(api),
            jobs: api.watch(JOBS),
            copies: HashMap::new(),
        };
        Self(apis.iter().enumerate().map(start).collect())
    }

    /// As [`Simulation::is_stranded`], for a Job of the manager.
    pub fn is_stranded(&self, job: &str) -> bool {
        self.0.iter().any(|worker| worker.copies.get(job).is_some_and(|copy| worker.simulation.is_stranded(copy)))
    }

    /// As [`Simulation::notice`]. It must be polled for the workers' Jobs to be followed.
    pub async fn notice(&mut self) -> Option<String> {
        let notices: Vec<_> = self.0.iter_mut().map(|worker| Box::pin(worker.notice())).collect();
        if notices.is_empty() { None } else { Some(select_all(notices).await.0) }
    }
}

impl Worker {
    async fn notice(&mut self) -> String {
        loop {
            tokio::select! {
                Some(notice) = self.simulation.notice() => return format!("{}: {notice}", self.name),
                change = self.jobs.next() => self.follow(&change),
            }
        }
    }

    fn follow(&mut self, change: &Change) {
        let (Change::Stored(job) | Change::Deleted(job)) = change;
        let [original, own] = [&job["metadata"]["annotations"][MULTIKUEUE_ORIGIN_UID], &job["metadata"]["uid"]];
        match (original.as_str().zip(own.as_str()), change) {
            (Some((original, own)), Change::Stored(_)) => _ = self.copies.insert(original.into(), own.into()),
            (Some((original, _)), Change::Deleted(_)) => _ = self.copies.remove(original),
            (None, _) => {}
        }
    }
}
