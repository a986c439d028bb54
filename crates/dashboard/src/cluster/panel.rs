//! The part of a board that is about some cohort trees. It serves later boards too, until something in it changes.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use kuota_engine::{Chart, Name, Timestamp};
use kuota_lifecycle::record::{Body, ClusterQueue, ConditionType, Kind, LocalQueue, Stored, Workload};
use kuota_lifecycle::{Lifecycle, LineOf};
use kuota_overview::top::{Member, MemberKind, members};
use kuota_snapshot::{Portion, Snapshot};

use super::{Key, Phase, Row};

pub struct Panel {
    /// That of the first board that had it.
    pub edition: u64,
    /// It knows only the panel's own queues and workloads.
    pub lifecycle: Lifecycle,
    /// In the order of the snapshot's workloads.
    pub(super) rows: Vec<Arc<Row>>,
    /// Depth first.
    pub(super) nodes: Vec<Node>,
    charts: OnceLock<Vec<Chart>>,
    portion: Portion,
    lapses: Option<Timestamp>,
}

#[derive(Clone)]
pub struct Node {
    pub member: Arc<Member>,
    /// Only for a ClusterQueue.
    pub queue: Option<Arc<Stored<ClusterQueue>>>,
    /// The name of the root of its tree, and whether that is a ClusterQueue.
    pub root: (bool, Name),
    pub(super) panel: usize,
}

/// What the panels of one board share.
pub(super) struct Ground<'a> {
    pub edition: u64,
    pub snapshot: &'a Snapshot,
    pub is_whole: bool,
    /// The controller's word, from 0, for a snapshot that has only a part of each line.
    pub places: Option<&'a HashMap<Key, usize>>,
}

impl Panel {
    pub(super) fn build(ground: &Ground<'_>, position: usize, portion: Portion) -> Self {
        let snapshot = ground.snapshot.narrowed_to(&portion);
        let mut lifecycle = snapshot.lifecycle();
        let nodes = nodes(&snapshot, &lifecycle, position);
        let own_places = if ground.places.is_none() { places(&lifecycle, &nodes) } else { HashMap::new() };
        let (places, mut judged) = (ground.places.unwrap_or(&own_places), HashMap::new());
        let row = |workload: &Stored<Workload>| {
            let (meta, local) = (&workload.meta, snapshot.local_queue_of(workload));
            let waiting = lifecycle.engine().waiting(meta.uid).filter(|_| ground.is_whole).cloned();
            let is_in_line = if ground.is_whole { waiting.is_some() } else { seems_in_line(workload, local) };
            let mut row = Row::new(workload, local.map(|local| &local.cluster_queue), is_in_line, position);
            let place = places.get(&(meta.namespace.clone(), meta.name.clone()));
            row.place = place.filter(|_| row.phase.wants_quota()).map(|place| place + 1);
            if let Some(waiting) = waiting.filter(|_| row.phase == Phase::Waiting) {
                let (alike, judge) = (waiting.prospect_key(), || lifecycle.why_never_fits(&waiting).map(Name::from));
                row.never_fits = judged.entry(alike).or_insert_with(judge).clone();
                row.phase = if row.never_fits.is_some() { Phase::NeverFits } else { row.phase };
            }
            Arc::new(row)
        };
        let rows = snapshot.workloads().map(row).collect();
        let lapses = snapshot.lapses_at();
        Self { edition: ground.edition, lifecycle, rows, nodes, charts: OnceLock::new(), portion, lapses }
    }

    pub(super) fn charts(&self) -> &[Chart] {
        self.charts.get_or_init(|| self.lifecycle.engine().charts())
    }

    pub(super) fn holds_for(&self, portion: &Portion, now: Timestamp) -> bool {
        self.portion == *portion && self.lapses.is_none_or(|at| now < at)
    }
}

impl Node {
    pub fn is_cohort(&self) -> bool {
        self.member.kind == MemberKind::Cohort
    }
}

fn nodes(snapshot: &Snapshot, lifecycle: &Lifecycle, panel: usize) -> Vec<Node> {
    let queues = snapshot.records(Kind::ClusterQueue).filter_map(|record| match &record.body {
        Body::ClusterQueue(queue) => Some((record.meta.name.as_str(), (&record.meta, queue))),
        _ => None,
    });
    let (queues, mut root): (HashMap<_, _>, (bool, Name)) = (queues.collect(), Default::default());
    let node = |member: Member| {
        let is_queue = member.kind == MemberKind::ClusterQueue;
        if member.depth == 0 {
            root = (is_queue, member.name.as_str().into());
        }
        let queue = queues.get(member.name.as_str()).filter(|_| is_queue);
        let queue = queue.map(|(meta, queue)| Arc::new(Stored { meta: (*meta).clone(), body: (***queue).clone() }));
        Node { member: Arc::new(member), queue, root: root.clone(), panel }
    };
    members(snapshot, lifecycle).into_iter().map(node).collect()
}

fn places(lifecycle: &Lifecycle, nodes: &[Node]) -> HashMap<Key, usize> {
    let queues = nodes.iter().filter(|node| !node.is_cohort());
    let lines = queues.filter_map(|node| lifecycle.line(LineOf::ClusterQueue(&node.member.name), 0, usize::MAX));
    lines.flatten().map(|it| ((it.namespace, it.name), it.in_cluster_queue)).collect()
}

/// By what the controller has written.
fn seems_in_line(workload: &Workload, local: Option<&LocalQueue>) -> bool {
    let is_open = local.is_none_or(|local| local.status.active.as_ref().is_none_or(|it| it.holds == Some(true)));
    let is_barred =
        workload.status.when_false(ConditionType::QuotaReserved).is_some_and(|it| it.reason == "Inadmissible");
    is_open && !is_barred && !workload.deactivated && workload.status.requeue_at.is_none()
}
