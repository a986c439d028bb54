//! Reading and diffing raw JSON.

use kuota_engine::{Labels, Name, Timestamp};
use kuota_jobs::Detail;
use serde::Deserialize;
use serde_json::{Map, Value};

/// For an object that may be copied from or patched.
pub fn parse_object(text: &[u8]) -> serde_json::Result<Value> {
    Detail::Whole.parse_readable(text)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn name(value: &Value) -> Name {
    text(value).into()
}

pub(crate) fn optional_name(value: &Value) -> Option<Name> {
    value.as_str().filter(|text| !text.is_empty()).map(Name::from)
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn entries(value: &Value) -> impl Iterator<Item = (Name, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str().into(), value))
}

pub(crate) fn labels(value: &Value) -> Labels {
    entries(value).map(|(key, value)| (key, name(value))).collect()
}

pub(crate) fn integer(value: &Value) -> Option<i32> {
    value.as_i64().map(|number| number.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
}

pub(crate) fn count(value: &Value) -> Option<u32> {
    integer(value).map(|number| number.max(0).unsigned_abs())
}

pub(crate) fn timestamp(value: &Value) -> Option<Timestamp> {
    let time = kuota_api::Time::deserialize(Some(value).filter(|value| value.is_string())?).ok()?;
    Some(Timestamp::from_seconds(time.0.as_second()))
}

pub(crate) fn timestamp_text(at: Timestamp) -> String {
    // RFC 3339 has four digits for the year.
    const LATEST: i64 = 253_402_207_200;
    jiff::Timestamp::from_second(at.seconds().clamp(0, LATEST)).unwrap_or_default().to_string()
}

pub(crate) fn verbatim(value: &Value) -> Name {
    value.to_string().into()
}

pub(crate) fn from_verbatim(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// An object of the fields that are neither null nor an empty list. It moves their values, which `json!` would copy.
macro_rules! compact {
    ($($key:tt: $value:expr),+ $(,)?) => {{
        let mut fields = serde_json::Map::new();
        $($crate::json::put_unless_empty(&mut fields, $key, $value.into());)+
        serde_json::Value::Object(fields)
    }};
}
pub(crate) use compact;

pub(crate) fn put_unless_empty(fields: &mut Map<String, Value>, key: &str, value: Value) {
    if !is_empty(&value) {
        fields.insert(key.to_owned(), value);
    }
}

pub(crate) fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// The JSON merge patch (RFC 7386) that turns `old` into `new`.
pub(crate) fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    removed
        .chain(changed.map(|(key, value)| (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value))))
        .collect()
}
