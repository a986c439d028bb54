//! A device, and the value that an expression sees of it.

use std::collections::HashMap;

use kube_cel::cel::{ResolveResult, Value};
use kuota_engine::Name;

use crate::functions::construct;

/// Names are as published: without a domain, they are in the driver's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    pub attributes: Vec<(Name, Attribute)>,
    /// Quantities, as written.
    pub capacity: Vec<(Name, Name)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Integer(i64),
    Boolean(bool),
    Text(Name),
    Version(Name),
}

impl Device {
    pub(crate) fn as_value(&self, driver: &str) -> ResolveResult {
        let attributes = by_domain(driver, &self.attributes, |attribute| match attribute {
            Attribute::Integer(number) => Ok(Value::Int(*number)),
            Attribute::Boolean(truth) => Ok(Value::Bool(*truth)),
            Attribute::Text(text) => Ok(text.as_str().into()),
            Attribute::Version(text) => construct("semver", text),
        })?;
        let capacity = by_domain(driver, &self.capacity, |text| construct("quantity", text))?;
        Ok(HashMap::from([("driver", driver.into()), ("attributes", attributes), ("capacity", capacity)]).into())
    }
}

fn by_domain<T>(driver: &str, fields: &[(Name, T)], value_of: impl Fn(&T) -> ResolveResult) -> ResolveResult {
    let mut domains = HashMap::<&str, HashMap<&str, Value>>::new();
    for (name, field) in fields {
        let (domain, name) = name.split_once('/').unwrap_or((driver, name));
        domains.entry(domain).or_default().insert(name, value_of(field)?);
    }
    Ok(domains.into())
}
