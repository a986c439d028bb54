//! Sends each gated pod to a domain of its set's placement, and never more to one than its count.

use std::collections::{BTreeMap, VecDeque};

use kuota_engine::{Domain, HOSTNAME, Labels, Name, Placement, Uid};

use super::Course;
use super::health::{Ailment, Patient};
use super::placed::{Placed, is_by_host};
use crate::Lifecycle;
use crate::crews::{CrewKey, CrewPod, Order};
use crate::record::{Admission, ConditionType, PodPhase, PodSetAdmission, Post, Stored, Workload, gate};

type Member<'a> = (&'a CrewPod, &'a Post);

impl Lifecycle {
    pub(crate) fn order_placed_pods(&self, crew: &CrewKey, orders: &mut BTreeMap<Uid, Order>) {
        let running = self.placements.by_crew.get(crew).filter_map(|uid| {
            let (workload, placed) = (&self.workloads.get(*uid)?.stored, self.placements.workloads.get(uid)?);
            let runs = placed.course != Course::Unknown && workload.status.is(ConditionType::Admitted);
            Some((workload, workload.status.reservation().filter(|_| runs)?, placed))
        });
        let Some((workload, admission, placed)) = running.max_by_key(|(workload, ..)| workload.created_at) else {
            return;
        };
        let mut sets = BTreeMap::<&Name, Vec<Member<'_>>>::new();
        for (pod, post) in self.crews.members(crew).filter(|(pod, _)| !pod.stored.has_ended()) {
            sets.entry(&post.pod_set).or_default().push((pod, post));
        }
        let mut give = |pod: &CrewPod, order| _ = orders.entry(pod.stored.meta.uid).or_insert(order);
        for (name, pods) in sets {
            let set = admission.pod_sets.iter().find(|set| set.name == *name);
            let Some((set, placement)) = set.and_then(|set| Some((set, set.placement.as_deref()?))) else {
                let why = format!("Workload {} has no placement for pod set {name:?}", workload.meta.name);
                pods.iter()
                    .filter(|member| is_waiting(member))
                    .for_each(|(pod, _)| give(pod, Order::Hold(why.as_str().into())));
                continue;
            };
            let seating = Seating::new(placement, workload, placed);
            for (pod, why) in pods.iter().filter_map(|member| Some((member.0, seating.why_stranded(member)?))) {
                give(pod, Order::Fail(why.into()));
            }
            seating.seat(&pods, &Ranking::of(workload, admission, set), &mut give);
        }
    }
}

/// Its turn comes only once it is known to be within quota, or it would take the room of one that is.
fn is_waiting((pod, post): &Member<'_>) -> bool {
    let is_held = [gate::ADMISSION, gate::ELASTIC_JOB].iter().any(|gate| post.has_gate(gate));
    post.has_gate(gate::TOPOLOGY) && !is_held && !pod.stored.meta.deleting
}

/// The domains of one placement, each with the room that it has left.
struct Seating<'a> {
    placement: &'a Placement,
    by_values: BTreeMap<&'a [Name], usize>,
    /// The rank that follows the last of each domain.
    ends: Vec<u64>,
    room: Vec<u32>,
    workload: &'a Stored<Workload>,
    placed: &'a Placed,
}

impl<'a> Seating<'a> {
    fn new(placement: &'a Placement, workload: &'a Stored<Workload>, placed: &'a Placed) -> Self {
        let counts = || placement.domains.iter().map(|domain| domain.pods);
        let (mut by_values, mut room) = (BTreeMap::new(), vec![0_u32; placement.domains.len()]);
        for (at, domain) in placement.domains.iter().enumerate() {
            let first = *by_values.entry(domain.values.as_slice()).or_insert(at);
            room[first] = room[first].saturating_add(domain.pods);
        }
        let ends = counts().scan(0, |end, pods| {
            *end += u64::from(pods);
            Some(*end)
        });
        Self { placement, by_values, ends: ends.collect(), room, workload, placed }
    }

