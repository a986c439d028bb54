//! Parses only the named parts of an object, for the kinds of which a cluster has many that are none of ours.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The fields to keep of an object, or of each object in a list. With none, all of the value.
#[derive(Clone, Copy)]
pub(crate) struct Keep(pub &'static [(&'static str, Keep)]);

pub(crate) const ALL: Keep = Keep(&[]);

impl Keep {
    pub fn parse(self, text: &[u8]) -> serde_json::Result<Value> {
        self.deserialize(&mut serde_json::Deserializer::from_slice(text))
    }
}

impl<'de> DeserializeSeed<'de> for Keep {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.0.is_empty() {
            serde::Deserialize::deserialize(deserializer)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for Keep {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or a list of objects")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            match self.0.iter().find(|(name, _)| *name == key) {
                Some((_, part)) => _ = fields.insert(key, access.next_value_seed(*part)?),
                None => _ = access.next_value::<IgnoredAny>()?,
            }
        }
        Ok(Value::Object(fields))
    }
}
