//! Adds up the room for one gang in every domain, and shares its pods out among the domains.
//!
//! The order in which domains are taken is Kueue's, since the same cluster must give the same placement.

use std::ops::Range;

use super::map::Layout;
use super::pattern::{Pattern, Strictness};
use super::tally::Count;

#[derive(Clone, Copy, Default)]
struct Fit {
    pods: u64,
    /// Whole batches of its level.
    batches: u64,
}

#[derive(Clone, Copy, Default)]
struct Room {
    alone: Fit,
    /// Beside the leader, where that costs least. `None` if the leader has no room.
    led: Option<Fit>,
}

impl Room {
    /// The batches that the leader would displace.
    fn toll(&self) -> Option<u64> {
        Some(self.alone.batches - self.led?.batches)
    }
}

/// What one domain gets.
#[derive(Clone, Copy)]
pub(super) struct Lot {
    pub domain: usize,
    pub workers: u64,
    pub leader: bool,
}

pub(super) struct Survey<'a> {
    layout: &'a Layout,
    pub pattern: &'a Pattern,
    has_leader: bool,
    /// By level, then by domain.
    rooms: Vec<Vec<Room>>,
}

impl<'a> Survey<'a> {
    /// Reads the layout's latest tally, for the leaves that are `open`.
    pub fn new(layout: &'a Layout, pattern: &'a Pattern, has_leader: bool, open: impl Fn(usize) -> bool) -> Self {
        let batch = u64::from(pattern.batches[layout.lowest()]);
        let fit = |pods: u32| Fit { pods: pods.into(), batches: whole(pods.into(), batch) };
        let room = |(leaf, count): (usize, Count)| match open(leaf) {
            true => Room { alone: fit(count.alone), led: count.led.map(fit) },
            false => Room { led: (!has_leader).then(Fit::default), ..Room::default() },
        };
        let mut rooms = vec![Vec::new(); layout.tiers.len()];
        rooms[layout.lowest()] = layout.counts().enumerate().map(room).collect();
        for level in (0..layout.lowest()).rev() {
            let add_up = |domain| Self::add_up(pattern, level, &rooms[level + 1][layout.children(level, domain)]);
            rooms[level] = (0..layout.tiers[level].len()).map(add_up).collect();
        }
        Self { layout, pattern, has_leader, rooms }
    }

    fn add_up(pattern: &Pattern, level: usize, children: &[Room]) -> Room {
        let sum = |part: fn(&Room) -> u64| children.iter().map(part).sum::<u64>();
        let (batches, toll) = (sum(|room| room.alone.batches), children.iter().filter_map(Room::toll).min());
        if level >= pattern.slice_level {
            let [own, inner] = [level, level + 1].map(|level| u64::from(pattern.batches[level]));
            let fit = |batches: u64| Fit { pods: batches * inner, batches: whole(batches * inner, own) };
            return Room { alone: fit(batches), led: toll.map(|toll| fit(batches - toll)) };
        }
        let pods = sum(|room| room.alone.pods);
        let displaced = children.iter().filter_map(|room| Some(room.alone.pods - room.led?.pods)).min();
        let led = toll.zip(displaced).map(|(toll, displaced)| Fit { pods: pods - displaced, batches: batches - toll });
        Room { alone: Fit { pods, batches }, led }
    }

    /// The most workers that could be placed beside the leader, and in which domain if one must hold them all.
    pub fn most(&self) -> Option<(u64, Option<usize>)> {
        let (rooms, size) = (&self.rooms[self.pattern.level], u64::from(self.pattern.slice_size()));
        if self.pattern.strictness == Strictness::Required {
            let led =
                rooms.iter().enumerate().rev().filter_map(|(at, room)| Some((room.led?.batches * size, Some(at))));
            return led.max_by_key(|&(pods, _)| pods);
        }
        let all: u64 = rooms.iter().map(|room| room.alone.batches).sum();
        Some(((all - rooms.iter().filter_map(Room::toll).min()?) * size, None))
    }

    pub fn holds(&self, workers: u32) -> bool {
        self.most().is_some_and(|(most, _)| most >= workers.into())
    }

    /// The leaves that get pods, in order.
    pub fn share_out(&self, workers: u32) -> Option<Vec<Lot>> {
        // A last slice that is short of pods needs the room of a whole one.
        let whole_slices = u64::from(workers).next_multiple_of(self.pattern.slice_size().into());
        let (top, mut lots) = self.choose_top(whole_slices)?;
        for level in top..self.layout.lowest() {
            let children = |lot: &Lot| self.layout.children(level, lot.domain);
            lots = if level < self.pattern.slice_level {
                // Slices may still move between the chosen domains, so their children are pooled.
                self.fill(level + 1, lots.iter().flat_map(children).collect(), whole_slices, self.has_leader)?
            } else {
                let divide = |lot: &Lot| self.fill(level + 1, children(lot).collect(), lot.workers, lot.leader);
                lots.iter().map(divide).collect::<Option<Vec<_>>>()?.concat()
            };
        }
        lots.sort_unstable_by_key(|lot| lot.domain);
        let mut left = u64::from(workers);
        for lot in &mut lots {
            lot.workers = lot.workers.min(left);
            left -= lot.workers;
        }
        lots.retain(|lot| lot.workers > 0 || lot.leader);
        Some(lots)
    }

