//! Turns what was copied from the state into an explanation.

use kuota_engine::{Timestamp, Waiting};
use kuota_lifecycle::record::{CheckState, PodSetAdmission};
use kuota_lifecycle::{Case, Dispatch, Impediment, OpenWorkload, Situation, Title, lasting_refusal_text};

use crate::answer::{self, API_VERSION, Blocker, Estimate, Explanation, Metadata, PodSet, Reference, State};
use crate::audience::{Audience, Names};
use crate::blockers::{Verdict, of_engine, of_impediment};
use crate::estimate::estimate;
use crate::eviction::eviction;
use crate::holders::holders;
use crate::provisioning;
use crate::remedies::{remedies, round_cost};
use crate::stage::{stage, stage_text};
use crate::terms::terms;
use crate::units::time;

pub(crate) const ABOUT_TO_BE_ADMITTED: &str = "fits, and is about to be admitted";

/// The work that one explanation may take. One unit is about what it costs to copy one workload.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub remedies: u64,
    pub estimate: u64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { remedies: 3_000_000, estimate: 1_000_000 }
    }
}

pub struct Findings {
    pub subject: Reference,
    pub now: Timestamp,
    /// Or why it has no Workload.
    pub queued: Result<Queued, (State, Vec<Blocker>)>,
}

pub struct Queued {
    pub case: Case,
    pub preemptor: Option<Title>,
    /// How many Workloads the subject has.
    pub workloads: usize,
}

impl Findings {
    /// It may take seconds, so it is not for an async task.
    pub fn explain(self, audience: Audience, work: Allowance) -> Explanation {
        let Reference { kind, namespace, name } = &self.subject;
        let name = format!("{}.{name}", kind.to_lowercase());
        let mut answer = Explanation {
            api_version: API_VERSION.to_owned(),
            kind: "Explanation".to_owned(),
            metadata: Metadata { name, namespace: namespace.clone(), creation_timestamp: time(self.now) },
            subject: self.subject,
            ..Explanation::default()
        };
        match self.queued {
            Ok(queued) => queued.describe(&mut answer, audience, work),
            Err((state, blockers)) => {
                let message = if state == State::Finished { "has ended, and has no Workload" } else { "is not queued" };
                (answer.state, answer.message, answer.blockers) = (state, message.to_owned(), blockers);
            }
        }
        answer
    }
}

impl Queued {
    fn describe(&self, answer: &mut Explanation, audience: Audience, work: Allowance) {
        let (case, workload) = (&self.case, &self.case.workload);
        let names = Names { audience, namespace: &workload.meta.namespace, titles: &case.titles };
        let queue = case.entry.as_ref().map(|entry| &entry.standing.queue);
        let queues = case.outset.engine.declared_queues();
        answer.workload = Some(answer::Workload {
            name: workload.meta.name.to_string(),
            of: self.workloads,
            priority: workload.priority.value,
            replaces: case.growth.as_ref().and(workload.replaces()).map(ToString::to_string),
            local_queue: workload.queue.as_ref().map(ToString::to_string),
            cluster_queue: queue.map(ToString::to_string),
            cohort: queue.and_then(|queue| queues.get(queue)?.0.cohort.as_ref()).map(ToString::to_string),
        });
        answer.eviction = eviction(workload, self.preemptor.as_ref(), names);
        let (state, since) = stage(workload, case.impediments.is_empty());
        let message = match &case.growth {
            Some(purpose) if state == State::Pending => format!("runs, and is waiting {purpose}"),
            _ => stage_text(state, workload, case.dispatch.as_ref()),
        };
        (answer.state, answer.message, answer.since) = (state, message, Some(time(since)));
        answer.assignment = self.assignment();
        answer.terms =
            queue.filter(|_| state == State::Admitted).and_then(|it| terms(workload.meta.uid, it, &case.outset));
        answer.provisioning =
            case.provisioning.iter().map(|own| provisioning::describe(own, case.outset.now)).collect();
        answer.dispatch = case.dispatch.as_ref().map(answer::Dispatch::new);
        let forecast = || estimate(workload.meta.uid, case.outset.clone(), work.estimate / round_cost(queues.len()));
        let is_own_holding =
            |open: &OpenWorkload| open.uid == workload.meta.uid && matches!(open.situation, Situation::Holding { .. });
        match state {
            State::QuotaReserved => {
                answer.blockers = self.pending_checks();
                answer.blockers.extend(case.unplaced.iter().map(|why| Blocker::plain("NoRoom", why)));
            }
            State::Evicted => answer.estimate = Some(forecast()).filter(|estimate| estimate.start.is_some()),
            // Its admission is decided, and not stored yet.
            State::Pending if case.outset.workloads.iter().any(is_own_holding) => {
                ABOUT_TO_BE_ADMITTED.clone_into(&mut answer.message);
            }
            State::Held | State::Pending => {
                answer.blockers =
                    case.impediments.iter().map(|it| of_impediment(it, workload, case.entry.as_ref())).collect();
                if let Some(entry) = &case.entry {
                    self.diagnose(answer, entry, names, work.remedies);
                }
                let needs_a_person = case.impediments.iter().any(|it| !matches!(it, Impediment::BackingOff(_)));
                answer.estimate = match () {
                    () if answer.can_never_run => None,
                    () if needs_a_person => Some(Estimate::unknown("it is not in line")),
                    () if case.is_paused => Some(Estimate::unknown("admissions wait for other pods to become ready")),
                    () => Some(forecast()),
                };
            }
            _ => {}
        }
    }

