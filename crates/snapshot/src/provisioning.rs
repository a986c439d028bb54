//! Provisioning checks, their configurations and their requests.

use kuota_engine::Name;
use kuota_lifecycle::record::{Body, Check, Kind};
use serde_json::{Value, json};

use crate::list::Collection;
use crate::{Snapshot, Topic};

const BAD_PARAMETERS: &str = "BadParametersRef";

impl Snapshot {
    /// Adds the ProvisioningRequests of one namespace, if any check makes them. Without them less is known, which
    /// a notice then says.
    pub async fn read_requests(&mut self, client: &kube::Client, namespace: &str) {
        if self.provisioning_checks().next().is_some() {
            self.read_also(client, Kind::ProvisioningRequest, Some(namespace)).await;
        }
    }

    pub(crate) async fn read_also(&mut self, client: &kube::Client, kind: Kind, namespace: Option<&str>) {
        let (catalog, mut objects) = (self.catalog.clone(), Vec::new());
        let mut collection = Collection::new(&catalog, kind, namespace);
        match collection.list(client, &catalog, |object| objects.push(object)).await {
            Ok(()) => {
                self.unread.remove(&kind);
                objects.into_iter().for_each(|object| self.put_stored(kind, object));
            }
            Err(failure) if self.provisioning_checks().next().is_some() => {
                let plural = &collection.resource.plural;
                self.notice(
                    Topic::Unread,
                    format!("cannot read {plural}: {failure}, so less is known of provisioning"),
                );
            }
            Err(_) => {}
        }
    }

    /// Activates or deactivates the provisioning checks that an applied object bears on, as the controller would.
    pub(crate) fn review_provisioning(&mut self, kind: Kind, name: &Name) {
        let is_concerned = |own: &Name, check: &Check| match kind {
            Kind::Check => own == name,
            Kind::ProvisioningConfig => check.config_name() == Ok(name),
            _ => false,
        };
        let has_config = |check: &Check| {
            let exists = |name: &Name| self.object(Kind::ProvisioningConfig, "", name).is_some();
            check.config_name().is_ok_and(|name| exists(name) || self.lacks(Kind::ProvisioningConfig))
        };
        let reviewed = self.provisioning_checks().filter(|(own, check)| is_concerned(own, check));
        let changed = reviewed.filter_map(|(own, check)| {
            let condition = match has_config(check) {
                false => json!({"type": "Active", "status": "False", "reason": BAD_PARAMETERS}),
                // Whatever else keeps it inactive still does.
                true if check.condition().is_none_or(|said| said.reason != BAD_PARAMETERS) => return None,
                true => json!({"type": "Active", "status": "True"}),
            };
            let mut object: Value = self.object(Kind::Check, "", own)?.clone();
            object["status"] = json!({"conditions": [condition]});
            Some(object)
        });
        changed.collect::<Vec<_>>().into_iter().for_each(|object| self.put_stored(Kind::Check, object));
    }

    fn provisioning_checks(&self) -> impl Iterator<Item = (&Name, &Check)> {
        self.records(Kind::Check).filter_map(|record| match &record.body {
            Body::Check(check) if check.is_provisioning() => Some((&record.meta.name, check)),
            _ => None,
        })
    }
}
