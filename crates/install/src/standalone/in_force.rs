//! The API server takes up CRDs, roles and webhooks in the background. These wait until it has.

use std::time::Duration;

use kuota_api::config::Configuration;
use kuota_api::keys::{GROUP, finalizer::RESOURCE_IN_USE};
use kuota_api::queue_policy;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::rest::{APPLY, Rest};
use crate::webhooks::CONFIGURATIONS;

const PATIENCE: Duration = Duration::from_secs(30);

/// Discovery lists a kind once its CRD is established.
pub(super) async fn crds(admin: &Rest, names: &[&str]) -> Result<(), Error> {
    wait("the CRDs", || async {
        let mut lists = Vec::new();
        for version in [format!("{GROUP}/v1beta2"), format!("{}/v1alpha1", queue_policy::GROUP)] {
            lists.push(admin.get(&format!("/apis/{version}")).await.map_err(|error| error.to_string())?);
        }
        let is_served = |name: &str| {
            let mut resources = lists.iter().filter_map(|list| list["resources"].as_array()).flatten();
            resources.any(|resource| resource["name"].as_str() == name.split('.').next())
        };
        names.iter().find(|name| !is_served(name)).map_or(Ok(()), |name| Err(format!("{name} is not served")))
    })
    .await
}

/// Tries two flavors as dry runs: one must gain its finalizer, and the other must be denied. They are applied, because
/// the API server delays a create by two seconds while its CRD is new.
pub(super) async fn webhooks(admin: &Rest) -> Result<(), Error> {
    const NAME: &str = "kuota-webhook-probe";
    let path = format!("/apis/{GROUP}/v1beta2/resourceflavors/{NAME}?dryRun=All");
    let try_label = |key: &str| {
        let spec = json!({"nodeLabels": {key: "x"}});
        let flavor = json!({"apiVersion": format!("{GROUP}/v1beta2"), "kind": "ResourceFlavor", "metadata": {"name": NAME}, "spec": spec});
        admin.patch(&path, APPLY, flavor.to_string())
    };
    wait("the webhooks", || async {
        let accepted = try_label("valid").await.map_err(|error| error.to_string())?;
        if accepted["metadata"]["finalizers"][0] != RESOURCE_IN_USE {
            return Err("the mutating webhook is not called".to_owned());
        }
        match try_label("not valid").await {
            Err(Error::Refused { code: 422, .. }) => Ok(()),
            Err(error) => Err(error.to_string()),
            Ok(_) => Err("the validating webhook is not called".to_owned()),
        }
    })
    .await
}

/// Asks, as the ServiceAccount, for one right from each of its roles.
pub(super) async fn roles(own: &Rest, config: &Configuration) -> Result<(), Error> {
    let election = &config.leader_election;
    let (configurations, name) = CONFIGURATIONS[0];
    for right in [
        json!({"verb": "patch", "group": "admissionregistration.k8s.io", "resource": configurations, "name": name}),
        json!({
            "verb": "update",
            "group": "coordination.k8s.io",
            "resource": "leases",
            "namespace": election.resource_namespace,
            "name": election.resource_name,
        }),
    ] {
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": right}});
        wait("the roles", || async {
            let answer = own.ask("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await;
            let allowed = answer.map_err(|error| error.to_string())?["status"]["allowed"] == true;
            if allowed { Ok(()) } else { Err(format!("the ServiceAccount lacks {right}")) }
        })
        .await?;
    }
    Ok(())
}

async fn wait<F: Future<Output = Result<(), String>>>(what: &'static str, check: impl Fn() -> F) -> Result<(), Error> {
    let start = Instant::now();
    while let Err(last) = check().await {
        if start.elapsed() > PATIENCE {
            return Err(Error::NotInForce { what, seconds: PATIENCE.as_secs(), last });
        }
        sleep(Duration::from_millis(10) + start.elapsed() / 10).await;
    }
    Ok(())
}
