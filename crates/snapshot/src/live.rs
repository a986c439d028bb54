//! Reads a cluster that runs Kuota or Kueue.

use std::sync::{Mutex, PoisonError};

use futures::future::join_all;
use kuota_api::config::Configuration;
use kuota_lifecycle::record::{Body, Kind};

use crate::list::{Collection, Failure};
use crate::nodes::{self, ROOM_ASSUMED};
use crate::{Nodes, Snapshot, Topic, system_time};

/// Fair sharing with the strategies that Kueue's documentation starts from.
const FAIR_SHARING: &str = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n\
    fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}";

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Replaces the cluster's own, which is then not looked for.
    pub config: Option<Configuration>,
    /// For questions about queues alone.
    pub without_workloads: bool,
    /// Reads only this namespace's LocalQueues and Workloads, and does without ClusterQueues if it must.
    pub namespace: Option<String>,
    pub nodes: Nodes,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the cluster: {0}")]
    Unreachable(String),
    #[error("the cluster does not accept your credentials (Unauthorized)")]
    Unauthorized,
    #[error("the cluster has no ClusterQueue API, so neither Kuota nor Kueue is installed in it")]
    NotInstalled,
    #[error("cannot read the cluster's {plural}: {cause}")]
    Unread { plural: String, cause: String },
}

impl Snapshot {
    /// Lists every kind once. ClusterQueues must be readable. Any other kind that is forbidden or not served is
    /// left out with a [notice](Self::notices), and [`lacks`](Self::lacks) says so.
    pub async fn read(client: &kube::Client, reading: Reading) -> Result<Self, Error> {
        let (mut snapshot, _) = Self::read_collections(client, reading).await?;
        snapshot.read_also(client, Kind::ProvisioningConfig, None).await;
        snapshot.add_remarks();
        Ok(snapshot)
    }

    /// Also returns the collections that could be read.
    pub(crate) async fn read_collections(
        client: &kube::Client,
        reading: Reading,
    ) -> Result<(Self, Vec<Collection>), Error> {
        let is_config_given = reading.config.is_some();
        let (mut snapshot, unknown) = Self::configured(client, reading.config).await?;
        let catalog = snapshot.catalog.clone();
        let is_wanted = |kind: &Kind| match kind {
            Kind::Job(_) => false,
            kind => *kind != Kind::Workload || !reading.without_workloads,
        };
        let only = reading.namespace.as_deref();
        let kinds = catalog.watched().chain([Kind::Logbook]).chain(snapshot.device_kinds().iter().copied());
        let mut collections = snapshot.list_all(client, kinds.filter(is_wanted).collect(), only).await?;
        if only.is_none() && snapshot.wants_nodes(reading.nodes) {
            collections.extend(snapshot.list_all(client, nodes::KINDS.into(), None).await?);
        } else {
            snapshot.unread.extend(nodes::KINDS);
        }
        snapshot.is_live = true;
        snapshot.unread.extend(collections.iter().filter(|it| !it.namespace.is_empty()).map(|it| it.kind));
        snapshot.unread.extend(reading.without_workloads.then_some(Kind::Workload));
        // They are not worth a watch.
        snapshot.unread.insert(Kind::ProvisioningConfig);
        if !is_config_given {
            snapshot.guess_configuration(unknown);
        }
        snapshot.now = system_time();
        Ok((snapshot, collections))
    }

    /// Returns the collections that could be read.
    async fn list_all(
        &mut self,
        client: &kube::Client,
        kinds: Vec<Kind>,
        only: Option<&str>,
    ) -> Result<Vec<Collection>, Error> {
        let catalog = self.catalog.clone();
        let mut collections: Vec<_> = kinds.into_iter().map(|kind| Collection::new(&catalog, kind, only)).collect();
        let shared = Mutex::new(&mut *self);
        let lists = collections.iter_mut().map(|collection| {
            let (kind, shared) = (collection.kind, &shared);
            collection.list(client, &catalog, move |object| {
                shared.lock().unwrap_or_else(PoisonError::into_inner).put_stored(kind, object);
            })
        });
        let outcomes = join_all(lists).await;
        for (collection, outcome) in collections.iter().zip(outcomes) {
            outcome.or_else(|failure| self.do_without(collection, failure, only.is_some()))?;
        }
        collections.retain(|collection| !collection.version.is_empty() && !self.lacks(collection.kind));
        Ok(collections)
    }

