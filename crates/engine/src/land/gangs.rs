//! Places the pod sets of one workload, or says why there is no room for them.

use smallvec::SmallVec;

use super::Land;
use super::map::{Layout, Map};
use super::pattern::{Pattern, Strictness};
use super::sites::Horizon;
use super::survey::{Open, Survey};
use super::tally::{Access, Question};
use crate::{Domain, Mismatch, Name, NodeCensus, Obstacle, Occupancy, Placement, PodSetShape, Shared, Shortage};

/// A pod set, and its position in the workload.
pub(crate) type Member<'a> = (usize, &'a PodSetShape);

/// Pods that are placed together: one set, or a group of a leader and its workers.
#[derive(Clone, Copy)]
pub(crate) struct Gang<'a> {
    pub flavor: &'a Name,
    pub workers: Member<'a>,
    pub count: u32,
    pub leader: Option<Member<'a>>,
}

/// For each pod set that is placed, its position and where it goes.
pub(crate) type Placed = Vec<(usize, Occupancy)>;

impl<'a> Gang<'a> {
    /// Of the sets of one group, each with its count. Of two single pods, the second leads.
    pub fn of(flavor: &'a Name, members: &[(Member<'a>, u32)]) -> Option<Self> {
        let mut members: SmallVec<[_; 2]> = members.iter().filter(|(_, count)| *count > 0).collect();
        members.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let &&(workers, count) = members.first()?;
        Some(Self { flavor, workers, count, leader: members.get(1).map(|&&(leader, _)| leader) })
    }

    fn question(&self, horizon: Horizon) -> Question {
        Question::new(self.workers.1, self.leader.map(|(_, set)| set), horizon)
    }
}

impl Land {
    /// What rules out a flavor with a topology for a pod set, whatever its nodes.
    pub fn mismatch(&self, flavor: &Name, set: &PodSetShape) -> Option<Mismatch> {
        match self.maps.get(flavor) {
            Some(map) => Pattern::new(set.topology.as_ref(), &map.levels).err(),
            None => Some(Mismatch::MissingTopology(self.flavors.get(flavor)?.topology.clone()?)),
        }
    }

    /// Each gang goes where the earlier ones leave room. Fails with the position of the first that has none.
    pub fn place(&mut self, gangs: &[Gang], horizon: Horizon) -> Result<Placed, usize> {
        let Some((last, earlier)) = gangs.split_last() else { return Ok(Placed::new()) };
        let mark = self.mark();
        let placed = self.suppose_placed(earlier, horizon).and_then(|mut placed| {
            placed.extend(self.place_one(last, horizon, None).ok_or(earlier.len())?);
            Ok(placed)
        });
        self.undo(mark);
        placed
    }

    /// Whether [`place`](Self::place) would succeed.
    pub fn has_room(&mut self, gangs: &[Gang], horizon: Horizon) -> bool {
        let Some((last, earlier)) = gangs.split_last() else { return true };
        let mark = self.mark();
        let fits = self.suppose_placed(earlier, horizon).is_ok()
            && self.survey(last, horizon, None, |survey, _, _| survey.holds(last.count)) == Some(true);
        self.undo(mark);
        fits
    }

    fn suppose_placed(&mut self, gangs: &[Gang], horizon: Horizon) -> Result<Placed, usize> {
        let mut placed = Vec::new();
        for (position, gang) in gangs.iter().enumerate() {
            for (set, occupancy) in self.place_one(gang, horizon, None).ok_or(position)? {
                self.suppose(&occupancy, true, horizon);
                placed.push((set, occupancy));
            }
        }
        Ok(placed)
    }

    pub(super) fn place_one(&mut self, gang: &Gang, horizon: Horizon, open: Open) -> Option<Placed> {
        self.survey(gang, horizon, open, |survey, map, layout| {
            let lots = survey.share_out(gang.count)?;
            let workers = lots.iter().map(|lot| (lot.domain, lot.workers as u32));
            let mut placed = vec![(gang.workers.0, map.occupancy(layout, gang.workers.1, workers))];
            let seat = lots.iter().map(|lot| (lot.domain, lot.leader.into()));
            placed.extend(gang.leader.map(|(position, set)| (position, map.occupancy(layout, set, seat))));
            Some(placed)
        })?
    }

