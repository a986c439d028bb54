//! The price of a pod's claims, and of its extended resources that a DeviceClass backs.

use std::collections::BTreeSet;

use kuota_engine::Name;

use super::DeviceCause::{ClassMissing, ClassUnmapped, TemplateMissing, TooFewDevices, Uncountable};
use super::matching::{Matcher, OWN, whole_pools};
use super::{DeviceTrouble, Devices, Memo};
use crate::record::{DeviceClaim, DeviceRequest, DeviceWish, Kind, NANOS_PER_UNIT, Pod, Resources};
use crate::{DeviceCounter, DevicePrice, Settings};

impl Devices {
    /// Brings a pod's devices into `counted`, which is what exclusions and transformations have left of `requests`.
    pub fn charge(
        &self,
        (namespace, pod): (&str, &Pod),
        requests: &Resources,
        settings: &Settings,
        counted: &mut Resources,
    ) -> Result<(), DeviceTrouble> {
        let mut price = Resources::new();
        for claim in &pod.claims {
            for (resource, nanos) in self.price_of_claim(namespace, claim, settings)? {
                add(&mut price, &resource, nanos);
            }
        }
        let extended = requests.iter().filter(|(name, nanos)| **nanos > 0 && is_extended(name));
        for (name, nanos) in extended.filter(|_| self.wants(Kind::DeviceClass, settings)) {
            if let Some(resource) = self.charged_for_extended(name, pod, settings)? {
                counted.remove(name);
                add(&mut price, resource, *nanos);
            }
        }
        price.iter().for_each(|(resource, nanos)| add(counted, resource, *nanos));
        Ok(())
    }

