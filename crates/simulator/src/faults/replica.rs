//! One process: a lifecycle, and a watch of each kind that runs at its own pace.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use kuota_engine::Timestamp;
use kuota_lifecycle::record::{Body, Kind, Phase, PodPhase, Record, Version};
use kuota_lifecycle::{Lifecycle, Settings};

use super::Sabotage;
use super::dice::Dice;
use crate::cluster::{Change, Cluster, KINDS, Key, is_gated};

const PAGE: usize = 3;

pub(super) struct Replica {
    pub lifecycle: Lifecycle,
    watches: Vec<Watch>,
    sabotage: Option<Sabotage>,
}

struct Watch {
    kind: Kind,
    /// In order. An item holds up those behind it.
    coming: VecDeque<(Timestamp, Item)>,
    stalled_until: Timestamp,
    is_listing: bool,
    /// What it has delivered, kept apart from the lifecycle for the checks.
    seen: BTreeMap<Key, Rc<Record>>,
    listed: BTreeSet<Key>,
    /// It has delivered every change up to this version.
    position: Version,
}

enum Item {
    BeginList,
    Listed(Rc<Record>),
    EndList(Version),
    Changed(Rc<Record>),
    Deleted(Rc<Record>),
}

impl Replica {
    pub fn new(settings: &Settings, sabotage: Option<Sabotage>, cluster: &Cluster, dice: &mut Dice) -> Self {
        let watch = |kind| Watch {
            kind,
            coming: VecDeque::new(),
            stalled_until: cluster.now,
            is_listing: false,
            seen: BTreeMap::new(),
            listed: BTreeSet::new(),
            position: Version::default(),
        };
        let mut replica =
            Self { lifecycle: Lifecycle::new(settings.clone()), watches: KINDS.map(watch).into(), sabotage };
        KINDS.into_iter().for_each(|kind| replica.relist(kind, cluster, dice));
        replica
    }

    pub fn seen(&self, kind: Kind) -> impl Iterator<Item = &Rc<Record>> {
        self.watches.iter().filter(move |watch| watch.kind == kind).flat_map(|watch| watch.seen.values())
    }

    pub fn is_listing(&self) -> bool {
        self.watches.iter().any(|watch| watch.is_listing)
    }

    pub fn publish(&mut self, change: &Change, at: Timestamp) {
        let item = if change.removed { Item::Deleted } else { Item::Changed };
        self.watch(change.after.body.kind()).coming.push_back((at, item(change.after.clone())));
    }

    pub fn stall(&mut self, kind: Kind, until: Timestamp) {
        self.watch(kind).stalled_until = until;
    }

    /// Whatever the watch had yet to deliver is lost, the rest of an earlier list included.
    pub fn relist(&mut self, kind: Kind, cluster: &Cluster, dice: &mut Dice) {
        let (watch, mut at) = (self.watch(kind), cluster.now);
        watch.is_listing = true;
        watch.coming = [(at, Item::BeginList)].into();
        for (index, record) in cluster.records(kind).enumerate() {
            at = at.plus(if index % PAGE == 0 { dice.millis(1..=200) } else { Duration::ZERO });
            watch.coming.push_back((at, Item::Listed(record.clone())));
        }
        watch.coming.push_back((at, Item::EndList(cluster.version())));
    }

    pub fn next_delivery(&self) -> Option<Timestamp> {
        self.watches.iter().filter_map(Watch::due_at).min()
    }

    /// Delivers one item that is due, and returns its kind and version.
    pub fn deliver(&mut self, now: Timestamp) -> Option<(Kind, Version)> {
        let watch = self.watches.iter_mut().find(|watch| watch.due_at().is_some_and(|at| at <= now))?;
        let (lifecycle, kind) = (&mut self.lifecycle, watch.kind);
        let version = match watch.coming.pop_front()?.1 {
            Item::BeginList => {
                watch.listed.clear();
                lifecycle.begin_list(kind);
                return None;
            }
            Item::Listed(record) => {
                lifecycle.listed(as_told(&record, self.sabotage));
                watch.listed.insert(Key::from(&record.meta));
                watch.note(record)
            }
            Item::EndList(version) => {
                if self.sabotage != Some(Sabotage::RelistsWithoutDeletions) {
                    lifecycle.end_list(kind, version);
                    watch.seen.retain(|key, _| watch.listed.contains(key));
                }
                watch.is_listing = false;
                version
            }
            Item::Changed(record) => {
                lifecycle.changed(as_told(&record, self.sabotage));
                watch.note(record)
            }
            Item::Deleted(record) => {
                lifecycle.deleted(kind, record.meta.clone());
                watch.seen.remove(&Key::from(&record.meta));
                record.meta.version
            }
        };
        if !watch.is_listing {
            watch.position = version;
        }
        Some((kind, version))
    }

    pub fn position(&mut self, kind: Kind) -> Version {
        self.watch(kind).position
    }

    fn watch(&mut self, kind: Kind) -> &mut Watch {
        self.watches.iter_mut().find(|watch| watch.kind == kind).expect("every kind is watched")
    }
}

impl Watch {
    fn due_at(&self) -> Option<Timestamp> {
        self.coming.front().map(|(at, _)| self.stalled_until.max(*at))
    }

    fn note(&mut self, record: Rc<Record>) -> Version {
        let version = record.meta.version;
        self.seen.insert(Key::from(&record.meta), record);
        version
    }
}

/// The record as it reaches the lifecycle.
pub(super) fn as_told(record: &Record, sabotage: Option<Sabotage>) -> Record {
    let mut record = record.clone();
    if let (Body::Job(job), Some(Sabotage::LingeringPodsHidden)) = (&mut record.body, sabotage) {
        job.has_active_pods &= job.phase == Phase::Running;
    }
    if let (Body::LivePod(pod), Some(Sabotage::OtherPodsHidden)) = (&mut record.body, sabotage) {
        pod.requests = Default::default();
    }
    if let (Body::LivePod(pod), Some(Sabotage::UngatedPodsHidden)) = (&mut record.body, sabotage)
        && pod.post.is_some()
        && !is_gated(pod)
    {
        pod.phase = PodPhase::Failed;
    }
    if let (Body::Logbook(logbook), Some(Sabotage::LogbooksBackdated)) = (&mut record.body, sabotage) {
        logbook.iter_mut().for_each(|logbook| logbook.through = Timestamp::from_seconds(logbook.through.seconds() - 3));
    }
    if let (Body::Policy(policy), Some(Sabotage::RulesHidden)) = (&mut record.body, sabotage) {
        policy.rules = Default::default();
    }
    record
}
