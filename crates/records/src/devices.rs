//! The Configuration's `deviceClassMappings`.

use std::collections::BTreeMap;

use kuota_api::config::{Configuration, CounterSource};
use kuota_api::{Quantity, QuantityFormat};
use kuota_engine::Name;
use kuota_lifecycle::{DeviceCounter, DevicePrice};
use kuota_selectors::Selector;
use serde_json::Value;

use crate::Catalog;

/// Each selector that does not compile, as its key and the reason. Reading a Configuration does not try them.
pub fn unusable_selectors(config: &Configuration) -> Vec<(String, String)> {
    let mappings = config.resources.device_class_mappings.iter().enumerate();
    let sources = mappings.flat_map(|(at, mapping)| mapping.sources.iter().enumerate().map(move |source| (at, source)));
    let unusable = |(mapping, (at, source)): (usize, (usize, &CounterSource))| {
        let key =
            format!("resources.deviceClassMappings[{mapping}].sources[{at}].counter.deviceSelector.cel.expression");
        Some((
            key,
            format!("cannot be used as a device selector: {}", Selector::compile(&source.device_selector).err()?),
        ))
    };
    sources.filter_map(unusable).collect()
}

pub(crate) fn prices(config: &Configuration) -> BTreeMap<Name, DevicePrice> {
    let mut prices = BTreeMap::new();
    for mapping in &config.resources.device_class_mappings {
        let resource = Name::from(mapping.name.as_str());
        let counter = |source: &CounterSource| DeviceCounter {
            resource: resource.clone(),
            name: source.name.as_str().into(),
            driver: source.driver.as_str().into(),
            selector: source.device_selector.as_str().into(),
        };
        for class in &mapping.device_class_names {
            let price = prices.entry(class.as_str().into()).or_insert_with(|| match mapping.sources.is_empty() {
                true => DevicePrice::Each(resource.clone()),
                false => DevicePrice::Counters(Vec::new()),
            });
            if let DevicePrice::Counters(counters) = price {
                counters.extend(mapping.sources.iter().map(counter));
            }
        }
    }
    prices
}

pub(crate) fn counter_resources(config: &Configuration) -> Vec<String> {
    let mappings = config.resources.device_class_mappings.iter();
    mappings.filter(|mapping| !mapping.sources.is_empty()).map(|mapping| mapping.name.clone()).collect()
}

impl Catalog {
    /// A status whose amounts of counters have binary suffixes, as those of memory do.
    pub(crate) fn with_binary_counters(&self, mut status: Value) -> Value {
        self.counter_resources.iter().for_each(|resource| respell(&mut status, resource));
        status
    }
}

fn respell(value: &mut Value, resource: &str) {
    let is_its_usage = value["name"] == resource;
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, resource)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| match key.as_str() {
            "total" | "borrowed" if is_its_usage => make_binary(field),
            "resourceUsage" | "resources" if field.is_object() => {
                field.get_mut(resource).into_iter().for_each(make_binary)
            }
            _ => respell(field, resource),
        }),
        _ => {}
    }
}

fn make_binary(amount: &mut Value) {
    let units = amount.as_str().and_then(|text| text.parse().ok()).map(|it: Quantity| it.units_ceil());
    if let Some(units) = units.filter(|units| units % 1024 == 0 && *units <= i64::MAX.into()) {
        *amount = Quantity::from_units(units, QuantityFormat::BinarySi).to_string().into();
    }
}