    fn diagnose(&self, answer: &mut Explanation, entry: &Waiting, names: Names<'_>, work: u64) {
        let (case, queue) = (&self.case, &entry.standing.queue);
        let Verdict { place, blockers, lasting } = Verdict::on(case, entry);
        answer.place = place;
        answer.blockers.extend(blockers.iter().map(|blocker| of_engine(blocker, entry)));
        if let Some(refusal) = lasting {
            let causes = lasting_refusal_text(&refusal, queue, entry.shape.pod_sets.len() > 1);
            let what = case
                .growth
                .as_ref()
                .map_or("can never run".to_owned(), |it| format!("runs, but will never be able {it}"));
            answer.message = format!("{what}, even with ClusterQueue {queue} and its cohort idle: {causes}");
            answer.can_never_run = true;
        } else {
            answer.holders = holders(&blockers, queue, &case.outset, names);
            if answer.blockers.is_empty() {
                ABOUT_TO_BE_ADMITTED.clone_into(&mut answer.message);
            }
        }
        (answer.remedies, answer.search_cut_short) = remedies(case, entry, &blockers, names, work);
    }

    fn assignment(&self) -> Vec<PodSet> {
        let workload = &self.case.workload;
        let describe = |set: &PodSetAdmission| {
            let declared = workload.pod_sets.iter().find(|own| own.size.name == set.name).map(|own| own.size.count);
            let flavors = set.flavors.iter().map(|(_, flavor)| &**flavor);
            let placement = self.case.whereabouts.get(&set.name).cloned();
            PodSet { placement, ..PodSet::new(&set.name, set.count.or(declared).unwrap_or(0), flavors) }
        };
        workload.status.reservation().into_iter().flat_map(|admission| &admission.pod_sets).map(describe).collect()
    }

    fn pending_checks(&self) -> Vec<Blocker> {
        let pending = self.case.workload.status.checks.iter().filter(|check| check.state != CheckState::Ready);
        let dispatch = self.case.dispatch.as_ref().filter(|dispatch| !dispatch.workers.is_empty());
        let described = pending.map(|check| {
            if dispatch.is_some_and(|dispatch| dispatch.check == check.name) {
                return format!("admission check {} is {:?}: no worker runs it yet", check.name, check.state);
            }
            let colon = if check.message.is_empty() { "" } else { ": " };
            format!("admission check {} is {:?}{colon}{}", check.name, check.state, check.message)
        });
        described.map(|message| Blocker::plain("AdmissionCheck", message)).collect()
    }
}

impl answer::Dispatch {
    fn new(Dispatch { check, cluster, workers }: &Dispatch) -> Self {
        let workers = workers.iter().map(|it| answer::Worker { name: it.worker.to_string(), message: it.to_string() });
        Self {
            check: check.to_string(),
            cluster: cluster.as_ref().map(ToString::to_string),
            workers: workers.collect(),
        }
    }
}

impl PodSet {
    pub(crate) fn new<'a>(name: &str, count: u32, flavors: impl Iterator<Item = &'a str>) -> Self {
        let flavors: std::collections::BTreeSet<_> = flavors.map(str::to_owned).collect();
        Self { name: name.to_owned(), count, flavors: flavors.into_iter().collect(), placement: None }
    }
}
