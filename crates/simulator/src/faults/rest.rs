//! What must hold once everything has come to rest, worked out from the stored objects.

use kuota_engine::{Name, QueueingStrategy, Selector};
use kuota_lifecycle::record::{
    Admission, Body, Check, CheckState, ClusterQueue, ConditionType, FlavorUsage, Job, Kind, LocalQueue, Meta, Phase,
    QueueStatus, StopPolicy, Workload, WorkloadStatus, nanos_per_step,
};
use kuota_lifecycle::{Action, Lifecycle, Request, Settings};

use super::policies::rules_of;
use super::quota::{Amounts, Ledger, add, held, pods_needed};
use super::{Report, Rule, Verdict, require, room, slices, trace};
use crate::Rig;
use crate::cluster::{Cluster, Key};

const REPEATED_PREEMPTION: &str = "restart: a preemption is repeated";
const QUOTA_OR_ROOM: &str = "restart on nodes: quota is short instead of room, or the reverse";
const ROOM_EVER: &str = "restart on nodes: the room would no longer do, or would again";

struct Rest<'a> {
    cluster: &'a Cluster,
    settings: &'a Settings,
}

pub(super) fn check(cluster: &Cluster, settings: &Settings, leader: &Lifecycle, report: &mut Report) -> Verdict {
    let rest = Rest { cluster, settings };
    rest.check_totals(leader)?;
    cluster.all::<Job>().try_for_each(|(meta, job)| rest.check_job(meta, job))?;
    cluster.all::<Workload>().try_for_each(|(meta, workload)| rest.check_workload(meta, workload))?;
    rest.check_finalizers()?;
    super::autoscaler::check_nothing_leaks(cluster)?;
    room::check_rest(cluster)?;
    rest.check_lines()?;
    rest.check_restart(leader, report)
}

/// The admission that the workload is charged for.
fn holding(workload: &Workload) -> Option<&Admission> {
    let given_up = workload.deactivated && workload.owner().is_none();
    workload
        .status
        .reservation()
        .filter(|_| !given_up && !workload.status.is(ConditionType::Finished))
        .map(|own| &**own)
}

fn usage(lifecycle: &Lifecycle, queue: &Name) -> Amounts {
    let charges = lifecycle.engine().usage(queue).into_iter().filter(|charge| charge.amount.units() != 0);
    charges.map(|charge| ((charge.flavor, charge.resource), charge.amount.units())).collect()
}

