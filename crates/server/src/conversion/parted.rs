//! An object whose bulk stays text, since both versions have it alike.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// Each with the section that it is in.
const SHARED: [(&str, &str); 4] =
    [("metadata", "ownerReferences"), ("spec", "podSets"), ("status", "conditions"), ("status", "resourceRequests")];

/// It has no `managedFields`, which the API server keeps from the original.
pub(super) struct Parted<'a> {
    pub rest: Value,
    pub shared: [Option<&'a RawValue>; SHARED.len()],
}

/// The whole object, or one of its sections.
struct Reader<'r, 'a> {
    section: Option<&'r str>,
    shared: &'r mut [Option<&'a RawValue>; SHARED.len()],
}

impl<'a> Deserialize<'a> for Parted<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let mut shared = Default::default();
        let rest = Reader { section: None, shared: &mut shared }.deserialize(deserializer)?;
        Ok(Self { rest, shared })
    }
}

impl<'a> DeserializeSeed<'a> for Reader<'_, 'a> {
    type Value = Value;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Reader<'_, 'a> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            let value = match self.section {
                None if SHARED.iter().any(|(section, _)| *section == key) => {
                    access.next_value_seed(Reader { section: Some(&key), shared: self.shared })?
                }
                Some("metadata") if key == "managedFields" => {
                    access.next_value::<IgnoredAny>()?;
                    continue;
                }
                Some(section) if let Some(at) = SHARED.iter().position(|it| *it == (section, &key)) => {
                    self.shared[at] = Some(access.next_value()?);
                    continue;
                }
                _ => access.next_value()?,
            };
            fields.insert(key, value);
        }
        Ok(Value::Object(fields))
    }
}

impl Serialize for Parted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sections = self.rest.as_object().into_iter().flatten();
        serializer.collect_map(sections.map(|(name, fields)| (name, Section { name, fields, whole: self })))
    }
}

struct Section<'a> {
    name: &'a str,
    fields: &'a Value,
    whole: &'a Parted<'a>,
}

impl Serialize for Section<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(fields) = self.fields.as_object() else { return self.fields.serialize(serializer) };
        let mut map = serializer.serialize_map(None)?;
        fields.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        for ((_, key), text) in SHARED.iter().zip(self.whole.shared).filter(|((section, _), _)| *section == self.name) {
            text.map_or(Ok(()), |text| map.serialize_entry(key, text))?;
        }
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_managed_fields_are_lost() {
        let mut object = json!({
            "kind": "Workload",
            "metadata": {"name": "a", "managedFields": [{}], "ownerReferences": [{"name": "\"b\""}]},
            "spec": {"podSets": [{"count": 1}], "conditions": 2},
            "status": null,
            "other": {"podSets": 3},
        });
        let text = object.to_string();
        let parted: Parted<'_> = serde_json::from_str(&text).unwrap();
        assert_eq!(parted.rest["spec"], json!({"conditions": 2}));
        object["metadata"].as_object_mut().unwrap().remove("managedFields");
        assert_eq!(serde_json::from_str::<Value>(&serde_json::to_string(&parted).unwrap()).unwrap(), object);
    }
}
