//! The last few objects that passed, since the same text is often needed again a moment later.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use kuota_lifecycle::Target;
use kuota_lifecycle::record::{Kind, Record};

use crate::overtaking::Overtaking;

const MOST_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(crate) struct Recent {
    kept: Mutex<Kept>,
    pub overtaking: Overtaking,
}

#[derive(Default)]
struct Kept {
    objects: VecDeque<(Bytes, Record)>,
    bytes: usize,
}

impl Recent {
    /// The record must depend on nothing but the text.
    pub fn keep(&self, text: &[u8], record: &Record) {
        let (mut kept, text) = (self.kept(), text.trim_ascii_end());
        if text.len() > MOST_BYTES / 4 {
            return;
        }
        kept.bytes += text.len();
        kept.objects.push_back((Bytes::copy_from_slice(text), record.clone()));
        while kept.bytes > MOST_BYTES {
            kept.remove(0);
        }
    }

    /// The record of a reply that a watch now echoes. A queued pod is of two kinds, with a record for each.
    pub fn take_record(&self, kind: Kind, text: &[u8]) -> Option<Record> {
        let mut kept = self.kept();
        let index = kept.objects.iter().rposition(|(own, record)| own == text && record.body.kind() == kind)?;
        kept.remove(index)
    }

    pub fn text_of(&self, target: &Target) -> Option<Bytes> {
        let is_target = |Record { meta, .. }: &Record| meta.uid == target.uid && meta.version == target.version;
        self.kept().objects.iter().rfind(|(_, record)| is_target(record)).map(|(text, _)| text.clone())
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn remove(&mut self, index: usize) -> Option<Record> {
        let (text, record) = self.objects.remove(index)?;
        self.bytes -= text.len();
        Some(record)
    }
}

#[cfg(test)]
mod tests {
    use kuota_lifecycle::record::{Body, Meta, Version};

    use super::*;

    #[test]
    fn only_the_latest_objects_are_found_and_only_at_their_version() {
        let record = |version| Record {
            meta: Meta { version: Version(version), ..Meta::default() },
            body: Body::Topology(Vec::new()),
        };
        let (recent, text) = (Recent::default(), |version: u64| version.to_string() + &"x".repeat(99_999));
        (1..=9).for_each(|version| recent.keep((text(version) + "\n").as_bytes(), &record(version)));
        let found = |version| recent.text_of(&Target::new(Kind::Topology, &record(version).meta));
        assert_eq!([found(4), found(5), found(10)], [None, Some(text(5).into()), None]);
        assert_eq!(recent.take_record(Kind::Pod, text(9).as_bytes()), None);
        assert_eq!([(); 2].map(|()| recent.take_record(Kind::Topology, text(9).as_bytes())), [Some(record(9)), None]);
    }
}