impl Rest<'_> {
    fn is_managed(&self, meta: &Meta, job: &Job) -> bool {
        (job.queue.is_some() || self.settings.manage_jobs_without_queue_name)
            && self.selects(Some(&self.settings.managed_namespaces), &meta.namespace)
    }

    fn selects(&self, selector: Option<&Selector>, namespace: &Name) -> bool {
        let labels = self.cluster.record(Kind::Namespace, namespace).map(|record| &record.body);
        matches!((selector, labels), (Some(selector), Some(Body::Namespace(labels))) if selector.matches(labels))
    }

    fn local_queue(&self, meta: &Meta, workload: &Workload) -> Option<&LocalQueue> {
        Some(self.cluster.get(Key::new(&meta.namespace, workload.queue.as_ref()?))?.1)
    }

    /// The ClusterQueue that counts the workload as pending.
    fn pending_in(&self, meta: &Meta, workload: &Workload) -> Option<&Name> {
        let waits = workload.status.reservation().is_none()
            && !workload.status.is(ConditionType::Finished)
            && !workload.deactivated
            && workload.gates.is_none()
            && self.cluster.owner_of(meta, workload).is_none_or(|(meta, job)| self.is_managed(meta, job));
        let queue = self.local_queue(meta, workload).filter(|queue| waits && queue.stop_policy == StopPolicy::None)?;
        Some(&queue.cluster_queue)
    }

    fn is_active(&self, meta: &Meta, queue: &ClusterQueue) -> bool {
        let is_ready = |check| self.cluster.get::<Check>(check).is_some_and(|(_, check)| check.active);
        !meta.deleting
            && queue.stop_policy == StopPolicy::None
            && queue.flavors().all(|flavor| self.cluster.record(Kind::Flavor, flavor).is_some())
            && queue.checks.iter().all(|rule| is_ready(&rule.check))
    }

    fn check_job(&self, meta: &Meta, job: &Job) -> Verdict {
        let name = format!("job {}/{}", meta.namespace, meta.name);
        let mut live: Vec<_> =
            self.cluster.workloads_of(meta).filter(|(_, own)| !own.status.is(ConditionType::Finished)).collect();
        live.retain(|(meta, own)| {
            holding(own).is_some() || slices::predecessor(self.cluster, &meta.namespace, own).is_none()
        });
        require!(live.len() <= 1, OneWorkloadPerJob, "{name} has {} Workloads", live.len());
        if job.ending.is_some() {
            require!(live.is_empty(), NothingLeftUndone, "{name} has ended, but not its Workload");
            return Ok(());
        }
        require!(job.phase != Phase::Stopping, NothingLeftUndone, "{name} is half stopped");
        let workload = live.first().map(|(_, workload)| *workload);
        let failed_to_start = live.is_empty() && self.cluster.workloads_of(meta).any(|(_, own)| !own.is_retired());
        if failed_to_start || (!self.is_managed(meta, job) && workload.and_then(holding).is_none()) {
            return Ok(());
        }
        let admitted = workload.is_some_and(|own| own.status.is(ConditionType::Admitted));
        let flavors = workload.and_then(holding).into_iter().flat_map(|own| &own.pod_sets).flat_map(|set| &set.flavors);
        let can_start = flavors.into_iter().all(|(_, flavor)| self.cluster.record(Kind::Flavor, flavor).is_some());
        let runs = job.phase == Phase::Running;
        let grows = workload.is_some_and(|own| own.replaces().is_some() && room::lacks_nodes(self.cluster, own));
        if runs && grows {
            return Ok(());
        }
        require!(
            runs == admitted || (admitted && !can_start),
            NothingLeftUndone,
            "{name} runs: {runs}, admitted: {admitted}"
        );
        let class = job.priority_class.as_ref().map(|class| self.cluster.record(Kind::WorkloadPriorityClass, class));
        if let Some(current) = workload.filter(|own| job.elastic.is_some() && holding(own).is_some()) {
            let may_grow = class != Some(None) && self.is_managed(meta, job);
            slices::check_at_rest(self.cluster, (meta, job), current, may_grow)?;
        }
        if class == Some(None) {
            return Ok(());
        }
        let Some(workload) = workload else {
            return Err((Rule::NothingLeftUndone, format!("{name} has no Workload")));
        };
        if holding(workload).is_none() {
            let priority = match class.flatten().map(|class| &class.body) {
                Some(Body::WorkloadPriorityClass(value)) => *value,
                _ => workload.priority.value,
            };
            let sizes = workload.pod_sets.iter().map(|set| &set.size);
            let agrees = sizes.eq(job.pod_sets.iter())
                && (&workload.queue, &workload.gates, &workload.status.reclaimable)
                    == (&job.queue, &job.gates, &job.reclaimable)
                && (workload.priority.value, workload.max_execution_seconds) == (priority, job.max_execution_seconds);
            require!(agrees, NothingLeftUndone, "{name} differs from its Workload, {}", trace::workload(workload));
        }
        Ok(())
    }

    fn check_workload(&self, meta: &Meta, workload: &Workload) -> Verdict {
        let status = &workload.status;
        let name = || format!("Workload {}/{} {}", meta.namespace, meta.name, trace::workload(workload));
        require!(!meta.deleting, NothingLeftUndone, "{} is still being deleted", name());
        if status.is(ConditionType::Finished) {
            require!(!meta.has_finalizer, NothingLeftUndone, "{} keeps its finalizer", name());
            require!(self.settings.keep_finished_for.is_none(), NothingLeftUndone, "{} outlives its retention", name());
        } else if let Some(admission) = status.reservation() {
            let local = self.local_queue(meta, workload).map(|queue| queue.stop_policy);
            let cluster = self.cluster.get::<ClusterQueue>(&admission.queue).map(|(_, queue)| queue.stop_policy);
            let lacks_nodes = room::lacks_nodes(self.cluster, workload);
            let must_go = status.is(ConditionType::Evicted)
                || workload.deactivated
                || (workload.max_execution_seconds.is_some() && !lacks_nodes)
                || [local, cluster].contains(&Some(StopPolicy::HoldAndDrain));
            require!(!must_go, NothingLeftUndone, "{} still holds quota", name());
            require!(
                status.is(ConditionType::Admitted) || lacks_nodes,
                NothingLeftUndone,
                "{} is not admitted",
                name()
            );
        } else if !workload.deactivated {
            let why = status.when_false(ConditionType::QuotaReserved).filter(|said| !said.message.is_empty());
            require!(why.is_some(), WaitingIsExplained, "{}", name());
        }
        Ok(())
    }

    fn check_finalizers(&self) -> Verdict {
        let queues = || self.cluster.all::<ClusterQueue>().map(|(_, queue)| queue);
        for kind in [Kind::ClusterQueue, Kind::Flavor, Kind::Check] {
            for Meta { name, deleting, has_finalizer, .. } in self.cluster.records(kind).map(|record| &record.meta) {
                let in_use = match kind {
                    Kind::Flavor => queues().flat_map(ClusterQueue::flavors).any(|own| own == name),
                    Kind::Check => {
                        queues().flat_map(|queue| &queue.checks).any(|rule| rule.check == *name)
                            || (*name == super::autoscaler::NODES
                                && self.cluster.records(Kind::ProvisioningRequest).next().is_some())
                    }
                    _ => self.cluster.all().filter_map(|(_, own)| holding(own)).any(|own| own.queue == *name),
                };
                require!(*has_finalizer, NothingLeftUndone, "{kind:?} {name} has no finalizer");
                require!(!deleting || in_use, NothingLeftUndone, "{kind:?} {name} keeps its finalizer");
            }
        }
        Ok(())
    }

    fn check_totals(&self, leader: &Lifecycle) -> Verdict {
        let known: Vec<_> = leader.workloads().map(|stored| &stored.meta).collect();
        let mut stored: Vec<_> = self.cluster.all::<Workload>().map(|(meta, _)| meta).collect();
        stored.sort_by_key(|meta| meta.uid);
        require!(
            known == stored,
            TrueTotals,
            "the leader knows {} Workloads, not the {} stored",
            known.len(),
            stored.len()
        );
        for (meta, queue) in self.cluster.all::<ClusterQueue>() {
            let name = &meta.name;
            let belongs = |own: &Meta, workload: &Workload| {
                holding(workload).map(|admission| &admission.queue).or_else(|| self.pending_in(own, workload))
                    == Some(name)
            };
            let total = self.check_status(meta, &queue.status, self.is_active(meta, queue), belongs)?;
            let charged = usage(leader, name);
            require!(charged == total, TrueTotals, "ClusterQueue {name} is charged {charged:?}, but holds {total:?}");
        }
        for (meta, queue) in self.cluster.all::<LocalQueue>() {
            let feeds = self.cluster.get(&queue.cluster_queue).is_some_and(|(meta, own)| self.is_active(meta, own));
            let belongs = |own: &Meta, workload: &Workload| {
                own.namespace == meta.namespace
                    && workload.queue.as_ref() == Some(&meta.name)
                    && holding(workload).is_none_or(|admission| admission.queue == queue.cluster_queue)
            };
            self.check_status(meta, &queue.status, feeds && queue.stop_policy == StopPolicy::None, belongs)?;
        }
        Ok(())
    }

    /// Returns what the queue's workloads hold. At rest, all that hold quota are admitted, unless they lack nodes.
    fn check_status(
        &self,
        queue: &Meta,
        status: &QueueStatus,
        active: bool,
        belongs: impl Fn(&Meta, &Workload) -> bool,
    ) -> Result<Amounts, (Rule, String)> {
        let (mut pending, mut holders, mut total) = (0, 0, Amounts::new());
        let (mut admitted, mut used) = (0, Amounts::new());
        for (meta, workload) in self.cluster.all::<Workload>().filter(|(meta, own)| belongs(meta, own)) {
            pending += u32::from(self.pending_in(meta, workload).is_some());
            if let Some(admission) = holding(workload) {
                holders += 1;
                add(&mut total, held(workload, admission));
                if !room::lacks_nodes(self.cluster, workload) {
                    admitted += 1;
                    add(&mut used, held(workload, admission));
                }
            }
        }
        let adds_up = |FlavorUsage { flavor, resources }: &FlavorUsage, total: &Amounts| {
            resources
                .iter()
                .all(|own| own.total.units() == *total.get(&(flavor.clone(), own.resource.clone())).unwrap_or(&0))
        };
        let is_true = (status.pending, status.reserving, status.admitted) == (pending, holders, admitted)
            && status.active.as_ref().and_then(|condition| condition.holds) == Some(active)
            && (!active || !status.reserved.is_empty())
            && status.reserved.iter().all(|it| adds_up(it, &total))
            && status.used.iter().all(|it| adds_up(it, &used));
        let Meta { namespace, name, .. } = queue;
        require!(
            is_true,
            TrueTotals,
            "queue {namespace}/{name} (active: {active}) has {pending} pending and {holders} holding {total:?}, but says {status:?}"
        );
        Ok(total)
    }

    fn check_lines(&self) -> Verdict {
        let records = self.cluster.records(Kind::ClusterQueue).chain(self.cluster.records(Kind::Cohort));
        let mut ledger = Ledger::new(records.map(AsRef::as_ref));
        let blocks = self.settings.pods_ready.as_ref().is_some_and(|settings| settings.block_admission);
        for (_, workload) in self.cluster.all::<Workload>() {
            let Some(admission) = holding(workload) else { continue };
            if blocks && !workload.status.is(ConditionType::PodsReady) {
                return Ok(());
            }
            ledger.charge(&admission.queue, held(workload, admission));
        }
        let is_strict = |queue: &ClusterQueue| queue.spec.strategy == QueueingStrategy::StrictFifo;
        let queues = || self.cluster.all::<ClusterQueue>().filter(|(meta, queue)| self.is_active(meta, queue));
        for (Meta { name, .. }, queue) in queues() {
            // The blocked head of a StrictFIFO queue holds back its own line, and has first claim on its cohort's quota.
            let held_back = queues().any(|(other, own)| {
                let is_neighbour = other.name != *name && ledger.root_of(&other.name) == ledger.root_of(name);
                is_neighbour && is_strict(own) && own.status.pending > 0
            });
            // The engine's own tests judge who may pass a reservation.
            let reserves = |other: &Name| rules_of(self.cluster, other).is_some_and(|it| it.reserve_after.is_some());
            let held_back = held_back
                || queues()
                    .any(|(other, _)| reserves(&other.name) && ledger.root_of(&other.name) == ledger.root_of(name));
            let line = self.cluster.all::<Workload>().filter(|(meta, own)| self.pending_in(meta, own) == Some(name));
            let (fitting, blocked): (Vec<_>, Vec<_>) =
                line.partition(|(meta, own)| self.fits(meta, own, name, queue, &ledger));
            if let Some((meta, workload)) =
                fitting.first().filter(|_| !held_back && (!is_strict(queue) || blocked.is_empty()))
            {
                let said = workload.status.condition(ConditionType::QuotaReserved).map(|said| &said.message);
                let detail = format!("{}/{} {} says {said:?}", meta.namespace, meta.name, trace::workload(workload));
                return Err((Rule::NothingAdmissibleWaits, detail));
            }
        }
        Ok(())
    }

    /// A run's workloads have one pod set of plain containers, and its queues one resource group.
    fn fits(&self, meta: &Meta, workload: &Workload, name: &Name, queue: &ClusterQueue, ledger: &Ledger<'_>) -> bool {
        let class = self.cluster.owner_of(meta, workload).and_then(|(_, job)| job.priority_class.as_ref());
        let turned_down =
            workload.status.checks.iter().any(|check| matches!(check.state, CheckState::Retry | CheckState::Rejected));
        let said = workload.status.when_false(ConditionType::QuotaReserved).map_or("", |said| &said.message);
        let is_barred = said.contains("budget of cpu") || said.starts_with("its maximum execution time is above");
        if turned_down
            || (is_barred && rules_of(self.cluster, name).is_some())
            || room::is_unplaceable(self.cluster, workload)
            || !self.selects(queue.spec.namespace_selector.as_ref(), &meta.namespace)
            || class.is_some_and(|class| self.cluster.record(Kind::WorkloadPriorityClass, class).is_none())
        {
            return false;
        }
        let set = &workload.pod_sets[0];
        let pods = i128::from(pods_needed(workload, &set.size.name).min(set.size.min_count.unwrap_or(u32::MAX)));
        let pool = set.pod.constraints.node_selector.get("pool");
        let old =
            slices::predecessor(self.cluster, &meta.namespace, workload).and_then(|old| Some((old, holding(old)?)));
        // A slice builds on the places of its predecessor, so it waits until that has some.
        if old.is_some_and(|(_, old)| old.pod_sets.iter().any(|set| set.awaits_placement())) {
            return false;
        }
        let mut runs_on = old.iter().flat_map(|(_, old)| &old.pod_sets).flat_map(|set| &set.flavors);
        let tie = runs_on.next().map(|(_, flavor)| flavor);
        let placed = old.map_or(0, |(old, _)| room::placed_pods(old));
        let credit = old.filter(|(_, old)| old.queue == *name).map(|(old, admission)| held(old, admission));
        queue.flavors().filter(|flavor| pool.into_iter().chain(tie).all(|only| only == *flavor)).any(|flavor| {
            let requests = set.pod.containers.iter().flat_map(|container| &container.requirements.requests);
            let amount = |(resource, nanos): (&Name, &i128)| {
                ((flavor.clone(), resource.clone()), nanos / nanos_per_step(resource) * pods)
            };
            let wanted = slices::beyond(requests.map(amount).collect(), &credit.clone().unwrap_or_default());
            let is_late = queue
                .checks
                .iter()
                .any(|it| it.applies_to(flavor) && super::autoscaler::is_provisioning(self.cluster, &it.check));
            ledger.has_room(name, &wanted)
                && !ledger.is_overdrawn(name, &wanted)
                && (is_late || room::has_room(self.cluster, workload, flavor, pods - placed))
        })
    }

    /// Writes that follow from what the engine has [`forgotten`] are counted rather than forbidden.
    fn check_restart(&self, leader: &Lifecycle, report: &mut Report) -> Verdict {
        let mut fresh = Rig::new(self.settings.clone(), self.cluster.clone());
        fresh.settle();
        // A repeated preemption may also take new victims, and their writes may come first.
        let repeating = fresh.requests.iter().find_map(|(request, _)| match &request.action {
            Action::SetWorkloadStatus { stored, wanted } if stored.when_false(ConditionType::Preempted).is_some() => {
                preemptor(wanted)
            }
            _ => None,
        });
        let is_waiting = |request: &Request| {
            self.cluster.get::<Workload>(&request.target).is_some_and(|(_, it)| it.status.reservation().is_none())
        };
        let lacks_class = |request: &Request| {
            let job =
                self.cluster.get::<Workload>(&request.target).and_then(|(meta, it)| self.cluster.owner_of(meta, it));
            let class = job.and_then(|(_, job)| job.priority_class.as_ref());
            class.is_some_and(|class| self.cluster.record(Kind::WorkloadPriorityClass, class).is_none())
        };
        let is_in_doubt =
            |it: &Request| matches!(it.action, Action::Compare { .. }) && is_waiting(it) && lacks_class(it);
        let compares = fresh.requests.iter().any(|(request, _)| is_in_doubt(request));
        for (request, _) in &fresh.requests {
            let cause = match &request.action {
                Action::Compare { .. } | Action::StoreLogbook(_) => continue,
                Action::SetWorkloadStatus { wanted, .. } if repeating.is_some() && preemptor(wanted) == repeating => {
                    Some(REPEATED_PREEMPTION)
                }
                Action::SetWorkloadStatus { wanted, .. }
                    if compares && is_waiting(request) && wanted.reservation().is_some() =>
                {
                    report.count("restart: one that is being compared is passed");
                    return Ok(());
                }
                Action::SetWorkloadStatus { stored, wanted } => forgotten(stored, wanted),
                _ => None,
            };
            require!(cause.is_some(), RestartChangesNothing, "{}: {:?}", trace::request(request), request.action);
            cause.inspect(|cause| report.count(cause));
            if cause == Some(REPEATED_PREEMPTION) {
                return Ok(());
            }
        }
        for (Meta { name, .. }, _) in self.cluster.all::<ClusterQueue>() {
            let (old, new) = (usage(leader, name), usage(&fresh.lifecycle, name));
            require!(old == new, RestartChangesNothing, "ClusterQueue {name} was charged {old:?}, and is now {new:?}");
        }
        Ok(())
    }
}

