//! Trees that place pods may want the same nodes. So they play one round each, in the order of their first workloads,
//! as the heads of one tree do.

use super::Engine;
use crate::forest::TreeId;
use crate::line::Rank;

impl Engine {
    /// The first among the tree's workloads that wait in a queue with a topology.
    pub(super) fn first_to_place(&self, tree: TreeId) -> Option<Rank> {
        let agenda = &self.forest.trees.get(tree).filter(|_| self.land.has_flavors())?.agenda;
        let queues = agenda.occupied.union(&agenda.unsorted).map(|&node| self.queue_at(tree, node));
        let placing = queues.filter(|&id| self.queues[id].active && self.places_for(id));
        placing.filter_map(|id| self.queues[id].line.first_rank(&self.namespaces)).min()
    }

    /// Sorts the trees that have work to do, once all those of the last sorting have had their turn.
    pub(super) fn order_rivals(&mut self) {
        if self.turns_in_order == 0 && self.land.has_flavors() {
            let mut turns = self.forest.take_turns();
            turns.sort_by_cached_key(|&tree| self.first_to_place(tree));
            self.turns_in_order = turns.len();
            turns.into_iter().for_each(|tree| _ = self.forest.agenda(tree));
        }
    }
}
