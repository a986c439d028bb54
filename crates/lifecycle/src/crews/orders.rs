//! What is to be done to each pod of a crew, and what may already have been.

use std::collections::BTreeMap;
use std::time::Duration;

use kuota_engine::{Labels, Name, Uid};

use super::{CrewKey, CrewPod};
use crate::agenda::{Key, Lane, Plan, Step};
use crate::record::{Kind, Verbatim};
use crate::{Action, Event, Lifecycle, Outcome, Severity, Target};

/// A review looks at every pod, so a large crew that keeps changing rests between two for this long for each.
const REST_PER_POD: Duration = Duration::from_micros(10);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Lifts one gate, adds to the node selector, and gives the annotations of these updates.
    Ungate { gate: &'static str, node_selector: Labels, check_updates: Vec<Verbatim> },
    /// Ends a pod that can never be scheduled, for this reason.
    Fail(Name),
    /// Nothing but to say why it keeps its topology gate.
    Hold(Name),
}

#[derive(Debug)]
pub(super) struct Attempt {
    order: Order,
    /// It has once ended with an unknown outcome, so a later refusal proves nothing.
    in_doubt: bool,
}

impl CrewPod {
    /// The node selector of each write that lifts this gate and may yet land. Such a pod must count as let through.
    pub fn liftings<'a>(&'a self, gate: &'a str) -> impl Iterator<Item = &'a Labels> {
        self.attempts.iter().filter_map(move |attempt| match &attempt.order {
            Order::Ungate { gate: own, node_selector, .. } => (*own == gate).then_some(node_selector),
            Order::Fail(_) | Order::Hold(_) => None,
        })
    }
}

impl Lifecycle {
    /// Each rule adds orders for pods that have none yet.
    fn orders_for(&self, crew: &CrewKey) -> BTreeMap<Uid, Order> {
        let mut orders = BTreeMap::new();
        self.order_covered_pods(crew, &mut orders);
        self.order_placed_pods(crew, &mut orders);
        orders
    }

    pub(crate) fn review_crew(&mut self, key: &CrewKey) {
        let now = self.now;
        let Some(crew) = self.crews.crew_mut(key).filter(|crew| crew.is_changed && crew.rests_until <= now) else {
            return;
        };
        crew.is_changed = false;
        crew.rests_until = now.plus(REST_PER_POD.saturating_mul(crew.members.len().try_into().unwrap_or(u32::MAX)));
        // What is known of the pods may be out of date until they have been listed.
        let mut orders = if self.is_listed(Kind::Pod) { self.orders_for(key) } else { BTreeMap::new() };
        let changed = self.crews.members(key).filter_map(|(pod, _)| {
            let (uid, order) = (pod.stored.meta.uid, orders.remove(&pod.stored.meta.uid));
            (order.as_ref() != pod.order.as_deref()).then_some((uid, order))
        });
        for (uid, order) in changed.collect::<Vec<_>>() {
            if let Some(pod) = self.crews.get_mut(uid) {
                if let Some(Order::Hold(why)) = &order {
                    let (about, message) = (Target::new(Kind::Pod, &pod.stored.meta), format!("Still gated: {why}"));
                    self.outbox.push(Event::new(about, Severity::Normal, "TopologyGated", &message, now));
                }
                pod.order = order.map(Box::new);
            }
            self.agenda.mark(Key::CrewPod(uid));
        }
    }

    pub(crate) fn plan_crew(&self, key: &CrewKey) -> Option<Plan> {
        self.crews.crew(key).filter(|crew| crew.is_changed).map(|crew| Plan::wake_at(crew.rests_until))
    }

    pub(crate) fn plan_crew_pod(&self, pod: &CrewPod) -> Option<Plan> {
        let (target, post) = (Target::new(Kind::Pod, &pod.stored.meta), pod.stored.post.as_ref()?);
        Some(match pod.order.as_deref()? {
            Order::Ungate { gate, node_selector, check_updates } => {
                let gates_left: Vec<Name> = post.gates.iter().filter(|own| *own != gate).cloned().collect();
                let check_updates = check_updates.iter().map(|it| (post.pod_set.clone(), it.clone())).collect();
                let action = Action::UngatePod { gates_left, node_selector: node_selector.clone(), check_updates };
                Plan::step(Lane::Follow, target, action)
            }
            Order::Fail(why) => {
                let message = format!("It can never be scheduled, as {why}");
                let event = Event::new(target.clone(), Severity::Normal, "PodTerminatedByKueue", &message, self.now);
                let action = Action::FailPod { message: message.into(), at: self.now };
                Plan::step(Lane::Follow, target, action).announcing([event])
            }
            Order::Hold(_) => return None,
        })
    }

    pub(crate) fn crew_pod_step_sent(&mut self, uid: Uid) {
        let Some(pod) = self.crews.get_mut(uid) else { return };
        let Some(order) = pod.order.as_deref().cloned() else { return };
        // The one that is under way comes last.
        let earlier = pod.attempts.iter().position(|attempt| attempt.order == order);
        let attempt = earlier.map_or(Attempt { order, in_doubt: false }, |at| pod.attempts.remove(at));
        pod.attempts.push(attempt);
    }

    pub(crate) fn crew_pod_step_resolved(&mut self, uid: Uid, step: &Step, outcome: &Outcome) {
        let Some(pod) = self.crews.get_mut(uid).filter(|pod| pod.stored.meta.version == step.target.version) else {
            return;
        };
        match (outcome, pod.attempts.last_mut()) {
            (Outcome::Unknown, Some(attempt)) => attempt.in_doubt = true,
            (Outcome::Busy | Outcome::Refused(_), Some(attempt)) if !attempt.in_doubt => {
                pod.attempts.pop();
                if let Some(key) = pod.crew() {
                    self.crew_changed(key);
                }
            }
            _ => {}
        }
    }
}
