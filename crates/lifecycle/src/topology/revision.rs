//! Changes to the placement of a Workload that keeps its quota: the second pass, and the replacement of a failed node.
//!
//! Like a claim, a revision takes its room at the decision, and the room that it leaves is freed once it is stored.

use std::collections::BTreeSet;
use std::time::Duration;

use kuota_engine::{Blocker, Irreparable, Name, Placement, PodSetShape, Refusal, Shared, Timestamp, Uid};

use super::health::Patient;
use super::placed::hosts_of;
use crate::agenda::{Key, Step, doubled};
use crate::record::{Admission, CheckState, ConditionType, Delay, PodSetAdmission, Version};
use crate::room_wording::domain_noun;
use crate::wording::{listed, refusal_text};
use crate::workloads::WorkloadEntry;
use crate::{Action, Lifecycle, Outcome};

/// Lets a node that flaps come back, a second failure show, and new nodes reach the watch.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// What is to become of a placement.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Course {
    /// Nothing can be said, as the nodes are not known or the Workload is on its way out.
    #[default]
    Unknown,
    Steady,
    /// The host is to be listed as unhealthy, and is replaced some time after that has been stored.
    Failing {
        patient: Patient,
        due_at: Option<Timestamp>,
    },
    /// Its checks have passed. `refusals` counts the passes that found no room.
    Unplaced {
        due_at: Timestamp,
        refusals: u32,
        why: Option<Name>,
    },
    Revised(Revision),
    /// It is to be evicted, with this message.
    Lost(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Revision {
    pub admission: Shared<Admission>,
    /// For the replacement of a node, what to say of it.
    pub news: Option<Name>,
    /// It stands until the Workload has left this version.
    decided_on: Version,
    /// A write of it may land.
    is_sent: bool,
    /// A write of it has ended with an unknown outcome, so a later refusal proves nothing.
    in_doubt: bool,
    /// One of its nodes has changed since.
    is_outdated: bool,
    /// What it follows from, and returns to if it is dropped.
    before: Box<Course>,
}

impl Course {
    pub(super) fn revised(&self) -> Option<&Admission> {
        if let Self::Revised(revision) = self { Some(&revision.admission) } else { None }
    }

    pub fn due_at(&self) -> Option<Timestamp> {
        match self {
            Self::Failing { due_at, .. } => *due_at,
            Self::Unplaced { due_at, .. } => Some(*due_at),
            _ => None,
        }
    }
}

impl Lifecycle {
    pub(crate) fn course_of(&self, uid: Uid) -> Option<&Course> {
        self.placements.workloads.get(&uid).map(|placed| &placed.course)
    }

    /// Looks at a placed workload's hosts, and at whether it is ready for its second pass.
    pub(crate) fn review_placement(&mut self, uid: Uid) {
        let (Some(entry), Some(placed)) = (self.workloads.get(uid), self.placements.workloads.get(&uid)) else {
            return;
        };
        let workload = &entry.stored;
        // A successor with quota has taken the placement over, and is the one to mend it.
        let is_succeeded = self.successor(workload).is_some_and(WorkloadEntry::has_quota);
        let admission =
            workload.status.reservation().filter(|_| self.knows_nodes() && is_staying(entry) && !is_succeeded);
        let admitted = admission.filter(|_| workload.status.is(ConditionType::Admitted));
        let moment = (workload.meta.version, self.placements.upsets);
        let in_doubt = admitted.filter(|_| placed.well_at != Some(moment));
        let patients = in_doubt.map(|admission| self.examine(workload, admission, placed)).unwrap_or_default();
        let well_at = (admitted.is_some() && patients.is_empty()).then_some(moment);
        let next =
            |before: &Course| admission.map_or(Course::Unknown, |it| self.next_course(entry, it, &patients, before));
        let course = match &placed.course {
            Course::Revised(it) if it.decided_on != workload.meta.version => next(&it.before),
            Course::Revised(it) if !it.is_sent && (it.is_outdated || next(&it.before) != *it.before) => {
                next(&it.before)
            }
            Course::Revised(_) => placed.course.clone(),
            before => next(before),
        };
        let has_turned = match course {
            Course::Unknown | Course::Steady => self.placements.unsettled.remove(&uid),
            _ => self.placements.unsettled.insert(uid),
        };
        if has_turned {
            self.mark_related_slices(uid);
        }
        if course.due_at().is_some_and(|at| at <= self.now) {
            self.placements.due.insert(uid);
        }
        let Some(placed) = self.placements.workloads.get_mut(&uid) else { return };
        let is_new = placed.patients != patients || (placed.course == Course::Unknown) != (course == Course::Unknown);
        placed.struck.retain(|host| patients.iter().any(|patient| patient.host == *host));
        (placed.patients, placed.well_at, placed.course) = (patients, well_at, course);
        if is_new {
            let crew = placed.crew.clone();
            self.mark_crew(&crew);
        }
    }

    fn next_course(
        &self,
        entry: &WorkloadEntry,
        admission: &Admission,
        patients: &[Patient],
        before: &Course,
    ) -> Course {
        let (status, soon) = (&entry.stored.status, self.now.plus(SETTLING_TIME));
        if admission.pod_sets.iter().any(PodSetAdmission::awaits_placement) {
            let has_passed = status.checks.iter().all(|check| check.state == CheckState::Ready);
            return match before {
                _ if !has_passed || self.is_dispatching(&admission.queue) => Course::Steady,
                Course::Unplaced { .. } | Course::Lost(_) => before.clone(),
                _ => Course::Unplaced { due_at: soon, refusals: 0, why: None },
            };
        }
        let failed: Vec<&Patient> = patients.iter().filter(|patient| patient.has_failed).collect();
        match (failed.as_slice(), before) {
            ([], _) => Course::Steady,
            ([patient], _) if !status.is_unhealthy(&patient.host) => {
                Course::Failing { patient: (*patient).clone(), due_at: None }
            }
            ([_], Course::Lost(_)) => before.clone(),
            ([patient], Course::Failing { patient: known, due_at }) if known.host == patient.host => {
                Course::Failing { patient: (*patient).clone(), due_at: due_at.or(Some(soon)) }
            }
            ([patient], _) => Course::Failing { patient: (*patient).clone(), due_at: Some(soon) },
            ([first, second, more @ ..], _) => {
                let more =
                    if more.is_empty() { String::new() } else { format!(", and {} more have failed", more.len()) };
                Course::Lost(format!("Evicted: only one node can be replaced, but {first}, {second}{more}").into())
            }
        }
    }

    /// It must wait for a round, when the engine has been told of every other placement.
    pub(crate) fn revise_a_placement(&mut self) {
        let Some(uid) = self.placements.due.pop_first() else { return };
        let before = self.course_of(uid).filter(|course| course.due_at().is_some_and(|at| at <= self.now)).cloned();
        let course = before.and_then(|before| match &before {
            Course::Failing { patient, .. } => self.replace_host(uid, patient, &before),
            Course::Unplaced { refusals, .. } => self.place_late(uid, *refusals, &before),
            _ => None,
        });
        if let Some((placed, course)) = self.placements.workloads.get_mut(&uid).zip(course) {
            placed.course = course;
            self.agenda.mark(Key::Workload(uid));
        }
    }

    fn place_late(&mut self, uid: Uid, refusals: u32, before: &Course) -> Option<Course> {
        let workload = &self.workloads.get(uid)?.stored;
        let (admission, version) = (workload.status.reservation()?.clone(), workload.meta.version);
        let shapes = self.placed_shapes(workload, &admission);
        let delayed = admission.pod_sets.iter().filter(|set| set.awaits_placement()).map(|set| {
            let running = set.placement.as_ref().map_or(0, |placement| placement.pods());
            let shape = shapes.iter().find(|shape| shape.name == set.name);
            let shape = shape.map(|shape| PodSetShape { count: shape.count.saturating_sub(running), ..shape.clone() });
            shape.zip(self.topology_flavor(set).cloned())
        });
        let Some(sets) = delayed.collect::<Option<Vec<_>>>() else {
            return Some(Course::Lost("Evicted: its flavor is gone, or no longer has a topology".into()));
        };
        let mut decisions = Vec::new();
        let outcome = self.engine.place_late(uid, &sets, &mut decisions);
        self.act_on(decisions);
        Some(match outcome {
            Ok(found) => revised(&admission, version, before, None, |set| {
                if set.awaits_placement() {
                    let (running, added) = (self.occupancy(&shapes, set), found.iter().find(|it| it.0 == set.name));
                    let all = added.map(|(_, it)| running.map_or_else(|| it.clone(), |running| running.with(it)));
                    set.placement = all.map(|all| all.placement);
                    set.delay = Some(Delay::Ready);
                }
            }),
            Err(blocker) => {
                let refusals = refusals.saturating_add(1);
                let due_at = self.now.plus(doubled(SETTLING_TIME, refusals, LONGEST_RETRY));
                let why = refusal_text(&Refusal { blockers: vec![blocker] }, &admission.queue, shapes.len() > 1);
                Course::Unplaced { due_at, refusals, why: Some(why.into()) }
            }
        })
    }

    fn replace_host(&mut self, uid: Uid, patient: &Patient, before: &Course) -> Option<Course> {
        let workload = &self.workloads.get(uid)?.stored;
        let (admission, version) = (workload.status.reservation()?.clone(), workload.meta.version);
        let shapes = self.placed_shapes(workload, &admission);
        let lost = |why: String| Some(Course::Lost(format!("Evicted: {patient}, and {why}").into()));
        let sets = admission.pod_sets.iter().filter(|set| set.placement.is_some()).map(|set| {
            let shape = shapes.iter().find(|shape| shape.name == set.name)?;
            Some((shape.clone(), self.occupancy(&shapes, set)?))
        });
        let Some(sets) = sets.collect::<Option<Vec<_>>>() else {
            return lost("its flavor no longer has a topology".to_owned());
        };
        match self.engine.replace_host(&sets, &patient.host) {
            Ok(moved) => {
                let heirs: Vec<_> = sets.iter().zip(&moved).map(|((_, old), new)| new.beyond(old)).collect();
                let hosts: BTreeSet<_> = heirs.iter().flat_map(|heir| hosts_of(&heir.placement)).collect();
                let news = format!("Its pods go to {} instead, as {patient}", listed(hosts));
                Some(revised(&admission, version, before, Some(news.into()), |set| {
                    let found = sets.iter().zip(&moved).find(|((shape, _), _)| shape.name == set.name);
                    set.placement = found.map(|(_, occupancy)| occupancy.placement.clone());
                }))
            }
            Err(Irreparable::AlsoLost(other)) => lost(format!("node {other} is unusable too")),
            Err(Irreparable::NoRoom { pod_set, flavor, within, obstacle }) => {
                let refusal = Refusal { blockers: vec![Blocker::Flavor { pod_set, flavor, obstacle: *obstacle }] };
                let scope = within.map(|(level, value)| format!(" in {} {value}", domain_noun(&level)));
                let why = refusal_text(&refusal, &admission.queue, shapes.len() > 1);
                lost(format!("no other node{} has room for its pods: {why}", scope.unwrap_or_default()))
            }
        }
    }

    fn revision_in(&mut self, uid: Uid, step: &Step) -> Option<&mut Revision> {
        let Action::SetWorkloadStatus { wanted, .. } = &step.action else { return None };
        let Course::Revised(revision) = &mut self.placements.workloads.get_mut(&uid)?.course else { return None };
        let is_carried = wanted.admission.as_ref() == Some(&revision.admission);
        (is_carried && revision.decided_on == step.target.version).then_some(revision)
    }

    pub(crate) fn revision_sent(&mut self, uid: Uid, step: &Step) {
        if let Some(revision) = self.revision_in(uid, step) {
            revision.is_sent = true;
        }
    }

    pub(crate) fn revision_resolved(&mut self, uid: Uid, step: &Step, outcome: &Outcome) {
        match (self.revision_in(uid, step), outcome) {
            (Some(revision), Outcome::Unknown) => revision.in_doubt = true,
            (Some(revision), Outcome::Busy | Outcome::Refused(_)) => revision.is_sent = revision.in_doubt,
            _ => {}
        }
    }

    pub(super) fn outdate_revisions(&mut self, is_affected: impl Fn(&Placement) -> bool) {
        for uid in &self.placements.unsettled {
            if let Some(Course::Revised(revision)) = self.placements.workloads.get_mut(uid).map(|it| &mut it.course)
                && revision.admission.pod_sets.iter().flat_map(|set| &set.placement).any(|it| is_affected(it))
            {
                revision.is_outdated = true;
                self.agenda.mark(Key::Workload(*uid));
            }
        }
    }

    /// There may be more room, so those that found none cut their back-off short.
    pub(super) fn hasten_second_passes(&mut self) {
        let soon = self.now.plus(SETTLING_TIME);
        for uid in &self.placements.unsettled {
            if let Some(Course::Unplaced { due_at, .. }) =
                self.placements.workloads.get_mut(uid).map(|it| &mut it.course)
                && *due_at > soon
            {
                *due_at = soon;
                self.agenda.mark(Key::Workload(*uid));
            }
        }
    }
}

fn is_staying(entry: &WorkloadEntry) -> bool {
    let workload = &entry.stored;
    let is_leaving = [ConditionType::Evicted, ConditionType::DeactivationTarget].map(|kind| workload.status.is(kind));
    is_leaving == [false; 2] && entry.preemption.is_none() && !workload.deactivated && !workload.meta.deleting
}

fn revised(
    admission: &Admission,
    decided_on: Version,
    before: &Course,
    news: Option<Name>,
    revise: impl FnMut(&mut PodSetAdmission),
) -> Course {
    let mut admission = admission.clone();
    admission.pod_sets.iter_mut().for_each(revise);
    let (admission, before) = (Shared::new(admission), Box::new(before.clone()));
    Course::Revised(Revision {
        admission,
        news,
        decided_on,
        is_sent: false,
        in_doubt: false,
        is_outdated: false,
        before,
    })
}
