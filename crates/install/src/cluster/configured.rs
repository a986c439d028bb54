//! The Configuration that a cluster's controller runs under, for commands that only read.

use kuota_api::config::{Configuration, kueue_resource};

use super::Cluster;
use super::plan::Settings;
use crate::Error;
use crate::rest::Rest;

pub struct Configured {
    pub config: Configuration,
    /// What it asks for and Kuota does not do, a line each.
    pub unsupported: Vec<String>,
}

/// `None` if the cluster holds no Configuration, as when its controller runs elsewhere.
pub async fn configured(client: kube::Client) -> Result<Option<Configured>, Error> {
    let cluster = Cluster { rest: Rest(client), url: "its address".to_owned() };
    let found = cluster.survey(None).await?;
    let mut configured = None;
    if found.config.is_some() {
        let Settings { config, refused_gates, .. } = Settings::read(None, &found)?;
        configured = Some(Configured { config, unsupported: refused_gates });
    }
    // An operator turns the resource into Kueue's ConfigMap, while Kuota reads it itself.
    if found.deployment.is_none() || found.flag("kueue-resource").is_some() {
        let path = format!("/apis/{}/v1/kueues/{}", kueue_resource::GROUP, kueue_resource::NAME);
        if let Some(resource) = cluster.rest.find(&path).await? {
            let file = configured.take().map(|it| it.config).unwrap_or_default();
            let settings = kueue_resource::read(&resource["spec"], &file, &|_, _| None)
                .map_err(|error| Error::Declined(format!("the Kueue resource is invalid: {error}")))?;
            configured = Some(Configured { config: settings.config, unsupported: Vec::new() });
        }
    }
    Ok(configured)
}
