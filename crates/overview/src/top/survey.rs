//! A snapshot into an overview.

use std::collections::BTreeMap;

use kuota_engine::{Account, Charge, Engine, Holding, Name, Shared, Standing, Statement, Uid};
use kuota_lifecycle::Lifecycle;
use kuota_lifecycle::record::{Body, Kind, QueueStatus};
use kuota_snapshot::{Notice, Snapshot, Topic};

use super::quotas::quotas;
use super::workers::{Abroad, abroad};
use super::{Counts, Member, MemberKind, Overview, Quota, User, demand};

#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    /// Only the cohort or ClusterQueue of this name, with what is below it.
    pub name: Option<&'a str>,
    /// Only the users and the waiting workloads of this namespace.
    pub namespace: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no ClusterQueue or cohort named {0:?}")]
pub struct NoSuchQueue(String);

struct Surveyor<'a> {
    snapshot: &'a Snapshot,
    lifecycle: &'a Lifecycle,
    engine: &'a Engine,
    statuses: &'a BTreeMap<&'a str, &'a QueueStatus>,
    users: BTreeMap<Name, Vec<User>>,
    abroad: BTreeMap<Name, Abroad>,
}

pub fn survey(snapshot: &Snapshot, scope: Scope<'_>) -> Result<Overview, NoSuchQueue> {
    let lifecycle = snapshot.lifecycle();
    let mut items = members(snapshot, &lifecycle);
    let mut stray_workloads = 0;
    match scope.name {
        Some(name) => items = below(items, name)?,
        None if snapshot.lacks(Kind::LocalQueue) => {}
        None => {
            let exists = |queue: &str| snapshot.object(Kind::ClusterQueue, "", queue).is_some();
            stray_workloads = demand::strays(&lifecycle, exists, scope.namespace);
        }
    }
    for queue in items.iter_mut().filter(|member| member.kind == MemberKind::ClusterQueue) {
        queue.users.retain(|user| scope.namespace.is_none_or(|namespace| user.namespace == namespace));
        queue.first_in_line = demand::first_in_line(snapshot, &lifecycle, &queue.name, scope.namespace);
        queue
            .seeking_workers
            .retain(|seeker| scope.namespace.is_none_or(|namespace| seeker.job.namespace == namespace));
        queue.seeking_workers.truncate(demand::MOST_IN_LINE);
    }
    // No figure here is predicted, or depends on the Configuration.
    let applies = |notice: &&Notice| !matches!(notice.topic, Topic::Configuration | Topic::Prediction);
    let notices = snapshot.notices().iter().filter(applies).cloned().collect();
    Ok(Overview { items, stray_workloads, notices })
}

/// Every cohort and ClusterQueue, each followed by all that is below it, and without its line.
pub fn members(snapshot: &Snapshot, lifecycle: &Lifecycle) -> Vec<Member> {
    let statuses = snapshot.records(Kind::ClusterQueue).filter_map(|record| match &record.body {
        Body::ClusterQueue(queue) => Some((record.meta.name.as_str(), &queue.status)),
        _ => None,
    });
    let statuses: BTreeMap<_, _> = statuses.collect();
    let stand_in = snapshot.lacks(Kind::Workload).then(|| charged_as_stated(lifecycle, &statuses));
    let engine = stand_in.as_ref().unwrap_or(lifecycle.engine());
    let users = demand::users(lifecycle);
    let mut surveyor = Surveyor { snapshot, lifecycle, engine, statuses: &statuses, users, abroad: abroad(lifecycle) };

    let mut trees = engine.statements();
    trees.sort_by_key(|tree| tree.accounts.first().map(|root| (root.is_queue, root.name.clone())));
    trees.iter().flat_map(|tree| surveyor.members(tree)).collect()
}

