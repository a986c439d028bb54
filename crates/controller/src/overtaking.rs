//! A written object comes back twice. If its watch overtakes the reply, what was read there serves for both.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use kuota_engine::Name;
use kuota_lifecycle::record::{Kind, Record};
use serde_json::Value;

/// With its namespace and name.
type Key = (Kind, Name, Name);

/// A place for each write in flight.
#[derive(Default)]
pub(crate) struct Overtaking(Mutex<BTreeMap<Key, Option<Reply>>>);

pub(crate) struct Reply {
    pub text: Bytes,
    /// As it was skimmed.
    pub object: Value,
    /// If it depends on nothing but the text.
    pub record: Option<Record>,
}

/// Holds a place until it is dropped.
pub(crate) struct Expectation<'a>(&'a Overtaking, Key);

impl Overtaking {
    pub fn expect(&self, kind: Kind, namespace: Name, name: Name) -> Expectation<'_> {
        let key = (kind, namespace, name);
        self.places().insert(key.clone(), None);
        Expectation(self, key)
    }

    /// Keeps the object if a write of it is in flight.
    pub fn offer(&self, text: &Bytes, object: Value, record: &Record) {
        let key = (record.body.kind(), record.meta.namespace.clone(), record.meta.name.clone());
        if let Some(place) = self.places().get_mut(&key) {
            *place = Some(Reply { text: text.clone(), object, record: Some(record.clone()) });
        }
    }

    fn places(&self) -> MutexGuard<'_, BTreeMap<Key, Option<Reply>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Expectation<'_> {
    /// What the watch showed, if that was this very reply.
    pub fn sighting_of(self, reply: &[u8]) -> Option<Reply> {
        self.0.places().get_mut(&self.1)?.take().filter(|seen| seen.text == reply.trim_ascii_end())
    }
}

impl Drop for Expectation<'_> {
    fn drop(&mut self) {
        self.0.places().remove(&self.1);
    }
}

#[cfg(test)]
mod tests {
    use kuota_lifecycle::record::{Body, Meta};

    use super::*;

    #[test]
    fn a_sighting_serves_only_the_same_text_and_is_kept_only_while_it_is_expected() {
        let record =
            Record { meta: Meta { name: "racks".into(), ..Meta::default() }, body: Body::Topology(Vec::new()) };
        let overtaking = Overtaking::default();
        let answer = |kind, name: &str, reply: &str| {
            let expectation = overtaking.expect(kind, Name::default(), name.into());
            overtaking.offer(&Bytes::from("text"), Value::Null, &record);
            expectation.sighting_of(reply.as_bytes()).and_then(|seen| seen.record)
        };
        assert_eq!(answer(Kind::Topology, "racks", "text\n").as_ref(), Some(&record));
        assert_eq!(answer(Kind::Topology, "racks", "later text\n"), None);
        assert_eq!([answer(Kind::Flavor, "racks", "text"), answer(Kind::Topology, "rows", "text")], [None, None]);
        assert!(overtaking.places().is_empty());
    }
}