    /// The tightest single domain on the narrowest level allowed, or else several.
    fn choose_top(&self, workers: u64) -> Option<(usize, Vec<Lot>)> {
        let (Pattern { strictness, level, .. }, need) = (self.pattern, workers / u64::from(self.pattern.slice_size()));
        let levels: Range<usize> = if *strictness == Strictness::Preferred { 0..level + 1 } else { *level..level + 1 };
        for level in levels.clone().rev() {
            let fits = self.rooms[level].iter().enumerate().filter_map(|(at, room)| Some((room.led?, at)));
            let fits = fits.filter(|(fit, _)| fit.batches >= need).map(|(fit, at)| (fit.batches, fit.pods, at));
            if let Some((_, _, domain)) = fits.min() {
                return Some((level, vec![Lot { domain, workers, leader: self.has_leader }]));
            }
        }
        if *strictness == Strictness::Required {
            return None;
        }
        let (level, rooms) = (levels.start, &self.rooms[levels.start]);
        let mut domains: Vec<usize> = (0..rooms.len()).collect();
        let mut lots = Vec::new();
        if self.has_leader {
            let spare = rooms.iter().map(|room| room.alone.batches).sum::<u64>().checked_sub(need)?;
            let able = domains.iter().filter(|&&at| rooms[at].toll().is_some_and(|toll| toll <= spare));
            let domain = *able.min_by_key(|&&at| self.turn(level, rooms[at].led.unwrap_or_default(), at))?;
            lots.push(self.lot(level, domains.remove(domain), rooms[domain].led?.batches, true));
        }
        let placed = lots.first().map_or(0, |lot| lot.workers);
        lots.extend(self.fill(level, domains, workers - placed, false)?);
        Some((level, lots))
    }

    /// Domains with lesser turns are taken first: the largest, unless the pattern is loose or the level lies within
    /// slices.
    fn turn(&self, level: usize, fit: Fit, domain: usize) -> (u64, u64, usize) {
        let batches = match self.pattern.strictness {
            _ if level > self.pattern.slice_level => 0,
            Strictness::Loose => fit.batches,
            _ => u64::MAX - fit.batches,
        };
        (batches, fit.pods, domain)
    }

    fn lot(&self, level: usize, domain: usize, batches: u64, leader: bool) -> Lot {
        Lot { domain, workers: batches * u64::from(self.pattern.batches[level]), leader }
    }

    /// Takes domains in turn, each in full. The last is the tightest that holds the rest, unless the pattern is loose.
    fn fill(&self, level: usize, mut domains: Vec<usize>, workers: u64, leader: bool) -> Option<Vec<Lot>> {
        let (rooms, is_loose) = (&self.rooms[level], self.pattern.strictness == Strictness::Loose);
        let mut need = workers / u64::from(self.pattern.batches[level]);
        let mut lots = Vec::new();
        domains.sort_by_cached_key(|&at| self.turn(level, rooms[at].alone, at));
        let tightest = |domains: &[usize], need: u64, batches: &dyn Fn(&Room) -> Option<u64>| {
            let sizes = domains.iter().filter_map(|&at| Some((batches(&rooms[at]).filter(|&it| it >= need)?, at)));
            sizes.take(if is_loose { 1 } else { usize::MAX }).min_by_key(|&(size, _)| size).map(|(_, at)| at)
        };
        let mut rest = &domains[..];
        if leader {
            let spare = domains.iter().map(|&at| rooms[at].alone.batches).sum::<u64>().checked_sub(need)?;
            let first = domains.iter().position(|&at| rooms[at].toll().is_some_and(|toll| toll <= spare))?;
            domains[..=first].rotate_right(1);
            let beside = rooms[domains[0]].led?.batches;
            if beside >= need {
                let domain = tightest(&domains, need, &|room| Some(room.led?.batches))?;
                return Some(vec![self.lot(level, domain, need, true)]);
            }
            lots.push(self.lot(level, domains[0], beside, true));
            (rest, need) = (&domains[1..], need - beside);
        }
        while need > 0 {
            let batches = rooms[*rest.first()?].alone.batches;
            let domain = if batches < need { rest[0] } else { tightest(rest, need, &|it| Some(it.alone.batches))? };
            lots.push(self.lot(level, domain, batches.min(need), false));
            (rest, need) = (&rest[1..], need - batches.min(need));
        }
        Some(lots)
    }
}

/// Most batches are single pods, and a division for each node would show.
fn whole(pods: u64, batch: u64) -> u64 {
    if batch == 1 { pods } else { pods / batch }
}
