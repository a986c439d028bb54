//! The parts of a Workload that are most of the work of reading it, and seldom differ from those of the last one.

use kuota_engine::Shared;
use kuota_jobs::Detail;
use kuota_lifecycle::record::{Admission, PodSetRequests};
use serde::de::DeserializeSeed;
use serde_json::Value;

use super::status::{admission, requests};
use super::workload::PodSets;
use crate::Catalog;
use crate::memo::Memo;
use crate::skim::Keep::{self, AllBut, Nothing, Text};

/// Leaves the bulk as text.
pub(super) const OUTLINE: Keep = AllBut(&[
    ("metadata", AllBut(&[("managedFields", Nothing)])),
    ("spec", AllBut(&[("podSets", Text)])),
    ("status", AllBut(&[("admission", Text), ("resourceRequests", Text)])),
]);
/// What is made of a longer text is not worth holding on to after its Workload has gone.
const LONGEST_REMEMBERED: usize = 16 << 10;
/// A short text can stand for very many.
const MOST_DOMAINS_REMEMBERED: usize = 256;

pub(super) struct Bulk {
    pub pod_sets: PodSets,
    pub admission: Option<Shared<Admission>>,
    pub requests: Option<Shared<Vec<PodSetRequests>>>,
}

/// `None` stands for a text that cannot be parsed.
#[derive(Default)]
pub(crate) struct RecentBulk {
    pod_sets: Memo<Option<PodSets>>,
    admissions: Memo<Option<Option<Shared<Admission>>>>,
    requests: Memo<Option<Option<Shared<Vec<PodSetRequests>>>>>,
}

impl Catalog {
    pub(super) fn bulk(&self, workload: &Value) -> Bulk {
        let status = &workload["status"];
        Bulk {
            pod_sets: self.pod_sets(&workload["spec"]["podSets"]),
            admission: admission(&status["admission"]),
            requests: requests(&status["resourceRequests"]),
        }
    }

    /// Of an [`OUTLINE`]. `None` if a part is nested too deeply.
    pub(super) fn bulk_of_outline(&self, workload: &Value) -> Option<Bulk> {
        let (recent, status) = (&self.recent_bulk, &workload["status"]);
        Some(Bulk {
            pod_sets: read_text(&recent.pod_sets, &workload["spec"]["podSets"], |sets| self.pod_sets(sets), |_| true)?,
            admission: read_text(&recent.admissions, &status["admission"], admission, has_few_domains)?,
            requests: read_text(&recent.requests, &status["resourceRequests"], requests, |_| true)?,
        })
    }
}

fn read_text<T: Clone>(
    memo: &Memo<Option<T>>,
    part: &Value,
    read: impl FnOnce(&Value) -> T,
    is_small: fn(&T) -> bool,
) -> Option<T> {
    match part.as_str() {
        None => Some(read(part)),
        Some(text) if text.len() > LONGEST_REMEMBERED => parse(text).map(|part| read(&part)),
        Some(text) => memo.recall_if(text, || parse(text).map(|part| read(&part)), |it| it.iter().all(is_small)),
    }
}

fn has_few_domains(admission: &Option<Shared<Admission>>) -> bool {
    let placements = admission.iter().flat_map(|admission| &admission.pod_sets).flat_map(|set| &set.placement);
    placements.map(|placement| placement.domains.len()).sum::<usize>() <= MOST_DOMAINS_REMEMBERED
}

/// As deep down as it lies in its Workload, so that the parser's limit falls in the same place.
fn parse(text: &str) -> Option<Value> {
    let nested = ["[[", text, "]]"].concat();
    let mut parsed = Detail::Skimmed.deserialize(&mut serde_json::Deserializer::from_str(&nested)).ok()?;
    Some(parsed.get_mut(0)?.get_mut(0)?.take())
}