    /// `None` if the gang's request does not suit the flavor.
    fn survey<T>(
        &mut self,
        gang: &Gang,
        horizon: Horizon,
        open: Open,
        read: impl FnOnce(&Survey, &Map, &Layout) -> T,
    ) -> Option<T> {
        let map = self.maps.get_mut(gang.flavor)?;
        let pattern = Pattern::new(gang.workers.1.topology.as_ref(), &map.levels).ok()?;
        map.with_layout(&self.nodes, &self.sites, |map, layout| {
            layout.tally(&gang.question(horizon), &self.sites, &map.spec.tolerations);
            Some(read(&Survey::new(layout, &pattern, gang.leader.is_some(), open), map, layout))
        })
    }

    /// Why the last of these gangs has no room once the others are placed.
    pub fn obstacle(&mut self, gangs: &[Gang], horizon: Horizon) -> Obstacle {
        let Some((gang, earlier)) = gangs.split_last() else { return Obstacle::Room(Box::default()) };
        let mut shortage = Shortage::default();
        for measured in [horizon, Horizon::Vacated] {
            let mark = self.mark();
            _ = self.suppose_placed(earlier, measured);
            let found = self.shortage(gang, measured, None);
            self.undo(mark);
            shortage = if measured == horizon {
                found
            } else {
                Shortage { capacity: found.room, lacking: found.lacking, ..shortage }
            };
        }
        self.mismatch(gang.flavor, gang.workers.1).map_or(Obstacle::Room(Box::new(shortage)), Obstacle::Topology)
    }

    /// Its capacity is its room.
    pub(super) fn shortage(&mut self, gang: &Gang, horizon: Horizon, open: Open) -> Shortage {
        let set = gang.workers.1;
        let mut shortage = Shortage {
            slices: set.topology.iter().flat_map(|request| request.slices.clone()).collect(),
            leader: gang.leader.map(|(_, leader)| leader.name.clone()),
            needed: gang.count,
            ..Shortage::default()
        };
        let mut accessible = Vec::new();
        self.survey(gang, horizon, open, |survey, map, layout| {
            let (room, roomiest) = survey.most().unwrap_or_default();
            let Pattern { strictness, level, .. } = *survey.pattern;
            shortage.level = (strictness == Strictness::Required).then(|| map.levels[level].clone());
            shortage.roomiest = roomiest.filter(|_| room > 0).map(|at| layout.tiers[level][at].value.clone());
            shortage.room = u32::try_from(room).unwrap_or(u32::MAX);
            shortage.capacity = shortage.room;
            shortage.nodes = map.census(layout);
            let leaves = layout.leaves.iter().zip(layout.counts().access).filter(|_| room == 0);
            let leaves = leaves.filter(|(_, access)| matches!(access, Access::Open | Access::WorkersOnly));
            accessible.extend(leaves.map(|(leaf, _)| leaf.site));
        });
        let mut takes = gang.question(horizon).worker.takes.into_iter().filter(|_| !accessible.is_empty());
        let lacking =
            takes.find(|(name, each)| accessible.iter().all(|&at| self.sites.get(at).free(name, horizon) < *each));
        Shortage { lacking: lacking.map(|(resource, _)| resource), ..shortage }
    }
}

impl Map {
    /// Leaves come in order, each with its number of pods.
    pub fn occupancy(&self, layout: &Layout, set: &PodSetShape, lots: impl Iterator<Item = (usize, u32)>) -> Occupancy {
        let levels = if self.has_hosts() { layout.lowest() } else { 0 }..self.levels.len();
        let values = |leaf| levels.clone().map(move |at| layout.tiers[at][layout.above(leaf, at)].value.clone());
        let domains =
            lots.filter(|&(_, pods)| pods > 0).map(|(leaf, pods)| Domain { values: values(leaf).collect(), pods });
        let placement = Placement { domains: domains.collect(), levels: self.levels[levels].to_vec() };
        Occupancy { flavor: self.flavor.clone(), each: set.footprint().to_vec(), placement: Shared::new(placement) }
    }

    fn census(&self, layout: &Layout) -> NodeCensus {
        let with = |access| layout.counts().access.iter().filter(|own| **own == access).count() as u32;
        let members: usize = self.members.values().map(|siblings| siblings.len()).sum();
        NodeCensus {
            all: (members + self.unlabelled.len()) as u32,
            unlabelled: self.unlabelled.len() as u32,
            first_unlabelled: self.unlabelled.first_key_value().map(|(node, level)| (node.clone(), level.clone())),
            unusable: layout.unusable,
            tainted: with(Access::Tainted),
            unselected: with(Access::Unselected),
        }
    }
}
