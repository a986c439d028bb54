//! The kinds that are followed only while something needs them.

use crate::Lifecycle;
use crate::record::Kind;

impl Kind {
    pub const ON_DEMAND: &[Self] = &[
        Self::Node,
        Self::Pod,
        Self::ProvisioningConfig,
        Self::ProvisioningRequest,
        Self::PodTemplate,
        Self::ClaimTemplate,
        Self::DeviceClass,
        Self::DeviceSlice,
        Self::Logbook,
        Self::WorkerList,
        Self::Worker,
    ];

    pub fn is_on_demand(self) -> bool {
        Self::ON_DEMAND.contains(&self)
    }
}

impl Lifecycle {
    /// Whether an on-demand kind is to be listed and watched. It must be cheap, as it is asked after every change.
    pub fn wants(&self, kind: Kind) -> bool {
        match kind {
            Kind::Node => self.placements.needs_nodes(),
            Kind::Pod => self.placements.needs_nodes() || !self.workloads.slices.by_first.is_empty(),
            Kind::ProvisioningConfig | Kind::ProvisioningRequest | Kind::PodTemplate => self.wants_provisioning(),
            Kind::ClaimTemplate | Kind::DeviceClass | Kind::DeviceSlice => {
                self.store.devices.wants(kind, &self.settings)
            }
            Kind::Logbook => self.wants_logbooks(),
            Kind::WorkerList => self.wants_worker_lists(),
            // Each gets its status before any check names it. Yet nothing else waits for them to be listed.
            Kind::Worker => true,
            _ => false,
        }
    }

    /// What waited for the kind to be listed goes on, or waits again.
    pub(crate) fn listing_changed(&mut self, kind: Kind) {
        match kind {
            Kind::Node | Kind::Pod => self.knowledge_of_nodes_changed(),
            Kind::Logbook => self.knowledge_of_logbooks_changed(None),
            Kind::WorkerList | Kind::Worker => self.review_fleet(),
            _ => {}
        }
    }
}
