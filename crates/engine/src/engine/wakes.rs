//! Decides when parked workloads are judged again.

use std::time::Duration;

use super::Engine;
use crate::Timestamp;
use crate::contest::Head;
use crate::forest::{Tree, TreeId};
use crate::line::Grace;
use crate::queue::Queue;

/// Kueue's search for flavors can leave a workload waiting for good although it could start. A queue in which that
/// happens gets Kueue's outcome for this long, and from then on a second, careful look at such workloads.
const GRACE: Duration = Duration::from_secs(300);

impl Engine {
    /// When [`round`](Self::round) is next to be called even though the engine is at rest.
    pub fn next_alarm(&self) -> Option<Timestamp> {
        let firsts = [&self.alarms, &self.reminders, &self.budget_alarms].map(|alarms| alarms.first().map(|it| it.0));
        firsts.into_iter().flatten().chain(self.tidings.alarm()).min()
    }

    pub(super) fn ring_alarms(&mut self, now: Timestamp) {
        while self.alarms.first().is_some_and(|&(at, _)| at <= now)
            && let Some((at, id)) = self.alarms.pop_first()
        {
            let Some(queue) = self.queues.get_mut(id).filter(|queue| queue.line.grace == Grace::Until(at)) else {
                continue;
            };
            queue.line.grace = Grace::Over;
            if let Some(place) = queue.place {
                self.forest.agenda(place.tree).second_look = true;
            }
        }
    }

    /// Notes that the search for flavors has failed a head that could do better.
    pub(super) fn overlook(&mut self, tree: TreeId, head: Head, now: Timestamp) {
        let (line, agenda) = (&mut self.queues[head.queue].line, &mut self.forest.trees[tree].agenda);
        if line.overlooked.insert(head.seat.1) {
            line.reasons.in_doubt.insert(head.seat.1);
            agenda.second_look = true;
        }
        agenda.overlooking.insert(head.node);
        if line.grace == Grace::NotNeeded {
            line.grace = Grace::Until(now.plus(GRACE));
            self.alarms.insert((now.plus(GRACE), head.queue));
        }
    }

    /// Notes that a head was rightly parked, and so no longer holds quota from overlooked workloads.
    pub(super) fn clear_the_way(&mut self, tree: TreeId, head: Head) {
        self.queues[head.queue].line.overlooked.remove(&head.seat.1);
        self.forest.trees[tree].agenda.second_look = true;
    }

    /// Brings in parked workloads once the others have had their say, which gives a preemptor the first claim on what
    /// its victims free. Returns whether there is a round to play.
    pub(super) fn rouse(&mut self, tree: TreeId) -> bool {
        let agenda = &mut self.forest.trees[tree].agenda;
        // A newcomer must not take freed quota from those that stand before it.
        let at_once = std::mem::take(&mut agenda.newcomers) && agenda.freed;
        if at_once || !self.is_stirred(tree) {
            self.wake_lines(tree);
        }
        if !self.is_stirred(tree) {
            self.look_again(tree);
        }
        self.is_stirred(tree)
    }

    fn is_stirred(&mut self, tree: TreeId) -> bool {
        let tree = &mut self.forest.trees[tree];
        tree.agenda.stirred &= !tree.agenda.contending.is_empty() && !tree.cyclic;
        tree.agenda.stirred
    }

    /// A recheck is put off where it would change who is awake when a stall ends, and so who gets the quota.
    fn wake_lines(&mut self, tree: TreeId) {
        let Tree { ledger, agenda, .. } = &mut self.forest.trees[tree];
        if !(agenda.wake || agenda.recheck) {
            return;
        }
        let mut stalls = agenda.contending.iter().filter_map(|&node| self.queues[ledger.node(node).queue?].line.stall);
        let put_off = !agenda.wake && stalls.any(|stall| stall.awaited_victims.is_some());
        agenda.occupied.retain(|&node| {
            let Some(queue) = ledger.node(node).queue else { return false };
            let Queue { line, active, .. } = &mut self.queues[queue];
            let waits = *active && !line.is_empty();
            if waits {
                agenda.to_review.insert(node);
            }
            if agenda.wake || (!put_off && line.stall.is_none()) {
                line.wake();
                agenda.contending.extend(waits.then_some(node));
                waits
            } else {
                line.missed_recheck |= !put_off;
                true
            }
        });
        if !put_off {
            (agenda.wake, agenda.freed, agenda.recheck) = (false, false, false);
            agenda.stir();
        }
    }

    fn look_again(&mut self, tree: TreeId) {
        let Tree { ledger, agenda, .. } = &mut self.forest.trees[tree];
        if !std::mem::take(&mut agenda.second_look) {
            return;
        }
        agenda.idle_rounds.clear();
        agenda.overlooking.retain(|&node| {
            let Some(line) = ledger.node(node).queue.map(|id| &mut self.queues[id].line) else { return false };
            if line.grace == Grace::Over && !line.overlooked.is_empty() {
                line.rouse_overlooked();
                agenda.contending.insert(node);
                agenda.stirred = true;
            }
            !line.overlooked.is_empty()
        });
    }
}
