//! Moves the pods of a failed host, and leaves all others where they are.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Land;
use super::gangs::Gang;
use super::map::Layout;
use super::sites::{Horizon, berths};
use crate::{Name, Obstacle, Occupancy, PodSetShape, Slicing, Span};

/// Why the pods of a failed host have nowhere to go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Irreparable {
    /// Another host of the same pod set is unusable too.
    AlsoLost(Name),
    NoRoom {
        pod_set: Name,
        flavor: Name,
        /// The level and the value of the domain that the pods must not leave.
        within: Option<(Name, Name)>,
        obstacle: Box<Obstacle>,
    },
}

/// Pods by leaf.
type Spread = BTreeMap<usize, u32>;

impl Land {
    /// Returns the occupancy of each set, in order.
    pub fn repair(&mut self, sets: &[(PodSetShape, Occupancy)], host: &Name) -> Result<Vec<Occupancy>, Irreparable> {
        let mut occupancies: Vec<_> = sets.iter().map(|(_, occupancy)| occupancy.clone()).collect();
        let mark = self.mark();
        let outcome = sets.iter().enumerate().try_for_each(|(at, (set, _))| {
            let is_partner = |&other: &usize| other != at && set.group.is_some() && sets[other].0.group == set.group;
            let partner = (0..sets.len()).find(is_partner).map(|other| &occupancies[other]);
            if let Some(repaired) = self.repair_set(set, &occupancies[at], partner, host)? {
                occupancies[at] = repaired;
            }
            Ok(())
        });
        self.undo(mark);
        outcome.map(|()| occupancies)
    }

    /// `None` if the set has no pod on the host. What it newly takes stays supposed.
    fn repair_set(
        &mut self,
        set: &PodSetShape,
        occupancy: &Occupancy,
        partner: Option<&Occupancy>,
        host: &Name,
    ) -> Result<Option<Occupancy>, Irreparable> {
        let on_host = occupancy.placement.domains.iter().filter(|domain| domain.values.last() == Some(host));
        let count = on_host.fold(0_u32, |count, domain| count.saturating_add(domain.pods));
        if count == 0 {
            return Ok(None);
        }
        let flavor = &occupancy.flavor;
        let (mut spread, failed) = self.spread(occupancy, host).map_err(Irreparable::AlsoLost)?;
        let beside = partner.filter(|partner| partner.flavor == *flavor).and_then(|it| self.spread(it, host).ok());
        let anchor = spread.keys().chain(beside.iter().flat_map(|(spread, _)| spread.keys())).next().copied();
        let mut moved = set.clone();
        let bounds = self.read(flavor, |map, layout| {
            let (level, domain) = confine(&mut moved, count, (&spread, anchor), &map.levels, layout)?;
            let name = (map.levels[level].clone(), layout.tiers[level][domain].value.clone());
            Some((layout.leaves_under(level, domain), name))
        });
        let (leaves, within): (Option<Range<usize>>, _) = bounds.flatten().unzip();
        let open = |leaf| Some(leaf) != failed && leaves.as_ref().is_none_or(|leaves| leaves.contains(&leaf));
        let gang = Gang { flavor, workers: (0, &moved), count, leader: None };
        let Some((_, added)) = self.place_one(&gang, Horizon::Now, Some(&open)).and_then(|mut placed| placed.pop())
        else {
            let room = Obstacle::Room(Box::new(self.shortage(&gang, Horizon::Now, Some(&open))));
            let obstacle = Box::new(self.mismatch(flavor, &moved).map_or(room, Obstacle::Topology));
            return Err(Irreparable::NoRoom { pod_set: set.name.clone(), flavor: flavor.clone(), within, obstacle });
        };
        self.suppose(&added, true, Horizon::Now);
        for (leaf, pods) in self.spread(&added, host).map_err(Irreparable::AlsoLost)?.0 {
            let total = spread.entry(leaf).or_default();
            *total = total.saturating_add(pods);
        }
        Ok(self.read(flavor, |map, layout| map.occupancy(layout, set, spread.into_iter())))
    }

    /// The pods that are not on the host, and the host's own leaf if it has one. Fails with a domain that has none.
    fn spread(&mut self, occupancy: &Occupancy, host: &Name) -> Result<(Spread, Option<usize>), Name> {
        let sites: Vec<_> = berths(occupancy).map(|(address, _)| self.sites.find(&address)).collect();
        let leaves = self.read(&occupancy.flavor, |_, layout| sites.iter().map(|&it| layout.leaf_of(it?)).collect());
        let leaves: Vec<Option<usize>> = leaves.unwrap_or_else(|| vec![None; sites.len()]);
        let (mut spread, mut failed) = (Spread::new(), None);
        for (domain, leaf) in occupancy.placement.domains.iter().zip(leaves) {
            let name = domain.values.last().cloned().unwrap_or_default();
            if name == *host {
                failed = leaf;
            } else {
                let total = spread.entry(leaf.ok_or(name)?).or_default();
                *total = total.saturating_add(domain.pods);
            }
        }
        Ok((spread, failed))
    }
}

/// The level and the domain in which `count` pods must join the others, if any. Where they complete a slice, `set` is
/// left with only the slicing that they can still keep among themselves.
fn confine(
    set: &mut PodSetShape,
    count: u32,
    (others, anchor): (&Spread, Option<usize>),
    levels: &[Name],
    layout: &Layout,
) -> Option<(usize, usize)> {
    let request = set.topology.as_mut()?;
    let find = |name: &Name| levels.iter().position(|level| level == name);
    let divides = |slicing: &&Slicing| count.is_multiple_of(slicing.size);
    let incomplete = request.slices.iter().rev().find(|it| !divides(it)).and_then(|slicing| {
        let (level, mut pods) = (find(&slicing.level)?, BTreeMap::<usize, u64>::new());
        others
            .iter()
            .for_each(|(&leaf, &count)| *pods.entry(layout.above(leaf, level)).or_default() += u64::from(count));
        let completes = |pods: u64| (pods + u64::from(count)).is_multiple_of(slicing.size.into());
        pods.into_iter().find(|&(_, pods)| completes(pods)).map(|(domain, _)| (level, domain))
    });
    if incomplete.is_some() {
        request.slices = request.slices.iter().rev().find(divides).cloned().into_iter().collect();
        if request.span == Span::Unstated {
            request.span = Span::Unconstrained;
        }
        return incomplete;
    }
    let Span::Required(level) = &request.span else { return None };
    let level = find(level)?;
    Some((level, layout.above(anchor?, level)))
}
