//! Some trees, taken out of the forest.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use slab::Slab;

use super::{Cohort, Forest, Place, Tree, TreeId};
use crate::queue::{Queue, QueueId};
use crate::{CohortSpec, Name};

impl Forest {
    /// The queue, and the others of its tree.
    pub fn companions(&self, id: QueueId, queues: &Slab<Queue>) -> BTreeSet<QueueId> {
        self.tree_of(id, queues).ledger.queues().map(|(_, id)| id).collect()
    }

    /// `ids` has the new number of every queue of the trees to take. Also returns the new numbers of those trees.
    pub fn excerpt(&self, queues: &Slab<Queue>, ids: &BTreeMap<QueueId, QueueId>) -> (Self, BTreeMap<TreeId, TreeId>) {
        let (mut excerpt, mut numbers, mut left) = (Self::default(), BTreeMap::new(), ids.clone());
        while let Some((id, _)) = left.pop_first() {
            let (mut tree, number) = (self.tree_of(id, queues).into_owned(), excerpt.trees.vacant_key());
            tree.ledger.queues().for_each(|(_, id)| _ = left.remove(&id));
            for (_, name) in &tree.cohorts {
                let mut cohort = self.cohorts[name].clone();
                cohort.queues.values_mut().for_each(|id| *id = ids[id]);
                let place = cohort.place.map(|place| Place { tree: number, ..place });
                excerpt.cohorts.insert(name.clone(), Cohort { place, ..cohort });
            }
            if let Some(place) = queues[id].place {
                tree.ledger.renumber_queues(|id| ids[&id]);
                numbers.insert(place.tree, excerpt.trees.insert(tree));
            }
        }
        excerpt.unplanted = self.unplanted.iter().filter_map(|id| ids.get(id).copied()).collect();
        excerpt.turns = self.turns.iter().filter_map(|tree| numbers.get(tree).copied()).collect();
        (excerpt, numbers)
    }

    pub fn declared_cohorts(&self) -> impl Iterator<Item = (&Name, &CohortSpec)> {
        self.cohorts.iter().filter_map(|(name, cohort)| Some((name, cohort.spec.as_ref()?)))
    }

    fn tree_of(&self, id: QueueId, queues: &Slab<Queue>) -> Cow<'_, Tree> {
        queues[id]
            .place
            .map_or_else(|| Cow::Owned(self.grow(id, queues)), |place| Cow::Borrowed(&self.trees[place.tree]))
    }
}
