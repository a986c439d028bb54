//! Decisions in words.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use kuota_engine::{Amount, Blocker, Name, Obstacle, PreemptionRule, Refusal};

use crate::policies::wording::restraint_text;
use crate::record::reads_as_bytes;
use crate::room_wording::{mismatch_text, shortage_text, unplaceable_text};

const NEXT_CAUSE: &str = ". Also: ";

/// For example "needs 4 cpu; spot has 2 of 10 free, on-demand 0 of 4".
pub fn refusal_text(refusal: &Refusal, queue: &str, names_pod_sets: bool) -> String {
    let mut sentences: Vec<Sentence<'_>> = Vec::new();
    let scope = |pod_set: &Name| if names_pod_sets { format!("pod set {pod_set} ") } else { String::new() };
    for blocker in &refusal.blockers {
        let text = match blocker {
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::Quota { resource, needed, free, capacity } } => {
                let topic = Some((pod_set, resource, *needed));
                let [need, free, most] = [needed, free, capacity].map(|amount| amount_of(resource, *amount));
                match sentences.iter_mut().find(|sentence| sentence.topic == topic) {
                    Some(sentence) => _ = write!(sentence.text, ", {flavor} {free} of {most}"),
                    None => {
                        let text =
                            format!("{}needs {need} {resource}; {flavor} has {free} of {most} free", scope(pod_set));
                        sentences.push(Sentence { topic, text });
                    }
                }
                continue;
            }
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::Taint(taint) } => {
                let value = if taint.value.is_empty() { String::new() } else { format!("={}", taint.value) };
                format!("{}does not tolerate {flavor}'s taint {}{value}:{}", scope(pod_set), taint.key, taint.effect)
            }
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::NodeLabels } => {
                format!("{}has a node selector or affinity that rules out {flavor}", scope(pod_set))
            }
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::RunsOn(own) } => {
                format!("{}cannot grow on {flavor}, as it runs on {own}", scope(pod_set))
            }
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::Topology(mismatch) } => {
                scope(pod_set) + &mismatch_text(mismatch, flavor)
            }
            Blocker::Flavor { pod_set, flavor, obstacle: Obstacle::Room(shortage) } => {
                let lead = if shortage.capacity < shortage.needed { "" } else { "the quota is there, but " };
                let scope = if names_pod_sets { format!("for pod set {pod_set}, ") } else { String::new() };
                format!("{scope}{lead}{}", shortage_text(shortage, flavor))
            }
            Blocker::Unplaceable { pod_set, flavors } => scope(pod_set) + &unplaceable_text(flavors),
            Blocker::Uncovered { pod_set, resource } => {
                format!("{}needs {resource}, for which ClusterQueue {queue} has no quota", scope(pod_set))
            }
            Blocker::Defect(defect) => defect.to_string(),
            Blocker::NamespaceNotSelected => {
                format!("the namespaceSelector of ClusterQueue {queue} does not select this namespace")
            }
            Blocker::CohortCycle => format!("the cohorts above ClusterQueue {queue} are each other's parents"),
            Blocker::BehindEarlierWorkload => {
                format!("waits its turn: an earlier workload of ClusterQueue {queue} must start first")
            }
            Blocker::AdmissionsPaused => "waits until the pods of every admitted workload are ready".to_owned(),
            Blocker::AwaitingVictims { count: 1 } => "waits for 1 preempted workload to stop".to_owned(),
            Blocker::AwaitingVictims { count } => format!("waits for {count} preempted workloads to stop"),
            Blocker::FlavorPassedOver => {
                "fits a flavor that its ClusterQueue passed over, and gets another look within five minutes".to_owned()
            }
            Blocker::TimeLimitTooLong { .. }
            | Blocker::BudgetSpent { .. }
            | Blocker::VictimsGuaranteed { .. }
            | Blocker::KeptFor { .. }
            | Blocker::AwaitingReservation { .. } => restraint_text(blocker, queue),
            Blocker::QuotaClaimedByAnother => {
                "a workload of another ClusterQueue in the cohort has first claim on the free quota".to_owned()
            }
        };
        sentences.push(Sentence { topic: None, text });
    }
    sentences.into_iter().map(|sentence| sentence.text).collect::<Vec<_>>().join(NEXT_CAUSE)
}

struct Sentence<'a> {
    /// The pod set, resource and need that further flavors can be added to.
    topic: Option<(&'a Name, &'a Name, Amount)>,
    text: String,
}

