//! What would go wrong for a workload that is about to be submitted.

use kuota_engine::{Amount, Blocker, Name, Obstacle, Refusal, Shared, Standing, Waiting};

use crate::demand::demand_of;
use crate::record::{ClassReference, Stored, Workload};
use crate::store::Table;
use crate::wording::{amount_of, refusal_text};
use crate::{DeviceCause, Lifecycle};

/// Names compared with a mistyped one, which bounds the time that an answer takes.
const MOST_CANDIDATES: usize = 256;
const LONGEST_NAME: usize = 253;

impl Lifecycle {
    /// One sentence for each fault. They draw on nothing of any other namespace, not even its usage.
    /// With no pod sets, only the workload's queue and priority class are checked.
    pub fn advise(&mut self, workload: &Stored<Workload>) -> Vec<String> {
        let mut advice = Vec::from_iter(self.missing_class(workload));
        let queue = self.queue_for(workload).unwrap_or_else(|missing| {
            advice.push(missing);
            None
        });
        if workload.pod_sets.is_empty() {
            return advice;
        }
        let (shape, trouble) = demand_of(workload, &self.store, &self.settings);
        if let Some(trouble) = trouble {
            advice.extend(
                (trouble.cause != DeviceCause::Unlisted).then(|| format!("this will wait: {}", trouble.message)),
            );
            return advice;
        }
        let mut requests = shape.pod_sets.iter().flat_map(|set| &set.requests);
        if shape.defect.is_none() && requests.all(|(_, amount)| *amount == Amount::ZERO) {
            advice.push(
                "this requests nothing, so quota does not limit what it uses; set resources.requests on its containers"
                    .to_owned(),
            );
        }
        let Some(queue) = queue else { return advice };
        let standing = Standing { queued_at: self.now, ..self.standing(workload, &queue) };
        if let Some(refusal) = self.engine.lasting_refusal(&Waiting { standing, shape: Shared::new(shape) }) {
            let causes = causes(&refusal, &queue, workload.pod_sets.len() > 1);
            advice.push(format!("this can never fit ClusterQueue {queue}, even when nothing else runs: {causes}"));
        }
        advice
    }

    pub(crate) fn queue_for(&self, workload: &Stored<Workload>) -> Result<Option<Name>, String> {
        let (namespace, Some(name)) = (&workload.meta.namespace, &workload.queue) else { return Ok(None) };
        let Some(local) = self.local_queue_of(workload) else {
            let hint = match nearest(name, &self.store.local_queues, namespace) {
                Some((_, other)) => format!("did you mean \"{other}\"?"),
                None => "the namespace has no LocalQueue at all".to_owned(),
            };
            return Err(format!("LocalQueue \"{name}\" does not exist in {namespace}, so this will wait; {hint}"));
        };
        let queue = &local.cluster_queue;
        match self.store.cluster_queues.named(queue) {
            Some(_) => Ok(Some(queue.clone())),
            None => Err(format!("ClusterQueue \"{queue}\" of LocalQueue {name} does not exist, so this will wait")),
        }
    }

    fn missing_class(&self, workload: &Workload) -> Option<String> {
        let (ours, of_pods) = (&self.store.workload_priority_classes, &self.store.priority_classes);
        let (kind, name, near, other_kind) = match workload.priority.class.as_ref()? {
            ClassReference::Workload(name) if ours.named(name).is_none() => {
                let other = of_pods.named(name).map(|_| "a PriorityClass, which goes in priorityClassName");
                ("WorkloadPriorityClass", name, nearest(name, ours, ""), other)
            }
            ClassReference::Pod(name) if of_pods.named(name).is_none() => {
                let other = ours.named(name);
                let other =
                    other.map(|_| "a WorkloadPriorityClass, which goes in the label kueue.x-k8s.io/priority-class");
                ("PriorityClass", name, nearest(name, of_pods, ""), other)
            }
            _ => return None,
        };
        let hint = match (other_kind, near) {
            (Some(other), _) => format!("that is the name of {other}"),
            (None, Some((distance, near))) if distance <= near.len().div_ceil(3) => format!("did you mean \"{near}\"?"),
            _ => "a job that names it is not queued until it does".to_owned(),
        };
        Some(format!("{kind} \"{name}\" does not exist; {hint}"))
    }
}

/// The name that is the fewest edits away, and how many.
fn nearest<'a, T>(typed: &str, table: &'a Table<T>, namespace: &str) -> Option<(usize, &'a Name)> {
    let typed = &typed[..typed.floor_char_boundary(LONGEST_NAME)];
    let names = table.in_namespace(namespace).take(MOST_CANDIDATES).map(|stored| &stored.meta.name);
    names.map(|name| (strsim::osa_distance(typed, name), name)).min()
}

/// For example "needs 40 cpu, but spot allows 10, on-demand 4".
pub fn causes(refusal: &Refusal, queue: &str, names_pod_sets: bool) -> String {
    // Each is a need, and what the flavors allow of it.
    let mut causes: Vec<(String, String)> = Vec::new();
    for blocker in &refusal.blockers {
        let Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::Quota { resource, needed, capacity, .. } } = blocker
        else {
            let alone = Refusal { blockers: vec![blocker.clone()] };
            causes.push((refusal_text(&alone, queue, names_pod_sets), String::new()));
            continue;
        };
        let scope = if names_pod_sets { format!("with pod set {pod_set} it ") } else { String::new() };
        let need = format!("{scope}needs {} {resource}", amount_of(resource, *needed));
        let most = amount_of(resource, *capacity);
        match causes.iter_mut().find(|(known, _)| *known == need) {
            Some((_, allowed)) => *allowed += &format!(", {flavor} {most}"),
            None => causes.push((need, format!(", but {flavor} allows {most}"))),
        }
    }
    causes.into_iter().map(|(need, allowed)| need + &allowed).collect::<Vec<_>>().join("; ")
}
