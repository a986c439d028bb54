//! Which kinds are needed, and which workloads a change to one of their objects concerns.

use std::cmp::Reverse;

use kuota_engine::Name;

use super::charge::is_extended;
use super::{DeviceTrouble, Devices};
use crate::demand::demand_of;
use crate::record::{
    ClaimTemplate, ConditionType, DeviceClaim, DeviceClass, DeviceSlice, Kind, Meta, Stored, Workload,
};
use crate::{DevicePrice, Lifecycle, Settings};

impl Kind {
    pub const OF_DEVICES: [Self; 3] = [Self::ClaimTemplate, Self::DeviceClass, Self::DeviceSlice];
}

impl Devices {
    pub fn wants(&self, kind: Kind, settings: &Settings) -> bool {
        let prices = &settings.device_prices;
        match kind {
            Kind::ClaimTemplate => !prices.is_empty() || !self.claimants.is_empty(),
            Kind::DeviceClass => !prices.is_empty() || !self.unmapped_users.is_empty(),
            _ => prices.values().any(|price| self.selective_templates > 0 || matches!(price, DevicePrice::Counters(_))),
        }
    }

    fn claimants(&self) -> impl Iterator<Item = &kuota_engine::Uid> {
        self.claimants.starting_at(Default::default()).map(|(_, uid)| uid)
    }

    /// With `is_stored` false, takes back what was noted of this version of the workload.
    pub fn note(&mut self, workload: &Stored<Workload>, is_stored: bool, settings: &Settings) {
        if workload.status.reservation().is_some() || workload.status.is(ConditionType::Finished) {
            return;
        }
        let (Meta { uid, namespace, .. }, pods) = (&workload.meta, || workload.pod_sets.iter().map(|set| &set.pod));
        for claim in pods().flat_map(|pod| &pod.claims) {
            let DeviceClaim::Template(name) = claim else { continue };
            match (namespace.clone(), name.clone()) {
                template if is_stored => self.claimants.insert(template, *uid),
                template => self.claimants.remove(&template, uid),
            }
        }
        let requirements = pods().flat_map(|pod| &pod.containers).map(|container| &container.requirements);
        let mut resources = requirements.flat_map(|own| own.requests.keys().chain(own.limits.keys()));
        if is_stored && settings.device_prices.is_empty() && resources.any(|it| is_extended(it) && settings.drops(it)) {
            self.unmapped_users.insert(*uid);
        } else {
            self.unmapped_users.remove(uid);
        }
    }
}

impl Lifecycle {
    /// Why this workload's devices could not be charged, if it asked for quota now.
    pub fn device_trouble(&self, workload: &Stored<Workload>) -> Option<DeviceTrouble> {
        demand_of(workload, &self.store, &self.settings).1
    }

    /// Whether the first list of a kind is still due, without which others would overtake the users of devices.
    pub fn awaits_devices(&self) -> bool {
        Kind::OF_DEVICES.into_iter().any(|kind| self.wants(kind) && !self.store.devices.listed.contains_key(&kind))
    }

    /// A kind cannot be listed or watched. What was listed before serves meanwhile.
    pub(crate) fn devices_hindered(&mut self, kind: Kind, problem: &str) {
        if self.store.devices.listed.get(&kind) != Some(&Ok(())) {
            self.note_device_listing(kind, Some(Err(problem.to_owned())));
        }
    }

    /// `None` once the kind is not followed. No leader writes these, so a new leader need not wait for a new list.
    pub(crate) fn note_device_listing(&mut self, kind: Kind, listing: Option<Result<(), String>>) {
        let listed = &mut self.store.devices.listed;
        if Kind::OF_DEVICES.contains(&kind) && listed.get(&kind) != listing.as_ref() {
            listed.remove(&kind);
            listed.extend(listing.map(|listing| (kind, listing)));
            self.reprice(kind);
        }
    }

    pub(crate) fn replace_claim_template(&mut self, meta: &Meta, template: Option<ClaimTemplate>) {
        let devices = &mut self.store.devices;
        let old = devices.templates.replace(meta, template.clone()).map(|old| old.body);
        if old == template {
            return;
        }
        let is_selective = |it: &ClaimTemplate| it.iter().any(|request| !request.selectors.is_empty());
        devices.selective_templates += usize::from(template.as_ref().is_some_and(is_selective));
        devices.selective_templates -= usize::from(old.as_ref().is_some_and(is_selective));
        old.inspect(|old| drop(devices.memo().prices.remove(old)));
        self.agenda.mark_workloads(devices.claimants.get(&(meta.namespace.clone(), meta.name.clone())));
    }

    pub(crate) fn replace_device_class(&mut self, meta: &Meta, class: Option<DeviceClass>) {
        let devices = &mut self.store.devices;
        if devices.classes.replace(meta, class.clone()).map(|old| old.body) == class {
            return;
        }
        // Of several, the newest wins, and then the first by name.
        let mut classes: Vec<_> = devices.classes.iter().collect();
        classes.sort_by_key(|class| (class.created_at, Reverse(&class.meta.name)));
        let backing = |class: &Stored<DeviceClass>| -> Option<(Name, Name)> {
            Some((class.extended_resource.clone()?, class.meta.name.clone()))
        };
        devices.backers.clear();
        devices.backers.extend(classes.into_iter().filter_map(backing));
        self.reprice_if_listed(Kind::DeviceClass);
    }

    pub(crate) fn replace_device_slice(&mut self, meta: &Meta, slice: Option<DeviceSlice>) {
        let devices = &mut self.store.devices;
        if devices.slices.replace(meta, slice.clone()).map(|old| old.body) != slice {
            devices.memo().matcher.forget(&meta.name);
            self.reprice_if_listed(Kind::DeviceSlice);
        }
    }

    fn reprice_if_listed(&mut self, kind: Kind) {
        if self.store.devices.listed.get(&kind) == Some(&Ok(())) {
            self.reprice(kind);
        }
    }

    fn reprice(&mut self, kind: Kind) {
        let devices = &self.store.devices;
        devices.memo().prices.clear();
        if kind == Kind::DeviceClass {
            let unreserved = self.workloads.iter().filter(|entry| entry.stored.status.reservation().is_none());
            self.agenda.mark_workloads(unreserved.map(|entry| &entry.stored.meta.uid));
        } else {
            self.agenda.mark_workloads(devices.claimants());
        }
    }
}
