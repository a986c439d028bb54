//! What keeps a workload from starting, as the engine and the lifecycle see it.

use kuota_engine::{self as engine, Admissions, Engine, Obstacle, Refusal, Timestamp, Waiting};
use kuota_forecast::Forecast;
use kuota_lifecycle::record::Workload;
use kuota_lifecycle::{Case, Impediment, refusal_text};

use crate::answer::{Blocker, Place, Room, Shortage};
use crate::units::{quantity, time};

/// A tree that is not at rest by then is described as it stands.
const MOST_ROUNDS: usize = 20_000;

/// What the engine says once it has caught up, before any time passes and any victim stops.
pub(crate) struct Verdict {
    pub place: Option<Place>,
    pub blockers: Vec<engine::Blocker>,
    /// Why it would not fit even if nothing ran.
    pub lasting: Option<Refusal>,
}

impl Verdict {
    pub fn on(case: &Case, entry: &Waiting) -> Self {
        let uid = case.workload.meta.uid;
        // A forecast knows the usage of local queues on a follower too.
        let mut engine: Engine = Forecast::new(case.outset.clone(), |_, _| None).engine().clone();
        let place = engine.ahead_of(uid).filter(|_| case.impediments.is_empty()).map(|ahead| Place {
            ahead_in_cluster_queue: ahead.in_queue,
            ahead_in_local_queue: ahead.in_local_queue,
            waiting_in_cluster_queue: ahead.of,
        });
        settle(&mut engine, case.is_paused, case.outset.now);
        let lasting = engine.lasting_refusal(entry);
        let mut blockers = engine.blockers_of(uid).unwrap_or_default();
        if place.is_none() || engine.ahead_of(uid).is_some() {
            // The engine tells a workload only the first thing in its way.
            let is_of_queue = |it: &&engine::Blocker| {
                matches!(it, engine::Blocker::NamespaceNotSelected | engine::Blocker::CohortCycle)
            };
            let of_queue = lasting.iter().flat_map(|refusal| &refusal.blockers).filter(is_of_queue).cloned();
            for blocker in of_queue.chain(engine.objections_to(entry)) {
                if !blockers.contains(&blocker) {
                    blockers.push(blocker);
                }
            }
        }
        Self { place, blockers, lasting }
    }
}

pub(crate) fn settle(engine: &mut Engine, is_paused: bool, now: Timestamp) {
    if is_paused {
        engine.set_admissions(Admissions::Paused);
    }
    for _ in 0..MOST_ROUNDS {
        if engine.is_at_rest() {
            break;
        }
        engine.round(now, &mut Vec::new());
    }
}

pub(crate) fn of_engine(blocker: &engine::Blocker, entry: &Waiting) -> Blocker {
    use engine::Blocker::*;
    let alone = Refusal { blockers: vec![blocker.clone()] };
    let message = refusal_text(&alone, &entry.standing.queue, entry.shape.pod_sets.len() > 1);
    let mut described = Blocker { message, ..Blocker::default() };
    let reason = match blocker {
        Defect(_) => "InvalidPods",
        NamespaceNotSelected => "NamespaceNotSelected",
        CohortCycle => "CohortCycle",
        BehindEarlierWorkload => "BehindEarlierWorkload",
        AdmissionsPaused => "AdmissionsPaused",
        AwaitingVictims { .. } => "AwaitingVictims",
        QuotaClaimedByAnother => "QuotaClaimedByAnother",
        FlavorPassedOver => "FlavorPassedOver",
        TimeLimitTooLong { .. } => "ExecutionTimeTooLong",
        BudgetSpent { resource, until, .. } => {
            (described.resource, described.until) = (Some(resource.to_string()), until.map(time));
            "BudgetSpent"
        }
        VictimsGuaranteed { until } => {
            described.until = Some(time(*until));
            "MinimumRunTime"
        }
        KeptFor { from: at, .. } | AwaitingReservation { at } => {
            described.until = at.map(time);
            if matches!(blocker, KeptFor { .. }) { "WouldDelayReservation" } else { "AwaitingReservation" }
        }
        Uncovered { pod_set, resource } => {
            (described.pod_set, described.resource) = (Some(pod_set.to_string()), Some(resource.to_string()));
            "ResourceNotCovered"
        }
        Unplaceable { pod_set, .. } => {
            described.pod_set = Some(pod_set.to_string());
            "NoSingleTopology"
        }
        Flavor { pod_set, flavor, obstacle } => {
            (described.pod_set, described.flavor) = (Some(pod_set.to_string()), Some(flavor.to_string()));
            match obstacle {
                Obstacle::Taint(_) => "UntoleratedTaint",
                Obstacle::NodeLabels => "NodeLabelsMismatch",
                Obstacle::RunsOn(_) => "RunsOnAnotherFlavor",
                Obstacle::Topology(_) => "TopologyMismatch",
                Obstacle::Room(shortage) => {
                    described.resource = shortage.lacking.as_ref().map(ToString::to_string);
                    described.room = Some(Room {
                        level: shortage.level.as_ref().map(ToString::to_string),
                        roomiest: shortage.roomiest.as_ref().map(ToString::to_string),
                        needed: shortage.needed,
                        free: shortage.room,
                        capacity: shortage.capacity,
                    });
                    "NoRoom"
                }
                Obstacle::Quota { resource, needed, free, capacity } => {
                    let [needed, free, capacity] = [needed, free, capacity].map(|amount| quantity(resource, *amount));
                    described.resource = Some(resource.to_string());
                    described.quota = Some(Shortage { needed, free, capacity });
                    "InsufficientQuota"
                }
            }
        }
    };
    Blocker { reason: reason.to_owned(), ..described }
}

pub(crate) fn of_impediment(impediment: &Impediment, workload: &Workload, entry: Option<&Waiting>) -> Blocker {
    let local_queue = workload.queue.as_deref().unwrap_or_default();
    let cluster_queue = entry.map_or("", |entry| &entry.standing.queue);
    match impediment {
        Impediment::Deactivated => Blocker::plain("Deactivated", "its Workload is deactivated: spec.active is false"),
        Impediment::LocalQueueStopped => {
            Blocker::plain("LocalQueueStopped", format!("LocalQueue {local_queue} is stopped"))
        }
        Impediment::ClusterQueueStopped => {
            Blocker::plain("ClusterQueueStopped", format!("ClusterQueue {cluster_queue} is stopped"))
        }
        Impediment::BackingOff(until) => {
            Blocker::plain("BackingOff", format!("after its eviction it backs off until {}", time(*until).0))
        }
        Impediment::Other { reason, message } => Blocker::plain(reason, message),
    }
}
