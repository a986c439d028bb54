//! Why pods have no place on a flavor's nodes, in words.

use kuota_engine::{HOSTNAME, Mismatch, Name, NodeCensus, Shortage};

use crate::wording::listed;

/// What people call a domain of this level: `rack` for `example.com/rack` or `example.com/topology-rack`.
pub fn domain_noun(level: &str) -> &str {
    let name = level.rsplit('/').next().unwrap_or(level);
    if level == HOSTNAME { "node" } else { name.rsplit("topology-").next().unwrap_or(name) }
}

/// Follows the name of a pod set, or stands alone.
pub(crate) fn mismatch_text(mismatch: &Mismatch, flavor: &str) -> String {
    match mismatch {
        Mismatch::NoTopology => format!("asks for a topology, and {flavor} has none"),
        Mismatch::NotAskedFor => format!("asks for no topology, and {flavor} takes only pods that do"),
        Mismatch::MissingTopology(name) => format!("cannot use {flavor}, whose Topology {name} does not exist"),
        Mismatch::UnknownLevel(level) => format!("asks for the level {level}, which the topology of {flavor} lacks"),
        Mismatch::NoLevel => format!("has a topology request that names no level, which rules out {flavor}"),
        Mismatch::EmptySlices(level) => format!("asks for slices on {level} without a size, which rules out {flavor}"),
        Mismatch::Inverted { outer, inner } => {
            format!("asks for slices on {inner} within {outer}, but in the topology of {flavor} it is not lower")
        }
        Mismatch::Indivisible { outer, inner } => {
            format!("asks for slices of {inner} pods within slices of {outer}, which they do not divide")
        }
        Mismatch::LopsidedGroup(group) => {
            format!("is in the group {group}, which on {flavor} must be two pod sets, one of them a single pod")
        }
    }
}

pub(crate) fn unplaceable_text(flavors: &[Name]) -> String {
    match flavors {
        [] => "is to be placed by topology, but requests no resource of a flavor that has one".to_owned(),
        _ => format!("would take resources from {}, but only one of its flavors may have a topology", listed(flavors)),
    }
}

/// For example "no rack of gpu has room for 8 pods; rack r3 has room for 6".
pub(crate) fn shortage_text(shortage: &Shortage, flavor: &str) -> String {
    let Shortage { level, slices, leader, needed, room, roomiest, capacity, lacking, nodes } = shortage;
    let mut wanted = counted(*needed, "pod");
    for (position, slicing) in slices.iter().enumerate() {
        let lead = if position == 0 { " in slices of" } else { " and of" };
        wanted += &format!("{lead} {} to a {}", slicing.size, domain_noun(&slicing.level));
    }
    wanted.extend(leader.as_ref().map(|leader| format!(" beside the pod of {leader}")));
    let noun = level.as_deref().map(domain_noun);
    let problem = match noun {
        Some(noun) => format!("no {noun} of {flavor} has room for {wanted}"),
        None => format!("the nodes of {flavor} have no room for {wanted}"),
    };
    let mut facts = Vec::new();
    match (noun, roomiest) {
        _ if nodes.all == 0 => facts.push("no node has the flavor's labels".to_owned()),
        (Some(noun), Some(name)) => facts.push(format!("{noun} {name} has room for {room}")),
        _ if *room > 0 => facts.push(format!("they have room for {room}")),
        _ => facts.extend((capacity >= needed).then(|| "they are full".to_owned())),
    }
    match lacking {
        Some(resource) => facts.push(format!("no node that they may use has enough {resource} for one")),
        None if capacity < needed && nodes.all > 0 => {
            facts.push(format!("even with no placed workload running, {capacity} would fit"));
        }
        None => {}
    }
    facts.extend(census_text(nodes));
    format!("{problem}; {}", facts.join("; "))
}

fn census_text(nodes: &NodeCensus) -> Option<String> {
    let unlabelled = nodes.first_unlabelled.as_ref().map(|(node, level)| format!(" ({node} has no {level})"));
    let parts = [
        (nodes.unlabelled, format!("without the topology's labels{}", unlabelled.unwrap_or_default())),
        (nodes.unusable, "not ready or cordoned".to_owned()),
        (nodes.tainted, "with a taint that is not tolerated".to_owned()),
        (nodes.unselected, "ruled out by the node selector or affinity".to_owned()),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    (!parts.is_empty()).then(|| format!("left out of {}: {}", counted(nodes.all, "node"), parts.join(", ")))
}

fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use kuota_engine::Slicing;

    use super::*;

    fn eight_in_a_rack() -> Shortage {
        let (level, nodes) = (Some("example.com/rack".into()), NodeCensus { all: 12, ..NodeCensus::default() });
        Shortage { level, needed: 8, room: 6, roomiest: Some("r3".into()), capacity: 16, nodes, ..Shortage::default() }
    }

    #[test]
    fn names_the_roomiest_domain() {
        assert_eq!(
            shortage_text(&eight_in_a_rack(), "gpu"),
            "no rack of gpu has room for 8 pods; rack r3 has room for 6"
        );
    }

    #[test]
    fn says_what_waiting_will_not_mend() {
        let first_unlabelled = Some(("n7".into(), "example.com/rack".into()));
        let nodes = NodeCensus { all: 4, unlabelled: 1, first_unlabelled, tainted: 2, ..NodeCensus::default() };
        let slices = vec![Slicing { level: HOSTNAME.into(), size: 2 }];
        let shortage =
            Shortage { level: None, roomiest: None, room: 2, capacity: 4, nodes, slices, ..eight_in_a_rack() };
        assert_eq!(
            shortage_text(&shortage, "gpu"),
            "the nodes of gpu have no room for 8 pods in slices of 2 to a node; they have room for 2; even with no \
             placed workload running, 4 would fit; left out of 4 nodes: 1 without the topology's labels (n7 has no \
             example.com/rack), 2 with a taint that is not tolerated"
        );
    }
}