    fn seat(mut self, pods: &[Member<'_>], ranking: &Ranking<'_>, give: &mut impl FnMut(&CrewPod, Order)) {
        let mut send = |seating: &Self, pod: &CrewPod, at: usize| {
            let node_selector =
                seating.placement.levels.iter().cloned().zip(seating.domain(at).values.clone()).collect();
            give(pod, Order::Ungate { gate: gate::TOPOLOGY, node_selector, check_updates: Vec::new() });
        };
        for (_, post) in pods.iter().filter(|(_, post)| !post.has_gate(gate::TOPOLOGY)) {
            self.named_by(&post.node_selector).inspect(|at| _ = self.take(*at));
        }
        let mut waiting = Vec::new();
        for member @ (pod, post) in pods.iter().filter(|(_, post)| post.has_gate(gate::TOPOLOGY)) {
            // A write that may yet land holds its room, and is the one to send again.
            let attempted: Vec<usize> = pod.liftings(gate::TOPOLOGY).filter_map(|it| self.named_by(it)).collect();
            let held: Vec<usize> = attempted.into_iter().filter(|at| self.take(*at)).collect();
            match held.into_iter().find(|at| self.suits(*at, post)) {
                _ if !is_waiting(member) => {}
                Some(at) => send(&self, pod, at),
                None => waiting.push((ranking.rank(post), *member)),
            }
        }
        waiting.sort_by_key(|(rank, (pod, post))| (rank.is_none(), *rank, post.created_at, &pod.stored.meta.name));
        waiting.retain(|(rank, (pod, post))| {
            let own = rank.map(|rank| self.ends.partition_point(|end| *end <= rank)).filter(|at| *at < self.ends.len());
            own.filter(|at| self.suits(*at, post) && self.take(*at)).inspect(|at| send(&self, pod, *at)).is_none()
        });
        let mut open: VecDeque<usize> =
            (0..self.room.len()).filter(|at| self.room[*at] > 0 && self.is_well(*at)).collect();
        waiting.retain(|(_, (pod, post))| {
            let Some(place) = open.iter().position(|at| self.suits(*at, post)) else { return true };
            self.take(open[place]);
            send(&self, pod, open[place]);
            if self.room[open[place]] == 0 {
                open.remove(place);
            }
            false
        });
        let why = Name::from(self.why_no_room(!open.is_empty()));
        waiting.into_iter().for_each(|(_, (pod, _))| give(pod, Order::Hold(why.clone())));
    }

    fn why_no_room(&self, has_open_domains: bool) -> String {
        let mut ailing = (0..self.room.len()).filter(|at| self.room[*at] > 0).filter_map(|at| self.patient(at));
        match ailing.find(|patient| !patient.takes_pods()) {
            _ if has_open_domains => {
                "its nodeSelector rules out every domain of its placement that has room".to_owned()
            }
            Some(patient) => format!("its place is taken by no other pod, but {patient}"),
            None => "every place of its pod set is taken, until another pod ends".to_owned(),
        }
    }

    /// Why a pod that was sent to a host will never be scheduled there. It must end, so that another can replace it.
    fn why_stranded(&self, (pod, post): &Member<'_>) -> Option<String> {
        let is_stuck = pod.stored.node.is_none() && pod.stored.phase == PodPhase::Pending && post.gates.is_empty();
        let host = post
            .node_selector
            .get(HOSTNAME)
            .filter(|_| is_stuck && !pod.stored.meta.deleting && is_by_host(self.placement))?;
        let Some(at) = self.named_by(&post.node_selector) else {
            return Some(format!("node {host} is no longer part of its Workload's placement"));
        };
        let patient = self.patient(at)?;
        let is_hopeless = match patient.ailment {
            Ailment::Lapsing(_) => false,
            Ailment::Tainted(_) | Ailment::NotReady => true,
            // It may register again before it is replaced.
            Ailment::Silent | Ailment::Gone => !patient.has_failed,
        };
        is_hopeless.then(|| patient.to_string())
    }

    fn domain(&self, at: usize) -> &'a Domain {
        &self.placement.domains[at]
    }

    fn named_by(&self, selector: &Labels) -> Option<usize> {
        let values: Option<Vec<Name>> =
            self.placement.levels.iter().map(|level| selector.get(level).cloned()).collect();
        self.by_values.get(values?.as_slice()).copied()
    }

    /// Returns whether there was room.
    fn take(&mut self, at: usize) -> bool {
        self.room[at].checked_sub(1).map(|left| self.room[at] = left).is_some()
    }

    fn host(&self, at: usize) -> Option<&'a Name> {
        self.domain(at).values.last().filter(|_| is_by_host(self.placement))
    }

    fn patient(&self, at: usize) -> Option<&'a Patient> {
        let (patients, host) = (&self.placed.patients, self.host(at)?);
        patients.binary_search_by(|patient| patient.host.cmp(host)).ok().map(|at| &patients[at])
    }

    fn is_well(&self, at: usize) -> bool {
        self.patient(at).is_none_or(Patient::takes_pods)
            && !self.host(at).is_some_and(|host| self.workload.status.is_unhealthy(host))
    }

    /// The API server lets a node selector grow, but not change.
    fn suits(&self, at: usize, post: &Post) -> bool {
        let mut wanted = self.placement.levels.iter().zip(&self.domain(at).values);
        self.is_well(at) && wanted.all(|(level, value)| post.node_selector.get(level).is_none_or(|own| own == value))
    }
}

/// How the pods of one set come by their ranks, which count from zero.
struct Ranking<'a> {
    index_label: Option<&'a Name>,
    /// The label of a sub-group's index, and the pods in each.
    sub_groups: Option<(&'a Name, u32)>,
    /// In a group, the workers' indexes follow the leader's.
    leaders: u32,
}

impl<'a> Ranking<'a> {
    fn of(workload: &'a Workload, admission: &Admission, set: &PodSetAdmission) -> Self {
        let declared = |name: &Name| workload.pod_sets.iter().find(|own| own.size.name == *name);
        let count = |set: &PodSetAdmission| set.count.or_else(|| Some(declared(&set.name)?.size.count)).unwrap_or(0);
        let group = |set: &PodSetAdmission| declared(&set.name)?.group.as_ref();
        let members = admission.pod_sets.iter().filter(|other| group(set).is_some() && group(other) == group(set));
        let leader = members.min_by_key(|member| count(member)).filter(|leader| leader.name != set.name);
        let arrangement = declared(&set.name).and_then(|own| own.arrangement.as_deref());
        let sub_groups = arrangement.and_then(|it| it.sub_groups.as_ref());
        Self {
            index_label: arrangement.and_then(|it| it.index_label.as_ref()),
            sub_groups: sub_groups.map(|(label, groups)| (label, count(set).checked_div(*groups).unwrap_or(0))),
            leaders: leader.map_or(0, count),
        }
    }

    fn rank(&self, post: &Post) -> Option<u64> {
        let number = |label: &Name| post.indexes.iter().find(|(key, _)| key == label).map(|(_, it)| u64::from(*it));
        let mut index = number(self.index_label?)?;
        if let Some((label, size)) = self.sub_groups {
            index += number(label).filter(|_| index < size.into())? * u64::from(size);
        }
        index.checked_add_signed(-i64::from(post.index_offset?))?.checked_sub(self.leaders.into())
    }
}
