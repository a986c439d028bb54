//! Each pod that is in a crew or takes room on a node.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Name, Timestamp, Uid};

use super::Order;
use super::orders::Attempt;
use crate::Lifecycle;
use crate::agenda::Key;
use crate::record::{LivePod, Meta, Post, Stored};

/// The namespace, and the name of the Workload or of its first slice.
pub(crate) type CrewKey = (Name, Name);

#[derive(Debug, Default)]
pub(crate) struct Crews {
    pods: BTreeMap<Uid, Box<CrewPod>>,
    crews: BTreeMap<CrewKey, Crew>,
}

#[derive(Debug, Default)]
pub(super) struct Crew {
    pub members: BTreeSet<Uid>,
    /// Changes to its pods alone lead to no review before then.
    pub rests_until: Timestamp,
    pub is_changed: bool,
}

#[derive(Debug)]
pub(crate) struct CrewPod {
    pub stored: Stored<LivePod>,
    pub(super) order: Option<Box<Order>>,
    /// The orders that were sent on its present version, and may yet land.
    pub(super) attempts: Vec<Attempt>,
}

impl Crews {
    pub fn get(&self, uid: Uid) -> Option<&CrewPod> {
        self.pods.get(&uid).map(Box::as_ref)
    }

    pub(super) fn get_mut(&mut self, uid: Uid) -> Option<&mut CrewPod> {
        self.pods.get_mut(&uid).map(Box::as_mut)
    }

    pub fn metas(&self) -> impl Iterator<Item = &Meta> {
        self.pods.values().map(|pod| &pod.stored.meta)
    }

    pub fn keys(&self) -> impl Iterator<Item = &CrewKey> {
        self.crews.keys()
    }

    /// In order of UID, those that have ended included.
    pub fn members(&self, key: &CrewKey) -> impl Iterator<Item = (&CrewPod, &Post)> + use<'_> {
        let pods = self.crews.get(key).into_iter().flat_map(|crew| &crew.members).filter_map(|uid| self.get(*uid));
        pods.filter_map(|pod| Some((pod, pod.stored.post.as_deref()?)))
    }

    pub(super) fn crew(&self, key: &CrewKey) -> Option<&Crew> {
        self.crews.get(key)
    }

    pub(super) fn crew_mut(&mut self, key: &CrewKey) -> Option<&mut Crew> {
        self.crews.get_mut(key)
    }
}

impl CrewPod {
    pub fn crew(&self) -> Option<CrewKey> {
        Some((self.stored.meta.namespace.clone(), self.stored.post.as_ref()?.crew.clone()))
    }
}

impl Lifecycle {
    pub(crate) fn replace_live_pod(&mut self, mut meta: Meta, pod: Option<LivePod>) {
        let uid = meta.uid;
        let old = self.crews.pods.remove(&uid);
        let new = pod.filter(|pod| pod.post.is_some() || pod.lodging().is_some()).map(|body| {
            // Most pods of a cluster are never written to, and their names would be most of their memory.
            if body.post.is_none() {
                meta.name = Name::default();
            }
            Box::new(CrewPod { stored: Stored { meta, body }, order: None, attempts: Vec::new() })
        });
        let [was, is] = [&old, &new].map(|pod| pod.as_ref().map(|pod| &pod.stored.body));
        self.move_lodger(was, is);
        let [from, to] = [&old, &new].map(|pod| pod.as_ref().and_then(|pod| pod.crew()));
        if let Some(key) = from.filter(|from| Some(from) != to.as_ref())
            && let Some(crew) = self.crews.crews.get_mut(&key)
        {
            crew.members.remove(&uid);
            if crew.members.is_empty() {
                self.crews.crews.remove(&key);
            }
            self.mark_patients_of(&key);
            self.crew_changed(key);
        }
        if let Some(key) = to {
            self.crews.crews.entry(key.clone()).or_default().members.insert(uid);
            self.mark_patients_of(&key);
            self.crew_changed(key);
        }
        if old.is_some_and(|old| old.order.is_some()) {
            self.agenda.mark(Key::CrewPod(uid));
        }
        self.crews.pods.extend(new.map(|pod| (uid, pod)));
    }

    pub(super) fn crew_changed(&mut self, key: CrewKey) {
        if let Some(crew) = self.crews.crew_mut(&key) {
            crew.is_changed = true;
        }
        self.agenda.mark(Key::Crew(key.0, key.1));
    }

    /// For a change to anything but its pods that a crew's orders depend on. They are renewed before any is sent.
    pub(crate) fn mark_crew(&mut self, key: &CrewKey) {
        if let Some(crew) = self.crews.crew_mut(key) {
            crew.rests_until = Timestamp::default();
            self.crew_changed(key.clone());
        }
    }

    pub(crate) fn mark_all_crews(&mut self) {
        for key in self.crews.keys().cloned().collect::<Vec<_>>() {
            self.mark_crew(&key);
        }
    }
}