/// For those who may not list all Workloads: an engine in which each queue holds what its status says.
fn charged_as_stated(lifecycle: &Lifecycle, statuses: &BTreeMap<&str, &QueueStatus>) -> Engine {
    let mut engine = lifecycle.engine().clone();
    lifecycle.workloads().for_each(|workload| engine.remove(workload.meta.uid));
    for (number, (queue, status)) in (0..).zip(statuses) {
        let charges = status.reserved.iter().flat_map(|of| {
            let flavor = &of.flavor;
            of.resources.iter().map(|it| Charge {
                flavor: flavor.clone(),
                resource: it.resource.clone(),
                amount: it.total,
            })
        });
        let (namespace, local_queue, priority, at) = Default::default();
        let standing = Standing {
            queue: (*queue).into(),
            namespace,
            local_queue,
            priority,
            queued_at: at,
            time_limit: Default::default(),
        };
        let charges = Shared::new(charges.collect());
        engine.hold(
            Uid::new(number),
            Holding {
                standing,
                charges,
                occupancies: Vec::new(),
                reserved_at: at,
                run: Default::default(),
                evicted: false,
            },
        );
    }
    engine
}

/// A cohort and a ClusterQueue may share the name.
fn below(items: Vec<Member>, name: &str) -> Result<Vec<Member>, NoSuchQueue> {
    let mut top: Option<usize> = None;
    let kept = items.into_iter().filter_map(|member| {
        top = top.filter(|top| member.depth > *top).or((member.name == name).then_some(member.depth));
        Some(Member { depth: member.depth - top?, ..member })
    });
    Some(kept.collect::<Vec<_>>()).filter(|kept| !kept.is_empty()).ok_or_else(|| NoSuchQueue(name.to_owned()))
}

impl Surveyor<'_> {
    /// Depth first.
    fn members(&mut self, tree: &Statement) -> Vec<Member> {
        let accounts = &tree.accounts;
        let mut members: Vec<_> =
            accounts.iter().zip(quotas(accounts)).map(|(account, quotas)| self.member(account, quotas)).collect();
        let mut children = vec![Vec::new(); accounts.len()];
        for (index, account) in accounts.iter().enumerate().rev() {
            let Some(parent) = account.parent else { continue };
            children[parent].push(index);
            members[index].parent = Some(accounts[parent].name.to_string());
            let counts = members[index].counts;
            members[parent].counts += counts;
        }
        if let Some(root) = members.first_mut().filter(|_| tree.is_cyclic) {
            root.inactive = Some("it is its own ancestor".to_owned());
        }
        let mut members: Vec<_> = members.into_iter().map(Some).collect();
        let (mut ordered, mut unvisited) = (Vec::new(), vec![(0, 0)]);
        while let Some((index, depth)) = unvisited.pop() {
            ordered.extend(members[index].take().map(|member| Member { depth, ..member }));
            unvisited.extend(children[index].iter().map(|child| (*child, depth + 1)));
        }
        ordered
    }

    fn member(&mut self, account: &Account, quotas: Vec<Quota>) -> Member {
        let name = account.name.as_str();
        let shares = self.snapshot.config().fair_sharing.is_some();
        let mut member = Member {
            kind: MemberKind::Cohort,
            name: name.to_owned(),
            parent: None,
            depth: 0,
            inactive: None,
            weighted_share: None,
            counts: Counts::default(),
            quotas,
            users: Vec::new(),
            first_in_line: Vec::new(),
            workers: Vec::new(),
            seeking_workers: Vec::new(),
        };
        let Some(status) = self.statuses.get(name).filter(|_| account.is_queue) else {
            return Member { weighted_share: shares.then(|| self.engine.weighted_share_of_cohort(name)), ..member };
        };
        member.kind = MemberKind::ClusterQueue;
        member.weighted_share = shares.then(|| self.engine.weighted_share_of_queue(name));
        let lacks_any = |kinds: &[Kind]| kinds.iter().any(|kind| self.snapshot.lacks(*kind));
        member.inactive = if lacks_any(&[Kind::Flavor, Kind::Check, Kind::Topology]) {
            let active = status.active.as_ref().filter(|active| active.holds == Some(false));
            active.map(|active| format!("its status says {}", active.reason))
        } else {
            self.lifecycle.why_inactive(name).map(|why| format!("it {why}"))
        };
        Abroad { workers: member.workers, seekers: member.seeking_workers } =
            self.abroad.remove(name).unwrap_or_default();
        member.users = self.users.remove(name).unwrap_or_default();
        member.users.iter().for_each(|user| member.counts += user.counts);
        if lacks_any(&[Kind::Workload, Kind::LocalQueue]) {
            member.counts = Counts {
                pending_workloads: status.pending as usize,
                reserving_workloads: status.reserving as usize,
                admitted_workloads: status.admitted as usize,
            };
        }
        member
    }
}
