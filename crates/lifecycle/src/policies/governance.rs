//! Which policy governs each ClusterQueue, and the status that says so.

use kuota_engine::{Name, Rules};

use crate::agenda::{Key, Lane, Plan};
use crate::record::{ClusterQueue, Condition, Kind, Meta, PolicyStatus, QueuePolicy, Stored};
use crate::{Action, Lifecycle, Target};

impl Lifecycle {
    /// The policy that governs a ClusterQueue.
    pub fn policy_of(&self, queue: &str) -> Option<&Stored<QueuePolicy>> {
        self.store.policies.named(self.policies.governing.get(queue)?)
    }

    pub(crate) fn replace_policy(&mut self, meta: &Meta, policy: Option<QueuePolicy>) {
        let terms = |it: &QueuePolicy| QueuePolicy { status: PolicyStatus::default(), ..it.clone() };
        let new = policy.as_ref().map(terms);
        let old = self.store.policies.replace(meta, policy).as_deref().map(terms);
        self.agenda.mark(Key::cluster_scoped(Kind::Policy, &meta.name));
        if old == new {
            return;
        }
        let is_concerned = |queue: &&Stored<ClusterQueue>| {
            old.iter().chain(&new).any(|it| it.selects(&queue.meta.name, &queue.labels))
        };
        let queues = self.store.cluster_queues.iter().filter(is_concerned).map(|queue| queue.meta.name.clone());
        queues.collect::<Vec<_>>().iter().for_each(|queue| self.review_queue(queue));
    }

    /// Settles who governs a queue as it now is, and returns its rules. A policy that names the queue goes before one
    /// that selects it by label, then the older, then the first by name.
    pub(crate) fn govern(&mut self, name: &Name) -> Rules {
        let queue = self.store.cluster_queues.named(name);
        let rivals =
            self.store.policies.iter().filter(|policy| queue.is_some_and(|it| policy.selects(name, &it.labels)));
        let winner = rivals.min_by_key(|policy| (!policy.queues.contains(name), policy.created_at, &policy.meta.name));
        let (winner, rules) = winner.map(|policy| (policy.meta.name.clone(), policy.rules.clone())).unzip();
        let former = match winner.clone() {
            Some(winner) => self.policies.governing.insert(name.clone(), winner),
            None => self.policies.governing.remove(name),
        };
        let rules = rules.unwrap_or_default();
        if former != winner || (winner.is_some() && self.engine.rules_of(name) != Some(&rules)) {
            self.keep_account(name, winner.is_some());
            self.mark_workloads_of(name);
        }
        for policy in self.store.policies.iter() {
            self.agenda.mark(Key::cluster_scoped(Kind::Policy, &policy.meta.name));
        }
        rules
    }

    /// What the status of a policy should say.
    pub fn status_of_policy(&self, policy: &Stored<QueuePolicy>) -> PolicyStatus {
        let mut status = PolicyStatus::default();
        for queue in self.store.cluster_queues.iter().filter(|it| policy.selects(&it.meta.name, &it.labels)) {
            match self.policies.governing.get(&queue.meta.name).filter(|winner| **winner != policy.meta.name) {
                Some(winner) => status.overruled.push((queue.meta.name.clone(), winner.clone())),
                None => status.governed.push(queue.meta.name.clone()),
            }
        }
        let count = status.governed.len();
        let governs = format!("Governs {count} ClusterQueue{}", if count == 1 { "" } else { "s" });
        let (reason, message) = match &status.overruled[..] {
            [] if count == 0 => ("NoClusterQueues", "Selects no ClusterQueue".to_owned()),
            [] => ("InForce", governs),
            [(queue, winner), others @ ..] => {
                let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
                let reason = if count == 0 { "Overruled" } else { "PartlyOverruled" };
                (reason, format!("{governs}; QueuePolicy {winner} overrules it on {queue}{more}"))
            }
        };
        let generation = policy.meta.generation;
        let active = Condition::after(policy.status.active.as_ref(), count > 0, reason, &message, self.now, generation);
        PolicyStatus { active: Some(Condition { generation, ..active }), ..status }
    }

    pub(crate) fn plan_policy(&self, name: &Name) -> Option<Plan> {
        let policy = self.store.policies.named(name)?;
        let status = Some(self.status_of_policy(policy)).filter(|status| *status != policy.status)?;
        let target = Target::new(Kind::Policy, &policy.meta);
        Some(Plan::step(Lane::Summarise, target, Action::SetPolicyStatus(Box::new(status))))
    }
}
