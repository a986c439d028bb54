//! What a controller outside the cluster does with the rights of its kubeconfig.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use kuota_api::config::{BindAddress, Configuration};
use kuota_install::standalone::{Serving, aggregate, grant, open_ports, recall, remember, withdraw};
use kuota_server::{Certificate, Delegate, Listener, LiveCertificate};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::ports::{Port, Ports};
use super::vitals::Condition;

const LOOPBACK: &str = "127.0.0.1";
/// The API server has work to do for a new APIService, and the first admissions come first.
const HEAD_START: Duration = Duration::from_millis(500);
const ROLES_IN_FORCE_WITHIN: Duration = Duration::from_mins(1);
const WITHDRAWN_WITHIN: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// The ports other than the webhooks', as the cluster is to know them.
#[derive(Clone)]
pub struct Exposure {
    pub admin: kube::Config,
    pub config: Configuration,
    pub ca: String,
    pub aggregated: u16,
    pub metrics: Option<u16>,
}

/// A port that the Configuration leaves at its default becomes a free one on loopback. Also returns their CA.
pub async fn listen(admin: &kube::Config, config: &Configuration) -> anyhow::Result<(Ports, String)> {
    let default = Configuration::default();
    let (listener, issued) = listen_for_webhooks(admin, config).await?;
    let certificate = LiveCertificate::of(&issued)?;
    let chosen = Some(config.visibility_server.bind_port).filter(|port| *port != default.visibility_server.bind_port);
    let aggregated = Port::bind(&on_loopback(chosen.unwrap_or(0)), certificate.clone()).await?;
    let metrics = match &config.metrics.bind_address {
        None => None,
        unchosen if *unchosen == default.metrics.bind_address => {
            Some(Port::bind(&on_loopback(0), certificate.clone()).await?)
        }
        Some(address) => Some(Port::bind(address, certificate.clone()).await?),
    };
    Ok((Ports { webhooks: Port { listener, certificate }, aggregated, metrics }, issued.ca))
}

/// The port and certificate of the last run if they can be had, since new ones make the API server reload the CRDs.
async fn listen_for_webhooks(admin: &kube::Config, config: &Configuration) -> anyhow::Result<(Listener, Certificate)> {
    let hosts = [vec![LOOPBACK.to_owned(), "localhost".to_owned()], kuota_install::service_hosts(config)].concat();
    let chosen = Some(config.webhook.bind_address.port)
        .filter(|port| *port != Configuration::default().webhook.bind_address.port);
    let earlier = recall(admin.clone(), config).await?.filter(|earlier| chosen.is_none_or(|port| port == earlier.port));
    if let Some(Serving { port, ca, chain, key }) = earlier
        && let certificate = (Certificate { ca, chain, key })
        && certificate.serves(&hosts, SystemTime::now())
        && let Ok(listener) = Listener::bind(&on_loopback(port)).await
    {
        return Ok((listener, certificate));
    }
    let listener = Listener::bind(&on_loopback(chosen.unwrap_or(0))).await?;
    let certificate = Certificate::generate(&hosts)?;
    let Certificate { ca, chain, key } = certificate.clone();
    remember(admin.clone(), config, &Serving { port: listener.local_addr().port(), ca, chain, key }).await?;
    Ok((listener, certificate))
}

fn on_loopback(port: u16) -> BindAddress {
    BindAddress { host: LOOPBACK.to_owned(), port }
}

impl Exposure {
    /// It waits until the visibility API can be served, since an APIService that fails makes kubectl complain.
    pub async fn publish(self, condition: Arc<Condition>, delegate: Arc<Delegate>) {
        condition.listed().await;
        sleep(HEAD_START).await;
        for attempt in 1_u64.. {
            let Err(error) = self.try_to_publish(&delegate).await else { return };
            // The first may have been a race with another replica.
            if attempt == 2 {
                tracing::warn!(%error, "cannot register the visibility API and the metrics; still trying");
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn try_to_publish(&self, delegate: &Delegate) -> Result<(), kuota_install::Error> {
        open_ports(self.admin.clone(), &self.config, self.metrics).await?;
        let recognition = async {
            while !delegate.knows_front_proxy().await {
                sleep(Duration::from_millis(100)).await;
            }
        };
        if timeout(ROLES_IN_FORCE_WITHIN, recognition).await.is_err() {
            tracing::warn!("the visibility API is off, since the API server has no --requestheader-client-ca-file");
            return Ok(());
        }
        aggregate(self.admin.clone(), &self.config, self.aggregated, &self.ca).await
    }

    pub async fn withdraw(self) {
        if !matches!(timeout(WITHDRAWN_WITHIN, withdraw(self.admin, &self.config, self.aggregated)).await, Ok(Ok(()))) {
            tracing::debug!("the APIServices of the visibility API stay behind");
        }
    }
}

/// Lets the ServiceAccount read each external framework that an edit of the `Kueue` resource adds.
pub async fn keep_rights(admin: kube::Config, mut in_force: watch::Receiver<Configuration>) {
    let frameworks = |it: &Configuration| {
        [&it.integrations.external_frameworks, &it.multi_kueue.external_frameworks].map(Vec::clone)
    };
    let mut granted = frameworks(&in_force.borrow());
    loop {
        let differs = |config: &Configuration| frameworks(config) != granted;
        let Ok(config) = in_force.wait_for(differs).await.map(|config| config.clone()) else { return };
        match grant(admin.clone(), &config).await {
            Ok(()) => granted = frameworks(&config),
            Err(error) => {
                tracing::warn!(%error, "cannot grant the rights to read an external framework");
                sleep(RETRY_PAUSE).await;
            }
        }
    }
}
