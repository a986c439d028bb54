//! A copy of the trees that bear on one queue, on which to try things out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Earmark, Engine, Record};
use crate::Name;
use crate::forest::Place;
use crate::queue::QueueId;

impl Engine {
    /// The queues of this one's tree.
    pub fn companions(&self, queue: &str) -> BTreeSet<Name> {
        let ids = self.queue_ids.get(queue).map(|&id| self.forest.companions(id, &self.queues));
        ids.into_iter().flatten().map(|id| self.queues[id].name.clone()).collect()
    }

    /// The queues of this one's tree. If that tree places pods, also those of every other that does.
    pub fn neighbours(&self, queue: &str) -> BTreeSet<Name> {
        self.neighbour_ids(queue).into_iter().map(|id| self.queues[id].name.clone()).collect()
    }

    fn neighbour_ids(&self, queue: &str) -> BTreeSet<QueueId> {
        let Some(&first) = self.queue_ids.get(queue) else { return BTreeSet::new() };
        let mut ids = self.forest.companions(first, &self.queues);
        if ids.iter().any(|&id| self.places_for(id)) {
            for (id, _) in self.queues.iter().filter(|&(id, _)| self.places_for(id)) {
                if !ids.contains(&id) {
                    ids.extend(self.forest.companions(id, &self.queues));
                }
            }
        }
        ids
    }

    pub(super) fn places_for(&self, queue: QueueId) -> bool {
        self.queues[queue].flavors().any(|flavor| self.land.places(flavor))
    }

    /// An engine with only this queue's [neighbours](Self::neighbours), which goes on to decide there exactly as this
    /// one would.
    ///
    /// It knows the namespaces of their workloads, and those in `namespaces`.
    pub fn excerpt(&self, queue: &str, namespaces: impl IntoIterator<Item = Name>) -> Self {
        let mut excerpt = Self::new(self.policy.clone());
        (excerpt.admissions, excerpt.flavors) = (self.admissions, self.flavors.clone());
        (excerpt.tells_reasons, excerpt.now) = (self.tells_reasons, self.now);
        // Queues keep their order under their new numbers.
        let ids: BTreeMap<QueueId, QueueId> = self.neighbour_ids(queue).into_iter().zip(0..).collect();
        let trees;
        (excerpt.forest, trees) = self.forest.excerpt(&self.queues, &ids);
        for &id in ids.keys() {
            let queue = &self.queues[id];
            let id = excerpt.queues.insert(queue.clone());
            excerpt.queues[id].place = queue.place.map(|place| Place { tree: trees[&place.tree], ..place });
            excerpt.queue_ids.insert(queue.name.clone(), id);
            for flavor in queue.flavors() {
                excerpt.flavor_users.entry(flavor.clone()).or_default().insert(id);
            }
        }
        if ids.keys().any(|&id| self.places_for(id)) {
            (excerpt.land, excerpt.tidings) = (self.land.clone(), self.tidings.clone());
            for (&preemptor, earmark) in &self.earmarks {
                let line = earmark.line.and_then(|id| ids.get(&id).copied());
                excerpt.earmarks.insert(preemptor, Earmark { line, ..earmark.clone() });
            }
        }
        excerpt.paused = self.paused.iter().filter_map(|tree| trees.get(tree).copied()).collect();
        [excerpt.alarms, excerpt.reminders, excerpt.budget_alarms] =
            [&self.alarms, &self.reminders, &self.budget_alarms]
                .map(|alarms| alarms.iter().filter_map(|(at, id)| Some((*at, *ids.get(id)?))).collect());
        excerpt.unread_meters = self.unread_meters.iter().filter_map(|id| ids.get(id).copied()).collect();
        excerpt.evictions = self.evictions.clone();
        for (uid, record) in &self.workloads {
            if let Some(&queue) = ids.get(&record.queue) {
                excerpt.workloads.insert(*uid, Box::new(Record { queue, state: record.state.clone() }));
            }
        }
        let holders = excerpt.queues.iter().flat_map(|(_, queue)| queue.holders.values());
        let kept: BTreeSet<Name> = holders.map(|it| it.standing.namespace.clone()).chain(namespaces).collect();
        excerpt.namespaces = self.namespaces.excerpt(&kept, &ids);
        excerpt
    }
}
