//! Applies each remedy to the trace's own engine, and then every smaller one.

use kuota_api::{Quantity, QuantityFormat};
use kuota_engine::{Amount, Limit, PodSetShape, QueueingStrategy, Shape, Shared, Span, Toleration};
use kuota_explain::answer::{Change, Explanation, Field, PodSet};

use super::ensure;
use super::truth::units;
use super::world::World;
use crate::replay::{Replay, Workload};

pub fn check(replay: &Replay, workload: &Workload, answer: &Explanation) -> Result<(), String> {
    ensure(!answer.search_cut_short, || "the search was cut short".to_owned())?;
    let after = |changes: &[Change]| apply(replay, workload, changes).outcome_for(workload.uid);
    for remedy in &answer.remedies {
        let (assignment, victims) = after(&remedy.changes).ok_or_else(|| format!("false: {}", remedy.message))?;
        let got = assignment.pod_sets.iter().map(|it| {
            let mut flavors: Vec<_> = it.charges.iter().map(|charge| charge.flavor.to_string()).collect();
            flavors.sort();
            flavors.dedup();
            PodSet { name: it.name.to_string(), count: it.count, flavors, placement: None }
        });
        let is_as_said = got.eq(remedy.assignment.iter().cloned()) && victims == remedy.preempts && remedy.minimal;
        ensure(is_as_said, || format!("it gets {assignment:?} by {victims} preemptions, not {remedy:?}"))?;
        for (at, change) in remedy.changes.iter().enumerate() {
            for lesser in lesser(replay, workload, change) {
                let mut changes = remedy.changes.clone();
                changes[at] = lesser;
                ensure(after(&changes).is_none(), || format!("{}, but {:?} would do", remedy.message, changes[at]))?;
            }
        }
    }
    Ok(())
}

/// The same change by one unit less, and by every smaller step of a grid that is finer than any request.
fn lesser(replay: &Replay, workload: &Workload, change: &Change) -> Vec<Change> {
    let below = |resource: &str, amount: i128| {
        let step = if resource == "cpu" {
            250
        } else if resource == "memory" {
            1 << 28
        } else {
            1
        };
        (0..amount).step_by(step).chain([amount - 1]).collect::<Vec<_>>()
    };
    let quantity = |resource: &str, units| match resource {
        "cpu" => Quantity::from_millis(units, QuantityFormat::DecimalSi),
        _ => Quantity::from_units(units, QuantityFormat::DecimalSi),
    };
    let shape = |name: &str| workload.waiting.shape.pod_sets.iter().find(|it| it.name == name).expect("a pod set");
    match change.clone() {
        Change::PodCount { pod_set, to } => {
            (to + 1..=shape(&pod_set).count).map(|to| Change::PodCount { pod_set: pod_set.clone(), to }).collect()
        }
        Change::Request { pod_set, resource, to } => {
            let asked = shape(&pod_set).requests.iter().find(|(name, _)| *name == *resource).expect("a request").1;
            let cuts = below(&resource, asked.units() - units(&resource, to)).into_iter();
            let to = cuts.map(|cut| quantity(&resource, asked.units() - cut));
            to.map(|to| Change::Request { pod_set: pod_set.clone(), resource: resource.clone(), to }).collect()
        }
        Change::Priority { to, .. } => {
            let others = replay.workloads.values().map(|it| it.waiting.standing.priority);
            let mut lower: Vec<i32> = others.flat_map(|it| [it - 1, it, it + 1]).chain([to - 1]).collect();
            lower.retain(|it| (workload.waiting.standing.priority..to).contains(it));
            lower.sort_unstable();
            lower.dedup();
            lower.into_iter().map(|to| Change::Priority { to, class: None }).collect()
        }
        Change::Raise { field, owner, flavor, resource, by, to } => {
            let [by, to] = [by, to.expect("a value")].map(|it| units(&resource, it));
            let raise = |less| {
                let (owner, flavor, resource) = (owner.clone(), flavor.clone(), resource.clone());
                let (by, to) = (quantity(&resource, less), Some(quantity(&resource, to - by + less)));
                Change::Raise { field, owner, flavor, resource, by, to }
            };
            below(&resource, by).into_iter().map(raise).collect()
        }
        Change::End { owners, others } => {
            let without = |spared| owners.iter().filter(|it| *it != spared).cloned().collect();
            owners.iter().map(|spared| Change::End { owners: without(spared), others }).collect()
        }
        _ => Vec::new(),
    }
}

