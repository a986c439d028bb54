//! The `resources` section.

use std::collections::{BTreeMap, BTreeSet};

use super::Version;
use super::reader::{Field, Section};
use crate::Quantity;
use crate::validation::names;

/// How a pod's requests become quota.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resources {
    /// What a request for a resource that the queue does not cover does.
    pub quota_check_strategy: QuotaCheckStrategy,
    /// Resources whose names start with one of these are not counted.
    pub exclude_resource_prefixes: Vec<String>,
    /// At most one for each input.
    pub transformations: Vec<Transformation>,
    /// The resources that dynamically allocated devices are charged to.
    pub device_class_mappings: Vec<DeviceClassMapping>,
}

/// What a request for a resource that the queue does not cover does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QuotaCheckStrategy {
    /// The workload waits.
    BlockUndeclared,
    /// The request is not counted.
    IgnoreUndeclared,
}

/// Charges other resources for a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transformation {
    /// The requested resource.
    pub input: String,
    /// Whether the input is charged too.
    pub strategy: TransformationStrategy,
    /// A resource whose request multiplies the input.
    pub multiply_by: Option<String>,
    /// What each unit of the input costs.
    pub outputs: BTreeMap<String, Quantity>,
}

/// What becomes of a transformation's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TransformationStrategy {
    /// It is charged beside the outputs.
    Retain,
    /// Only the outputs are charged.
    Replace,
}

/// Charges the devices of some classes to one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeviceClassMapping {
    /// The resource.
    pub name: String,
    /// The DeviceClasses.
    pub device_class_names: Vec<String>,
    /// Empty to charge by the number of devices.
    pub sources: Vec<CounterSource>,
}

/// Charges what a device consumes of a counter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CounterSource {
    /// The counter.
    pub name: String,
    /// The driver that publishes the devices.
    pub driver: String,
    /// A CEL expression, not yet compiled.
    pub device_selector: String,
}

impl Resources {
    pub(super) fn read(section: &Section<'_>, version: Version) -> Self {
        use QuotaCheckStrategy::{BlockUndeclared, IgnoreUndeclared};
        let strategy = version.only(Version::V1Beta2, section, "quotaCheckStrategy");
        let choices = [("BlockUndeclared", BlockUndeclared), ("IgnoreUndeclared", IgnoreUndeclared)];
        let quota_check_strategy = strategy.choice(&choices).unwrap_or(BlockUndeclared);
        // An empty prefix would exclude every resource, and with it all quota.
        let prefixes = section.get("excludeResourcePrefixes").items().into_iter().filter_map(|it| it.required().text());
        let exclude_resource_prefixes: Vec<_> = prefixes.collect();
        if quota_check_strategy == IgnoreUndeclared && !exclude_resource_prefixes.is_empty() {
            strategy.refuse("IgnoreUndeclared cannot be combined with resources.excludeResourcePrefixes");
        }

        let mut inputs = BTreeSet::new();
        let transformations = section.get("transformations").items();
        let transformations = transformations.iter().map(|it| it.section(|it| Transformation::read(it, &mut inputs)));
        let mut device_class_mappings = Vec::new();
        for item in section.get("deviceClassMappings").items_at_most(16).iter().take(16) {
            device_class_mappings
                .push(item.section(|it| DeviceClassMapping::read(it, version, &device_class_mappings)));
        }
        Self {
            quota_check_strategy,
            exclude_resource_prefixes,
            transformations: transformations.collect(),
            device_class_mappings,
        }
    }
}

impl Transformation {
    fn read(section: &Section<'_>, earlier_inputs: &mut BTreeSet<String>) -> Self {
        use TransformationStrategy::{Replace, Retain};
        let field = section.get("input").required();
        let input = field.text().unwrap_or_default();
        if !input.is_empty() && !earlier_inputs.insert(input.clone()) {
            field.refuse(format!("{input:?} already has a transformation"));
        }
        // A negative factor is a discount on what other inputs cost.
        let output = |(name, field): (&str, Field<'_>)| Some((name.to_owned(), field.required().quantity()?));
        Self {
            input,
            strategy: section.get("strategy").choice(&[("Retain", Retain), ("Replace", Replace)]).unwrap_or(Retain),
            multiply_by: section.get("multiplyBy").text(),
            outputs: section.get("outputs").entries().filter_map(output).collect(),
        }
    }
}

impl DeviceClassMapping {
    fn read(section: &Section<'_>, version: Version, earlier: &[Self]) -> Self {
        let field = section.get("name").required();
        let name = field.name(names::qualified_name).unwrap_or_default();
        if !name.is_empty() && earlier.iter().any(|mapping| mapping.name == name) {
            field.refuse(format!("{name} already has a mapping"));
        }
        let sources = version.only(Version::V1Beta2, section, "sources").items();
        let sources: Vec<_> = sources.iter().filter_map(|it| it.section(CounterSource::read)).collect();
        let device_class_names = section.get("deviceClassNames").required().distinct(8, |field| {
            let class = field.name(names::qualified_name)?;
            // Mappings may share a class only when each charges a different counter of it.
            let clashes = |other: &&Self| match (other.sources.first(), sources.first()) {
                (Some(theirs), Some(ours)) => theirs.name == ours.name,
                _ => true,
            };
            if let Some(other) = earlier.iter().filter(|it| it.device_class_names.contains(&class)).find(clashes) {
                field.refuse(format!("{class} is already charged to {}", other.name));
            }
            Some(class)
        });
        Self { name, device_class_names, sources }
    }
}

impl CounterSource {
    fn read(source: &Section<'_>) -> Option<Self> {
        source.reject(
            "capacity",
            "needs the feature gate KueueDRAIntegrationConsumableCapacity, which Kuota does not support",
        );
        source.get("counter").required().optional_section(|counter| Self {
            name: counter.get("name").required().name(names::dns_label).unwrap_or_default(),
            driver: driver_name(&counter.get("driver").required()),
            device_selector: counter
                .get("deviceSelector")
                .section(|it| it.get("cel").section(|it| it.get("expression").required().text().unwrap_or_default())),
        })
    }
}

fn driver_name(field: &Field<'_>) -> String {
    let name = field.name(names::dns_subdomain).unwrap_or_default();
    if name.len() > 63 {
        field.refuse("may have at most 63 characters");
    }
    name
}
