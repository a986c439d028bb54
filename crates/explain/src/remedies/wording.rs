//! Edits as changes in an answer, and as words.

use kuota_lifecycle::{Impediment, domain_noun};

use super::bench::{Bench, Start};
use super::edit::{Edit, Node};
use crate::answer::{Change, Field, PodSet, Reference, Remedy};
use crate::audience::Audience;
use crate::units::{counted, listed, quantity};

const MOST_NAMED: usize = 100;
const MOST_NAMED_IN_WORDS: usize = 3;

impl Bench<'_> {
    /// `None` unless a trial of these edits has started the workload.
    pub(super) fn remedy(&self, edits: &[Edit], minimal: bool) -> Option<Remedy> {
        let start = self.start_after(edits)?;
        let lifted = self.case.impediments.iter().filter_map(|impediment| match impediment {
            Impediment::Deactivated => Some(Change::Activate),
            Impediment::LocalQueueStopped => Some(Change::ResumeLocalQueue),
            Impediment::ClusterQueueStopped => Some(Change::ResumeClusterQueue),
            _ => None,
        });
        let changes: Vec<Change> = lifted.chain(edits.iter().map(|edit| self.change(edit))).collect();
        let pod_sets = start.assignment.pod_sets.iter();
        let assignment: Vec<PodSet> =
            pod_sets.map(|it| PodSet::new(&it.name, it.count, it.charges.iter().map(|it| &*it.flavor))).collect();
        let message = self.sentence(&changes, &assignment, start, minimal);
        Some(Remedy { message, changes, assignment, preempts: start.victims, minimal })
    }

    fn change(&self, edit: &Edit) -> Change {
        let name_of = |pod_set: &usize| self.entry.shape.pod_sets[*pod_set].name.to_string();
        match edit {
            Edit::Count { pod_set, to } => Change::PodCount { pod_set: name_of(pod_set), to: *to },
            Edit::Request { pod_set, resource, to } => Change::Request {
                pod_set: name_of(pod_set),
                resource: resource.to_string(),
                to: quantity(resource, *to),
            },
            Edit::Tolerate { pod_set, taint } => {
                let [key, value, effect] = [&taint.key, &taint.value, &taint.effect].map(ToString::to_string);
                Change::Tolerate { pod_set: name_of(pod_set), key, value, effect }
            }
            Edit::AnyNode { pod_set } => Change::AcceptAnyNode { pod_set: name_of(pod_set) },
            Edit::Spread { pod_set, level, required } => {
                Change::Topology { pod_set: name_of(pod_set), level: level.to_string(), required: *required }
            }
            Edit::Priority { to, class } => {
                Change::Priority { to: *to, class: class.as_ref().map(ToString::to_string) }
            }
            Edit::TimeLimit(limit) => Change::MaximumExecutionTime { seconds: limit.as_secs() },
            Edit::BestEffort => Change::BestEffortFIFO,
            Edit::Raise { knob, by } => {
                let is_shown = self.names.audience == Audience::Admin || self.own_nodes().contains(&knob.node);
                let (kind, name) = match &knob.node {
                    Node::Queue(name) => ("ClusterQueue", name),
                    Node::Cohort(name) => ("Cohort", name),
                };
                let owner = Reference { kind: kind.to_owned(), namespace: String::new(), name: name.to_string() };
                let value = knob.value(self.groups_of(&knob.node)).filter(|_| is_shown);
                Change::Raise {
                    field: knob.field,
                    owner: is_shown.then_some(owner),
                    flavor: knob.flavor.to_string(),
                    resource: knob.resource.to_string(),
                    by: quantity(&knob.resource, *by),
                    to: value.map(|value| quantity(&knob.resource, value + *by)),
                }
            }
            Edit::End(ended) => {
                let owners: Vec<_> = ended.iter().filter_map(|uid| self.names.of(*uid)).take(MOST_NAMED).collect();
                Change::End { others: ended.len() - owners.len(), owners }
            }
        }
    }

    /// Such as "fits on spot if it had 6 pods".
    fn sentence(&self, changes: &[Change], assignment: &[PodSet], start: &Start, minimal: bool) -> String {
        let flavors: std::collections::BTreeSet<_> = assignment.iter().flat_map(|it| it.flavors.clone()).collect();
        let mut text = if changes.is_empty() { "starts without any change" } else { "fits" }.to_owned();
        if !flavors.is_empty() {
            text += &format!(" on {}", listed(&Vec::from_iter(flavors)));
        }
        if !changes.is_empty() {
            let earlier = [None].into_iter().chain(changes.iter().map(Some));
            let conditions: Vec<_> =
                changes.iter().zip(earlier).map(|(it, earlier)| self.condition(it, earlier)).collect();
            text += &format!(" if {}", listed(&conditions));
        }
        let (got, asked) = assignment
            .iter()
            .zip(&self.entry.shape.pod_sets)
            .fold((0, 0), |(got, asked), (it, own)| (got + u64::from(it.count), asked + u64::from(own.count)));
        if got < asked && !changes.iter().any(|change| matches!(change, Change::PodCount { .. })) {
            text += &format!(", with {got} of its {asked} pods");
        }
        if start.victims > 0 {
            text += &format!(", by preempting {}", counted(start.victims, "workload"));
        }
        if start.is_delayed {
            text += ", when its queue looks again within five minutes";
        }
        if minimal { text } else { text + " (a smaller change may do)" }
    }

    fn condition(&self, change: &Change, earlier: Option<&Change>) -> String {
        let standing = &self.entry.standing;
        let whose = |pod_set: &str| match self.entry.shape.pod_sets.len() {
            1 => "it".to_owned(),
            _ => format!("pod set {pod_set}"),
        };
        match change {
            Change::Activate => "its Workload were active".to_owned(),
            Change::ResumeLocalQueue => format!("LocalQueue {} were resumed", standing.local_queue),
            Change::ResumeClusterQueue => format!("ClusterQueue {} were resumed", standing.queue),
            Change::PodCount { pod_set, to } => format!("{} had {}", whose(pod_set), counted(*to as usize, "pod")),
            Change::Request { pod_set, resource, to } => {
                format!("{} asked for {to} {resource} per pod", whose(pod_set))
            }
            Change::Priority { to, class: Some(class) } => format!("it had the priority class {class} ({to})"),
            Change::Priority { to, class: None } => format!("its priority were {to}"),
            Change::Tolerate { pod_set, key, value, effect } => {
                let equals = if value.is_empty() { "" } else { "=" };
                format!("{} tolerated {key}{equals}{value}:{effect}", whose(pod_set))
            }
            Change::AcceptAnyNode { pod_set } => format!("{} had no node selector or affinity", whose(pod_set)),
            Change::Topology { pod_set, level, required } => {
                let verb = if *required { "required only" } else { "only preferred" };
                format!("{} {verb} one {}", whose(pod_set), domain_noun(level))
            }
            Change::MaximumExecutionTime { seconds } => {
                format!(
                    "its maximum execution time were {}",
                    kuota_lifecycle::duration_text(std::time::Duration::from_secs(*seconds))
                )
            }
            Change::BestEffortFIFO => format!("ClusterQueue {} were BestEffortFIFO", standing.queue),
            Change::Raise { field, owner, flavor, resource, by, to } => {
                let goes_on = matches!(earlier, Some(Change::Raise { owner: same, .. }) if same == owner);
                let field = match field {
                    Field::NominalQuota => "nominalQuota",
                    Field::BorrowingLimit => "borrowingLimit",
                    Field::LendingLimit => "lendingLimit",
                };
                match owner.as_ref().zip(*to) {
                    Some((_, to)) if goes_on => format!("{to} {resource} of {flavor}"),
                    None if goes_on => format!("{by} more {resource} of {flavor}"),
                    Some((owner, to)) => format!("{field} on {owner} were {to} {resource} of {flavor}"),
                    None => format!("another member of the cohort lent {by} more {resource} of {flavor}"),
                }
            }
            Change::End { owners, others } => {
                let mut named: Vec<String> = owners.iter().take(MOST_NAMED_IN_WORDS).map(ToString::to_string).collect();
                let rest = others + owners.len() - named.len();
                named.extend((rest > 0).then(|| counted(rest, "other workload")));
                format!("{} ended", listed(&named))
            }
            Change::Unknown => String::new(),
        }
    }
}
