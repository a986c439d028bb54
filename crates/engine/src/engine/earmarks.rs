//! Keeps the room that victims free for their preemptor.
//!
//! Within a tree, the order of each round does that. But trees take their turns apart, and may share nodes.

use std::collections::BTreeMap;

use super::Engine;
use super::workloads::State;
use crate::forest::TreeId;
use crate::land::{Mark, Touched};
use crate::queue::QueueId;
use crate::{Occupancy, Uid};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Earmark {
    pub wanted: Vec<Occupancy>,
    pub victims: Vec<Uid>,
    /// The queue at whose head the preemptor waits. One that holds its quota already is in no round.
    pub line: Option<QueueId>,
}

/// By preemptor.
pub(super) type Earmarks = BTreeMap<Uid, Earmark>;

impl Engine {
    fn tree_of(&self, earmark: &Earmark) -> Option<TreeId> {
        Some(self.queues.get(earmark.line?)?.place?.tree)
    }

    pub(super) fn set_earmark(&mut self, preemptor: Uid, earmark: Option<Earmark>) {
        if self.earmarks.get(&preemptor) == earmark.as_ref() {
            return;
        }
        let former = match earmark {
            Some(earmark) => self.earmarks.insert(preemptor, earmark),
            None => self.earmarks.remove(&preemptor),
        };
        if let Some(former) = former {
            let mut touched = Touched::new();
            former.wanted.iter().for_each(|occupancy| self.land.touch(occupancy, &mut touched));
            self.pass_on_room(touched, self.tree_of(&former));
        }
    }

    /// Only the head of a line keeps an earmark. This waits until the line has settled, since others may be judged
    /// ahead of it in passing.
    pub(super) fn drop_earmarks_of(&mut self, queue: QueueId, except: Option<Uid>) {
        let stale = self.earmarks.iter().filter(|&(&uid, it)| it.line == Some(queue) && Some(uid) != except);
        for uid in Vec::from_iter(stale.map(|(&uid, _)| uid)) {
            self.set_earmark(uid, None);
        }
    }

    /// Until the land is undone to the mark, room is taken for all preemptors but those that `exempt` picks by their
    /// tree or by themselves.
    pub(super) fn suppose_earmarks(&mut self, exempt: impl Fn(Option<TreeId>, Uid) -> bool) -> Mark {
        let mark = self.land.mark();
        for (&preemptor, earmark) in &self.earmarks {
            if !exempt(self.tree_of(earmark), preemptor) {
                let holders = earmark.victims.iter().filter_map(|uid| {
                    let record = self.workloads.get(uid)?;
                    let State::Holding(tenure) = &record.state else { return None };
                    self.queues[record.queue].holders.get(tenure).filter(|_| !tenure.staying)
                });
                self.land.suppose_earmarked(&earmark.wanted, holders.flat_map(|holder| holder.occupancies()));
            }
        }
        mark
    }
}
