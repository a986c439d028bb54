//! Keeps the meters of queues that have a budget, and sorts a line anew when a budget runs out or comes back.

use super::Engine;
use crate::form::PODS;
use crate::queue::{Holder, Queue, QueueId};
use crate::{Amount, Name, Spending, Timestamp, Waiting};

impl Engine {
    /// Replaces what the local queues of a queue have spent in the period around `at`. From then on the engine adds
    /// what they hold, and starts afresh with each period.
    pub fn set_spending(&mut self, queue: &str, spending: &Spending, at: Timestamp) {
        if let Some(&id) = self.queue_ids.get(queue).filter(|&&id| self.queues[id].spec.rules.budget.is_some()) {
            self.queues[id].meters.set_spending(spending, at);
            self.meters_changed(id);
        }
    }

    pub(super) fn meters_changed(&mut self, id: QueueId) {
        if self.queues[id].spec.rules.budget.is_some() {
            self.unread_meters.insert(id);
        }
    }

    pub(super) fn meter(&mut self, id: QueueId, holder: &Holder, takes: bool) {
        self.queues[id].meter(holder, takes);
        self.meters_changed(id);
    }

    /// After a change to the queue's budget.
    pub(super) fn recount_meters(&mut self, id: QueueId) {
        let queue = &mut self.queues[id];
        match queue.spec.rules.budget {
            Some(_) => queue.meters.forget_holdings(),
            None => queue.meters = Default::default(),
        }
        let holders = std::mem::take(&mut queue.holders);
        holders.values().for_each(|holder| queue.meter(holder, true));
        queue.holders = holders;
        self.meters_changed(id);
    }

    pub(super) fn read_meters(&mut self) {
        while self.budget_alarms.first().is_some_and(|&(at, _)| at <= self.now) {
            self.unread_meters.extend(self.budget_alarms.pop_first().map(|(_, id)| id));
        }
        for id in std::mem::take(&mut self.unread_meters) {
            let Some(Queue { spec, meters, line, budget_alarm, .. }) = self.queues.get_mut(id) else { continue };
            let Some(budget) = &spec.rules.budget else { continue };
            let renewal = meters.renewal(budget);
            let has_changed = meters.read(budget, self.now) | (meters.renewal(budget) != renewal);
            // While nobody waits, the next arrival has them read.
            let alarm = meters.next_change(budget).filter(|_| !line.is_empty());
            std::mem::replace(budget_alarm, alarm).inspect(|&former| _ = self.budget_alarms.remove(&(former, id)));
            self.budget_alarms.extend(alarm.map(|at| (at, id)));
            if has_changed {
                self.unsort(id);
                self.unread_meters.remove(&id);
            }
        }
    }
}

impl Queue {
    fn meter(&mut self, holder: &Holder, takes: bool) {
        for &(slot, amount) in holder.uses.iter().filter(|_| self.spec.rules.budget.is_some()) {
            let resource = self.account(slot).resource.clone();
            self.meters.adjust(&holder.standing, &resource, if takes { amount } else { -amount });
        }
    }

    /// A resource that the workload asks for, and of which its local queue has spent the budget. One that never comes
    /// back goes first.
    pub fn spent_resource(&self, Waiting { standing, shape }: &Waiting) -> Option<&Name> {
        let asks_for = |resource: &Name| {
            let mut requests = shape.pod_sets.iter().filter(|set| set.count > 0).flat_map(|set| &set.requests);
            *resource == PODS || requests.any(|(name, each)| name == resource && *each > Amount::ZERO)
        };
        let allowances = self.spec.rules.budget.iter().flat_map(|budget| &budget.allowances);
        let spent = allowances.filter(|it| self.meters.is_spent(standing, it) && asks_for(&it.0));
        spent.min_by_key(|(_, allowance)| *allowance > 0).map(|(resource, _)| resource)
    }
}
