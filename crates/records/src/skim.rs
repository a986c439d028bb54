//! Parses only the named parts of an object, for the kinds of which a cluster has many.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// What to keep of a value.
#[derive(Clone, Copy)]
pub(crate) enum Keep {
    All,
    Nothing,
    /// Its JSON as a string, unless it is null or an empty list.
    Text,
    /// These fields of an object, or of each object in a list.
    Only(&'static [(&'static str, Keep)]),
    /// All fields, but these only so far.
    AllBut(&'static [(&'static str, Keep)]),
}

impl Keep {
    pub fn parse(self, text: &[u8]) -> serde_json::Result<Value> {
        // One check of the whole is quicker than one of each string. A fault may lie in a part that is not kept.
        let text = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed);
        self.deserialize(&mut serde_json::Deserializer::from_str(&text))
    }

    fn below(self, key: &str) -> Self {
        let (fields, otherwise) = match self {
            Self::Only(fields) => (fields, Self::Nothing),
            Self::AllBut(fields) => (fields, Self::All),
            whole => return whole,
        };
        fields.iter().find(|(name, _)| *name == key).map_or(otherwise, |(_, part)| *part)
    }
}

impl<'de> DeserializeSeed<'de> for Keep {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self {
            Self::All => Value::deserialize(deserializer),
            Self::Nothing => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
            Self::Text => <&RawValue>::deserialize(deserializer).map(|raw| match raw.get() {
                "null" => Value::Null,
                "[]" => Value::Array(Vec::new()),
                text => text.into(),
            }),
            Self::Only(_) | Self::AllBut(_) => deserializer.deserialize_any(self),
        }
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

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
        while let Some(Key(key)) = access.next_key()? {
            let part = self.below(&key);
            let value = access.next_value_seed(part)?;
            if !matches!(part, Self::Nothing) {
                fields.insert(key.into_owned(), value);
            }
        }
        Ok(Value::Object(fields))
    }
}
