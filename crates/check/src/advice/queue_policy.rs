//! QueuePolicies that would not do what they say.

use kuota_engine::{Name, QueueSpec, Victims, WhenSpent};
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::{Body, Kind, Stored};

use crate::Code;
use crate::fault::Faults;
use crate::world::World;

pub(crate) fn check(name: &str, world: &World, lifecycle: &Lifecycle, faults: &mut Faults) {
    let policy = world.snapshot.records(Kind::Policy).find_map(|record| match &record.body {
        Body::Policy(policy) if record.meta.name == name => {
            Some(Stored { meta: record.meta.clone(), body: (**policy).clone() })
        }
        _ => None,
    });
    let Some(policy) = policy else { return };
    for (index, queue) in
        policy.queues.iter().enumerate().filter(|(_, it)| world.is_missing(Kind::ClusterQueue, "", it))
    {
        let message = format!("ClusterQueue {queue:?} is not {}, so this policy does nothing there", world.scope());
        faults.add(Code::MissingClusterQueue, format!("spec.clusterQueues[{index}]"), message);
    }
    let mut idle = |path: &str, message: String| faults.add(Code::IneffectivePolicy, format!("spec.{path}"), message);
    let status = lifecycle.status_of_policy(&policy);
    for (queue, winner) in &status.overruled {
        let field = if policy.queues.contains(queue) { "clusterQueues" } else { "clusterQueueSelector" };
        idle(field, format!("this has no effect on ClusterQueue {queue}, since QueuePolicy {winner} governs it"));
    }
    if status.governed.is_empty() {
        if policy.queues.is_empty() && status.overruled.is_empty() && world.has_queues() {
            idle("clusterQueueSelector", format!("this selects no ClusterQueue {}", world.scope()));
        }
        return;
    }
    let declared = lifecycle.engine().declared_queues();
    let any = |holds: &dyn Fn(&QueueSpec) -> bool| {
        status.governed.iter().filter_map(|it| declared.get(it)).any(|it| holds(&it.0))
    };
    let (preempts, shares) = (any(&|it| it.preemption.within_queue != Victims::Never), any(&|it| it.cohort.is_some()));
    let covers = |resource: &Name| any(&|it| it.resource_groups.iter().any(|group| group.resources.contains(resource)));
    let (rules, never) = (&policy.rules, "none of its ClusterQueues sets preemption.withinClusterQueue");
    let mut idle_if = |holds: bool, path: &str, cause: &str| {
        holds.then(|| idle(path, format!("{path} has no effect, since {cause}")))
    };
    idle_if(!rules.safe_within_queue.is_zero() && !preempts, "minimumRunTime.withinQueueSeconds", never);
    let alone = "none of its ClusterQueues is in a cohort";
    idle_if(!rules.safe_from_reclaim.is_zero() && !shares, "minimumRunTime.reclaimSeconds", alone);
    if let Some(budget) = &rules.budget {
        for (resource, _) in &budget.allowances {
            idle_if(!covers(resource), "budget.hours", &format!("none of its ClusterQueues covers {resource}"));
        }
        idle_if(budget.when_spent == WhenSpent::Preemptible && !preempts, "budget.whenSpent", never);
    }
}