/// The part of a victim's message that names who preempts it.
fn preemptor(status: &WorkloadStatus) -> Option<&str> {
    let (_, condition) = status.conditions.iter().find(|(kind, _)| *kind == ConditionType::Preempted)?;
    condition.message.split_once(": ").map(|(who, _)| who).filter(|_| status.is(ConditionType::Preempted))
}

/// The old and the new reason for waiting, if nothing else changes.
fn reworded<'a>(stored: &'a WorkloadStatus, wanted: &'a WorkloadStatus) -> Option<(&'a str, &'a str)> {
    let kind = ConditionType::QuotaReserved;
    let (old, new) = stored.when_false(kind).zip(wanted.when_false(kind))?;
    let mut expected = stored.clone();
    expected.conditions.iter_mut().filter(|(own, _)| *own == kind).for_each(|(_, own)| own.clone_from(new));
    (expected == *wanted).then_some((&old.message, &new.message))
}

/// How a write of a new leader follows from what the engine knows but does not store, if it does.
fn forgotten(stored: &WorkloadStatus, wanted: &WorkloadStatus) -> Option<&'static str> {
    if stored.when_false(ConditionType::Preempted).is_some() && wanted.is(ConditionType::Preempted) {
        // It ends a loop by remembering who has preempted whom.
        return Some(REPEATED_PREEMPTION);
    }
    let (old, new) = reworded(stored, wanted)?;
    let short_of = |message: &str| ["cpu;", "gpu;"].map(|resource| message.contains(resource));
    match (short_of(old), short_of(new)) {
        // Only the first in line is kept up to date on whether it is quota or room on nodes that is short.
        _ if old.contains(" room ") != new.contains(" room ") => Some(QUOTA_OR_ROOM),
        // Likewise on whether the room would ever do.
        _ if old.contains(" room ") && old.contains("quota is there") != new.contains("quota is there") => {
            Some(ROOM_EVER)
        }
        // Likewise on which resource is short.
        ([true, false], [false, true]) | ([false, true], [true, false]) => Some("restart: another resource is short"),
        // Nor is one that waits for others told that it has ceased to fit.
        _ if old.starts_with("waits ") && new.contains("needs") => Some("restart: it no longer fits"),
        _ => new.contains("passed over").then_some("restart: the wait for a second look begins again"),
    }
}