    /// `None` if no class backs it.
    fn charged_for_extended<'a>(
        &self,
        name: &'a Name,
        pod: &Pod,
        settings: &'a Settings,
    ) -> Result<Option<&'a Name>, DeviceTrouble> {
        if settings.device_prices.is_empty() && !settings.drops(name) {
            return Ok(None);
        }
        self.require(Kind::DeviceClass, "DeviceClasses")?;
        let Some(class) = self.backers.get(name) else { return Ok(None) };
        let mut requests = pod.containers.iter().filter_map(|container| container.requirements.requests.get(name));
        if requests.any(|nanos| nanos % NANOS_PER_UNIT != 0) {
            return Err(Uncountable.saying(format!("{name} stands for devices, so its requests must be whole numbers")));
        }
        match settings.device_prices.get(class) {
            None => Ok(Some(name)),
            Some(DevicePrice::Each(resource)) => Ok(Some(resource)),
            Some(DevicePrice::Counters(_)) => Err(Uncountable.saying(format!(
                "{name} stands for DeviceClass {class}, which is charged by a counter; ask for the device with a \
                 ResourceClaimTemplate"
            ))),
        }
    }

    fn price_of_claim(
        &self,
        namespace: &str,
        claim: &DeviceClaim,
        settings: &Settings,
    ) -> Result<Resources, DeviceTrouble> {
        let name = match claim {
            DeviceClaim::Template(name) => name,
            DeviceClaim::Existing(name) => {
                return Err(Uncountable.saying(format!(
                    "ResourceClaim {name} can be shared, so it cannot be charged to one workload; use a \
                     ResourceClaimTemplate"
                )));
            }
        };
        self.require(Kind::ClaimTemplate, "ResourceClaimTemplates")?;
        let Some(template) = self.templates.get(namespace, name) else {
            return Err(if settings.device_prices.is_empty() {
                ClassUnmapped.saying(format!(
                    "it uses ResourceClaimTemplate {name}, but the Configuration has no resources.deviceClassMappings"
                ))
            } else {
                TemplateMissing.saying(format!("ResourceClaimTemplate {name} does not exist in namespace {namespace}"))
            });
        };
        let Memo { prices, matcher } = &mut *self.memo();
        let price = prices.entry(template.body.clone()).or_insert_with(|| self.price(template, settings, matcher));
        price
            .clone()
            .map_err(|trouble| trouble.cause.saying(format!("ResourceClaimTemplate {name}, {}", trouble.message)))
    }

    fn price(
        &self,
        requests: &[DeviceRequest],
        settings: &Settings,
        matcher: &mut Matcher,
    ) -> Result<Resources, DeviceTrouble> {
        let within = |request: &DeviceRequest, trouble: DeviceTrouble| {
            trouble.cause.saying(format!("request {}: {}", request.name, trouble.message))
        };
        // What no change to the cluster can cure is said first.
        let terms = requests.iter().map(|request| terms_of(request, settings).map_err(|it| within(request, it)));
        let terms = terms.collect::<Result<Vec<_>, _>>()?;
        let (mut total, mut taken) = (Resources::new(), BTreeSet::new());
        for (request, (count, price)) in requests.iter().zip(terms) {
            let mut add_each = |resource, nanos: i128| add(&mut total, resource, nanos.saturating_mul(count.into()));
            self.set_aside(request, count, &mut taken, matcher).map_err(|it| within(request, it))?;
            match price {
                DevicePrice::Each(resource) => add_each(resource, NANOS_PER_UNIT),
                DevicePrice::Counters(counters) => {
                    for counter in counters {
                        let most = self.most_consumed(request, count, counter, matcher);
                        add_each(&counter.resource, most.map_err(|it| within(request, it))?);
                    }
                }
            }
        }
        Ok(total)
    }

    /// Quota is not to be held for pods that no node could run. No device serves two requests of one claim.
    fn set_aside<'a>(
        &'a self,
        request: &DeviceRequest,
        count: u64,
        taken: &mut BTreeSet<(&'a Name, usize)>,
        matcher: &mut Matcher,
    ) -> Result<(), DeviceTrouble> {
        if request.selectors.is_empty() {
            return Ok(());
        }
        request.selectors.iter().try_for_each(|text| matcher.vet(text))?;
        let (selectors, mut found) = (self.selectors_of(request)?, 0);
        for slice in self.slices.iter() {
            for at in 0..slice.devices.len() {
                let device = (&slice.meta.name, at);
                if found < count && !taken.contains(&device) && matcher.matches(&selectors, slice, at)? {
                    taken.insert(device);
                    found += 1;
                }
            }
        }
        if found < count { Err(too_few(request, count, found, "")) } else { Ok(()) }
    }

    /// The scheduler may pick any device that matches, so the dearest sets the price.
    fn most_consumed(
        &self,
        request: &DeviceRequest,
        count: u64,
        counter: &DeviceCounter,
        matcher: &mut Matcher,
    ) -> Result<i128, DeviceTrouble> {
        let mut selectors = self.selectors_of(request)?;
        selectors.insert(0, ("the selector of its mapping", &counter.selector));
        let (mut found, mut most) = (0, None);
        for slice in whole_pools(&self.slices, &counter.driver) {
            for (at, device) in slice.devices.iter().enumerate() {
                if matcher.matches(&selectors, slice, at)? {
                    (found, most) = (found + 1, most.max(device.consumption.get(&counter.name).copied()));
                }
            }
        }
        if found < count {
            return Err(too_few(request, count, found, &format!(" in the complete pools of {}", counter.driver)));
        }
        let unpriced = || TooFewDevices.saying(format!("no matching device consumes the counter {}", counter.name));
        let nanos = most.ok_or_else(unpriced)?.max(0);
        Ok(nanos.saturating_add(NANOS_PER_UNIT - 1) / NANOS_PER_UNIT * NANOS_PER_UNIT)
    }

    /// The class's come first, since the request's may fail on the devices of other drivers.
    fn selectors_of<'a>(&'a self, request: &'a DeviceRequest) -> Result<Vec<(&'static str, &'a Name)>, DeviceTrouble> {
        self.require(Kind::DeviceClass, "DeviceClasses")?;
        self.require(Kind::DeviceSlice, "ResourceSlices")?;
        let missing = || ClassMissing.saying(format!("DeviceClass {} does not exist", request.class));
        let class = self.classes.named(&request.class).ok_or_else(missing)?;
        let of_class = class.selectors.iter().map(|text| ("a selector of its class", text));
        Ok(of_class.chain(request.selectors.iter().map(|text| (OWN, text))).collect())
    }
}

fn terms_of<'a>(request: &DeviceRequest, settings: &'a Settings) -> Result<(u64, &'a DevicePrice), DeviceTrouble> {
    let count = match request.wish {
        DeviceWish::Exactly(count) => Ok(count),
        DeviceWish::Uncounted => Err("only allocationMode ExactCount says how many devices to charge"),
        DeviceWish::FirstAvailable => Err("firstAvailable leaves open which devices to charge; use exactly"),
        DeviceWish::AdminAccess => Err("adminAccess takes no device away from others, so it cannot be queued"),
    };
    let (count, class) = (count.map_err(|why| Uncountable.saying(why))?, &request.class);
    let unmapped = || ClassUnmapped.saying(format!("resources.deviceClassMappings does not list DeviceClass {class}"));
    Ok((count, settings.device_prices.get(class).ok_or_else(unmapped)?))
}

fn too_few(request: &DeviceRequest, count: u64, found: u64, place: &str) -> DeviceTrouble {
    let (class, devices) = (&request.class, if count == 1 { "device" } else { "devices" });
    TooFewDevices
        .saying(format!("each pod needs {count} matching {devices} of {class}; the cluster has {found}{place}"))
}

pub(super) fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/") && !resource.starts_with("requests.")
}

fn add(total: &mut Resources, resource: &Name, nanos: i128) {
    let sum = total.entry(resource.clone()).or_default();
    *sum = (*sum).max(0).saturating_add(nanos);
}