    /// An empty snapshot, and why its Configuration is only the default if it is.
    async fn configured(client: &kube::Client, given: Option<Configuration>) -> Result<(Self, Option<String>), Error> {
        use kuota_install::Error::{NoAnswer, Refused, Unreachable};
        let empty = |config| Self::empty(config, system_time());
        if let Some(config) = given {
            return Ok((empty(config), None));
        }
        let why = match kuota_install::cluster::configured(client.clone()).await {
            Ok(Some(found)) => {
                let mut snapshot = empty(found.config);
                for what in found.unsupported {
                    snapshot.notice(Topic::Unmodelled, format!("Kuota does not model {what}"));
                }
                return Ok((snapshot, None));
            }
            Ok(None) => "is not stored in the cluster".to_owned(),
            Err(Unreachable { cause, .. } | NoAnswer { cause, .. }) => return Err(Error::Unreachable(cause)),
            Err(Refused { code: 401, .. }) => return Err(Error::Unauthorized),
            Err(Refused { code: 403, .. }) => "is not yours to read".to_owned(),
            Err(error) => format!("cannot be read ({})", error.to_string().replace('\n', "; ")),
        };
        Ok((empty(Configuration::default()), Some(why)))
    }

    /// Only with fair sharing does a ClusterQueue's status show a share. That counts for more than a ConfigMap, which
    /// the controller may not have read yet.
    fn guess_configuration(&mut self, why_unknown: Option<String>) {
        let shows_share = |body: &Body| matches!(body, Body::ClusterQueue(it) if it.status.weighted_share.is_some());
        let mut guesses = Vec::from_iter(
            why_unknown.map(|why| format!("the controller's Configuration {why}, so the defaults are assumed")),
        );
        if !guesses.is_empty() && self.workloads().any(crate::devices::has_claims) {
            guesses.push("they map no DeviceClass, so jobs that wait for devices seem to be held".to_owned());
        }
        if self.config.fair_sharing.is_none() && self.records(Kind::ClusterQueue).any(|it| shows_share(&it.body)) {
            self.config.fair_sharing = kuota_api::config::parse(FAIR_SHARING).ok().and_then(|it| it.fair_sharing);
            guesses.push("fair sharing is taken to be on, as the queues' statuses show it".to_owned());
        }
        if !guesses.is_empty() {
            self.notice(Topic::Configuration, guesses.join("; "));
        }
    }

    fn do_without(&mut self, collection: &Collection, failure: Failure, is_partial: bool) -> Result<(), Error> {
        let plural = &collection.resource.plural;
        let consequence = match (collection.kind, &failure) {
            (_, Failure::NoAnswer(cause)) => return Err(Error::Unreachable(cause.clone())),
            (Kind::ClusterQueue, Failure::NotServed) => return Err(Error::NotInstalled),
            (Kind::ClusterQueue, Failure::Forbidden) if is_partial => "no quota is known",
            (Kind::ClusterQueue, _) | (_, Failure::Refused(_) | Failure::Expired) => {
                return Err(Error::Unread { plural: plural.clone(), cause: failure.to_string() });
            }
            (Kind::DeviceClass, _) if !self.maps_devices() => return Ok(()),
            (Kind::Namespace, _) => "only their names are known to selectors",
            (Kind::Node | Kind::Pod, _) => ROOM_ASSUMED,
            (Kind::Workload, _) => "what runs and waits is not known",
            _ => "they are taken not to exist",
        };
        self.missed.push(collection.kind);
        if matches!(failure, Failure::Forbidden) {
            self.unread.insert(collection.kind);
        }
        // Kueue has no policies, and the logbooks are missed only where there is one.
        if !matches!((collection.kind, &failure), (Kind::Policy, Failure::NotServed) | (Kind::Logbook, _)) {
            self.notice(Topic::Unread, format!("cannot read {plural}: {failure}, so {consequence}"));
        }
        Ok(())
    }
}