/// The reason in the Preempted condition, and what it means.
pub fn preemption_rule(rule: PreemptionRule) -> (&'static str, &'static str) {
    match rule {
        PreemptionRule::InClusterQueue => ("InClusterQueue", "it ranks higher in the same ClusterQueue"),
        PreemptionRule::InCohortReclamation => {
            ("InCohortReclamation", "its ClusterQueue takes back quota that it lent")
        }
        PreemptionRule::InCohortFairSharing => {
            ("InCohortFairSharing", "its ClusterQueue has less than its fair share of the cohort")
        }
        PreemptionRule::InCohortReclaimWhileBorrowing => {
            ("InCohortReclaimWhileBorrowing", "it has a higher priority, and may preempt in order to borrow")
        }
    }
}

/// As people write it: `1.5` or `300m` of CPU, `6Gi` of memory. Sizes that are not round are given to two decimals.
pub(crate) fn amount_of(resource: &str, amount: Amount) -> String {
    let units = amount.units();
    let decimal = |whole: i128, fraction: i128, digits: usize| {
        format!("{whole}.{fraction:0digits$}").trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    if resource == "cpu" {
        return if (1..1000).contains(&units) { format!("{units}m") } else { decimal(units / 1000, units % 1000, 3) };
    }
    let scales = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((1..7).map(|power| 1_i128 << (10 * power)));
    match scales.rev().find(|(_, scale)| reads_as_bytes(resource, units) && units >= *scale) {
        Some((suffix, scale)) => decimal(units / scale, units % scale * 100 / scale, 2) + suffix,
        None => units.to_string(),
    }
}

/// As in a Configuration: `1h30m`, `45s`.
pub fn duration_text(span: Duration) -> String {
    let seconds = span.as_secs();
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let text: String =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() { "0s".to_owned() } else { text }
}

/// Whether two texts from [`refusal_text`] have a cause in common, whatever they say is free.
pub(crate) fn share_a_cause(left: &str, right: &str) -> bool {
    fn causes(text: &str) -> impl Iterator<Item = &str> {
        text.split(NEXT_CAUSE).map(|sentence| {
            let sentence = sentence.split_once(" reservation for ").map_or(sentence, |(cause, _)| cause);
            sentence
                .split_once("; ")
                .filter(|_| sentence.contains(" free") || sentence.contains(" room "))
                .map_or(sentence, |(need, _)| need)
        })
    }
    causes(left).any(|cause| causes(right).any(|other| cause == other))
}

pub(crate) fn clipped(text: &str, most_bytes: usize) -> Cow<'_, str> {
    if text.len() <= most_bytes {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(most_bytes.saturating_sub(3))]).into()
}

pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    names.into_iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short_of(flavor: &str, resource: &str, [needed, free, capacity]: [i128; 3]) -> Blocker {
        let [needed, free, capacity] = [needed, free, capacity].map(Amount::request);
        let obstacle = Obstacle::Quota { resource: resource.into(), needed, free, capacity };
        Blocker::Flavor { pod_set: "main".into(), flavor: flavor.into(), obstacle }
    }

    #[test]
    fn flavors_short_of_one_resource_share_a_sentence() {
        let blockers = vec![
            short_of("spot", "cpu", [4000, 2000, 10_000]),
            short_of("spot", "memory", [3 << 29, 200 << 20, 20 << 30]),
            short_of("on-demand", "cpu", [4000, 0, 4000]),
        ];
        assert_eq!(
            refusal_text(&Refusal { blockers }, "shared", false),
            "needs 4 cpu; spot has 2 of 10 free, on-demand 0 of 4. Also: needs 1.5Gi memory; spot has 200Mi of 20Gi free"
        );
    }

    #[test]
    fn amounts_read_as_people_write_them() {
        let cases = [("cpu", 0, "0"), ("cpu", 300, "300m"), ("cpu", 10_000, "10"), ("cpu", 2050, "2.05")];
        let more = [("memory", 1000, "1000"), ("memory", 100 << 30, "100Gi"), ("example.org/gpu", 2048, "2048")];
        for (resource, units, text) in cases.into_iter().chain(more) {
            assert_eq!(amount_of(resource, Amount::request(units)), text);
        }
    }

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clipped("ééééé", 8), "éé...");
        assert_eq!(clipped("éééé", 8), "éééé");
    }
}