fn apply(replay: &Replay, workload: &Workload, changes: &[Change]) -> World {
    let mut world = World::of(replay);
    let (mut queues, mut cohorts) = (replay.cluster.queues.clone(), replay.cluster.cohorts.clone());
    let (mut waiting, mut pod_sets) = (workload.waiting.clone(), workload.waiting.shape.pod_sets.clone());
    let (own_queue, mut is_active) = (&workload.waiting.standing.queue, workload.active);
    for change in changes {
        match change {
            Change::Activate => is_active = true,
            Change::ResumeClusterQueue => {
                queues.get_mut(own_queue).expect("its queue").1 = true;
                let waits = |it: &&Workload| it.active && !it.gone && !replay.cluster.jobs.contains_key(&it.uid);
                let members = replay.workloads.values().filter(|it| it.waiting.standing.queue == *own_queue);
                members.filter(waits).for_each(|it| world.engine.enqueue(it.uid, it.waiting.clone()));
            }
            Change::BestEffortFIFO => {
                queues.get_mut(own_queue).expect("its queue").0.strategy = QueueingStrategy::BestEffortFifo;
            }
            Change::Priority { to, .. } => waiting.standing.priority = *to,
            Change::Raise { field, owner, flavor, resource, to, .. } => {
                let owner = owner.as_ref().expect("a name");
                let groups = match owner.kind.as_str() {
                    "Cohort" => &mut cohorts.get_mut(owner.name.as_str()).expect("a cohort").resource_groups,
                    _ => &mut queues.get_mut(owner.name.as_str()).expect("a queue").0.resource_groups,
                };
                let flavors = groups.iter_mut().flat_map(|it| &mut it.flavors).filter(|it| it.flavor == **flavor);
                let quota =
                    flavors.flat_map(|it| &mut it.quotas).find(|it| it.resource == **resource).expect("a quota");
                let to = Amount::quota(units(resource, to.expect("a value")));
                match field {
                    Field::NominalQuota => quota.nominal = to,
                    Field::BorrowingLimit => quota.borrowing_limit = Limit::AtMost(to),
                    Field::LendingLimit => quota.lending_limit = Limit::AtMost(to),
                }
                assert!(owner.kind == "Cohort" || *field != Field::LendingLimit || to <= quota.nominal, "{change:?}");
            }
            Change::End { owners, .. } => owners.iter().for_each(|it| world.end(replay.workloads[&it.name].uid)),
            _ => pod_sets.iter_mut().for_each(|pod_set| reshape(pod_set, change)),
        }
    }
    queues.into_iter().for_each(|(name, (spec, is_open))| world.engine.set_queue(name, spec, is_open));
    cohorts.into_iter().for_each(|(name, spec)| world.engine.set_cohort(name, spec));
    waiting.shape = Shared::new(Shape { pod_sets, ..Shape::default() });
    if is_active {
        world.engine.enqueue(workload.uid, waiting.clone());
    }
    world.jobs.insert(workload.uid, waiting);
    world
}

fn reshape(shape: &mut PodSetShape, change: &Change) {
    match change {
        Change::PodCount { pod_set, to } if shape.name == **pod_set => {
            (shape.count, shape.min_count) = (*to, shape.min_count.map(|least| least.min(*to)));
        }
        Change::Request { pod_set, resource, to } if shape.name == **pod_set => {
            let request = shape.requests.iter_mut().find(|(name, _)| *name == **resource).expect("a request");
            request.1 = Amount::request(units(resource, *to));
        }
        Change::Tolerate { pod_set, key, value, effect } if shape.name == **pod_set => {
            let [key, value, effect] = [key, value, effect].map(|text| text.as_str().into());
            shape.constraints.tolerations.push(Toleration { key, value, effect, ..Toleration::default() });
        }
        Change::Topology { pod_set, level, required } if shape.name == **pod_set => {
            let span = if *required { Span::Required } else { Span::Preferred };
            shape.topology.as_mut().expect("a request").span = span(level.as_str().into());
        }
        Change::AcceptAnyNode { pod_set } if shape.name == **pod_set => shape.constraints.node_selector.clear(),
        _ => {}
    }
}
