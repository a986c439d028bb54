//! Where the pods of a set have been put, in words.

use std::collections::BTreeSet;

use kuota_engine::{Name, Placement};

use super::placed::is_by_host;
use crate::Lifecycle;
use crate::record::PodSetAdmission;
use crate::room_wording::domain_noun;

const MOST_NAMED: usize = 4;

impl Lifecycle {
    /// Such as "rack r1: node n1 (2), node n2 (2)". `None` unless the set has a placement.
    pub(crate) fn whereabouts(&self, set: &PodSetAdmission) -> Option<String> {
        let placement = set.placement.as_deref()?;
        let noun = domain_noun(placement.levels.last()?);
        let named = placement.domains.iter().take(MOST_NAMED);
        let mut parts: Vec<_> =
            named.filter_map(|it| Some(format!("{noun} {} ({})", it.values.last()?, it.pods))).collect();
        parts.extend(
            placement.domains.get(MOST_NAMED..).filter(|it| !it.is_empty()).map(|it| format!("{} more", it.len())),
        );
        let within =
            self.common_domain(set, placement).map(|(level, value)| format!("{} {value}: ", domain_noun(level)));
        Some(within.unwrap_or_default() + &parts.join(", "))
    }

    /// The narrowest above the lowest level that holds every pod, as far as the nodes are known.
    fn common_domain<'a>(&'a self, set: &PodSetAdmission, placement: &'a Placement) -> Option<(&'a Name, &'a Name)> {
        let flavor = self.store.flavors.named(self.topology_flavor(set)?)?;
        let (_, upper) = self.store.topologies.named(flavor.spec.topology.as_ref()?)?.body.split_last()?;
        let sole = |(at, level): (usize, &'a Name)| {
            let values = placement.domains.iter().map(|domain| match is_by_host(placement) {
                true => self.nodes_called(domain.values.last()?).find_map(|(_, node)| node.spec.label(level)),
                false => domain.values.get(at),
            });
            let values: BTreeSet<&Name> = values.collect::<Option<_>>()?;
            Some((level, values.first().copied().filter(|_| values.len() == 1)?))
        };
        upper.iter().enumerate().map_while(sole).last()
    }
}
