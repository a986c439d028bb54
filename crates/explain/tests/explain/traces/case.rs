//! What a lifecycle would copy for a workload of a trace.

use kuota_engine::{Uid, Waiting};
use kuota_lifecycle::record::{Meta, Stored, Workload as Record};
use kuota_lifecycle::{Case, Impediment, OpenWorkload, Outset, Situation, Title};

use crate::replay::{Replay, Workload};

pub fn case_of(replay: &Replay, subject: &Workload) -> Case {
    let (cluster, standing) = (&replay.cluster, &subject.waiting.standing);
    let mut outset = Outset::bare(cluster.engine.excerpt(&standing.queue, [standing.namespace.clone()]), cluster.now);
    let tree = outset.engine.declared_queues();
    let is_stopped = !tree[&standing.queue].1;
    let mut rejoining = Vec::new();
    let mut members: Vec<_> = replay.workloads.iter().filter(|(_, it)| !it.gone).collect();
    members.retain(|(_, it)| tree.contains_key(&it.waiting.standing.queue));
    members.sort_by_key(|(_, it)| it.uid);
    for (_, workload) in members.iter().filter(|(_, it)| it.active || it.uid == subject.uid) {
        let (uid, Waiting { standing: own, shape }) = (workload.uid, workload.waiting.clone());
        let holding = cluster.jobs.get(&uid).and_then(|job| job.holding());
        let situation = holding.map_or(Situation::Waiting, |it| Situation::Holding {
            charges: it.charges,
            started_at: Some(it.reserved_at),
            evicted: it.evicted,
        });
        let (is_open, is_neighbour) = (tree[&own.queue].1, own.queue == standing.queue);
        let open = OpenWorkload { uid, standing: own, shape, situation, limit: None, requeues: true };
        if !workload.active || (is_stopped && is_neighbour) {
            rejoining.push(open.clone());
        }
        if workload.active && (is_open || open.situation != Situation::Waiting) {
            outset.workloads.push(OpenWorkload { requeues: is_open, ..open });
        }
    }
    let title = |(name, it): (&String, &Workload)| -> (Uid, Title) {
        (it.uid, Title { namespace: it.waiting.standing.namespace.clone(), kind: None, name: name.as_str().into() })
    };
    let impediments = [(!subject.active, Impediment::Deactivated), (is_stopped, Impediment::ClusterQueueStopped)];
    let meta = Meta { uid: subject.uid, namespace: standing.namespace.clone(), ..Meta::default() };
    Case {
        provisioning: Vec::new(),
        dispatch: None,
        whereabouts: Default::default(),
        unplaced: None,
        growth: None,
        workload: Stored { meta, body: Record::default() },
        entry: Some(subject.waiting.clone()),
        impediments: impediments.into_iter().filter_map(|(applies, it)| applies.then_some(it)).collect(),
        titles: members.into_iter().map(title).collect(),
        classes: Vec::new(),
        is_paused: false,
        outset,
        rejoining,
    }
}
