//! Adds up the room for one gang in every domain, and shares its pods out among the domains.
//!
//! The order in which domains are taken is Kueue's, since the same cluster must give the same placement.

use std::ops::Range;

use super::map::Layout;
use super::pattern::{Pattern, Strictness};
use super::tally::Counts;

#[derive(Clone, Copy, Default)]
struct Fit {
    pods: u64,
    /// Whole batches of its level.
    batches: u64,
}

impl Fit {
    fn less(self, other: Self) -> Self {
        Self { pods: self.pods - other.pods, batches: self.batches - other.batches }
    }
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

/// Which leaves may be used. `None` for all.
pub(super) type Open<'a> = Option<&'a dyn Fn(usize) -> bool>;

pub(super) struct Survey<'a> {
    layout: &'a Layout,
    pub pattern: &'a Pattern,
    has_leader: bool,
    counts: Counts<'a>,
    open: Open<'a>,
    /// By level, then by domain. Those of the leaves are read from the counts, being too many to copy each time.
    upper_rooms: Vec<Vec<Room>>,
}

impl<'a> Survey<'a> {
    /// Reads the layout's latest tally, for the leaves that are `open`.
    pub fn new(layout: &'a Layout, pattern: &'a Pattern, has_leader: bool, open: Open<'a>) -> Self {
        let upper_rooms = vec![Vec::new(); layout.lowest()];
        let mut survey = Self { layout, pattern, has_leader, counts: layout.counts(), open, upper_rooms };
        for level in (0..layout.lowest()).rev() {
            survey.upper_rooms[level] = survey.domains(level).map(|domain| survey.add_up(level, domain)).collect();
        }
        survey
    }

    fn domains(&self, level: usize) -> Range<usize> {
        0..self.layout.tiers[level].len()
    }

    fn room(&self, level: usize, domain: usize) -> Room {
        if let Some(rooms) = self.upper_rooms.get(level) {
            return rooms[domain];
        }
        if self.open.is_some_and(|is_open| !is_open(domain)) {
            return Room { led: (!self.has_leader).then(Fit::default), ..Room::default() };
        }
        let (count, batch) = (self.counts.of(domain), u64::from(self.pattern.batches[level]));
        let fit = |pods: u32| Fit { pods: pods.into(), batches: whole(pods.into(), batch) };
        Room { alone: fit(count.alone), led: count.led.map(fit) }
    }

    /// The room of these domains together, in their own batches.
    fn pool(&self, level: usize, domains: impl Iterator<Item = usize>) -> Room {
        let (mut alone, mut toll) = (Fit::default(), None::<Fit>);
        for room in domains.map(|domain| self.room(level, domain)) {
            alone = Fit { pods: alone.pods + room.alone.pods, batches: alone.batches + room.alone.batches };
            if let Some(own) = room.led.map(|led| room.alone.less(led)) {
                let least = toll.unwrap_or(own);
                toll = Some(Fit { pods: least.pods.min(own.pods), batches: least.batches.min(own.batches) });
            }
        }
        Room { alone, led: toll.map(|toll| alone.less(toll)) }
    }

    /// [`Self::pool`] for leaves that are all open, without a leader. Nearly every survey does this for every node.
    fn pool_leaves(&self, leaves: Range<usize>) -> Room {
        let counts = self.counts.alone[leaves].iter().map(|&pods| u64::from(pods));
        let (pods, batch) = (counts.clone().sum(), u64::from(self.pattern.batches[self.layout.lowest()]));
        let alone = Fit { pods, batches: if batch == 1 { pods } else { counts.map(|pods| pods / batch).sum() } };
        Room { alone, led: Some(alone) }
    }

    fn add_up(&self, level: usize, domain: usize) -> Room {
        let children = self.layout.children(level, domain);
        let are_plain_leaves = level + 1 == self.layout.lowest() && !self.has_leader && self.open.is_none();
        let pooled = if are_plain_leaves { self.pool_leaves(children) } else { self.pool(level + 1, children) };
        if level < self.pattern.slice_level {
            return pooled;
        }
        let [own, inner] = [level, level + 1].map(|level| u64::from(self.pattern.batches[level]));
        let fit = |Fit { batches, .. }| Fit { pods: batches * inner, batches: whole(batches * inner, own) };
        Room { alone: fit(pooled.alone), led: pooled.led.map(fit) }
    }

    /// The most workers that could be placed beside the leader, and in which domain if one must hold them all.
    pub fn most(&self) -> Option<(u64, Option<usize>)> {
        let (level, size) = (self.pattern.level, u64::from(self.pattern.slice_size()));
        if self.pattern.strictness == Strictness::Required {
            let led = |at| Some((self.room(level, at).led?.batches * size, Some(at)));
            return self.domains(level).rev().filter_map(led).max_by_key(|&(pods, _)| pods);
        }
        // Above the slices, batches add up unchanged, and the highest level has the fewest domains.
        Some((self.pool(0, self.domains(0)).led?.batches * size, None))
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
            let fits = self.domains(level).filter_map(|at| Some((self.room(level, at).led?, at)));
            let fits = fits.filter(|(fit, _)| fit.batches >= need).map(|(fit, at)| (fit.batches, fit.pods, at));
            if let Some((_, _, domain)) = fits.min() {
                return Some((level, vec![Lot { domain, workers, leader: self.has_leader }]));
            }
        }
        if *strictness == Strictness::Required {
            return None;
        }
        let (level, room) = (levels.start, |at| self.room(levels.start, at));
        let mut domains: Vec<usize> = self.domains(level).collect();
        let mut lots = Vec::new();
        if self.has_leader {
            let spare = self.pool(level, self.domains(level)).alone.batches.checked_sub(need)?;
            let able = domains.iter().filter(|&&at| room(at).toll().is_some_and(|toll| toll <= spare));
            let domain = *able.min_by_key(|&&at| self.turn(level, room(at).led.unwrap_or_default(), at))?;
            lots.push(self.lot(level, domains.remove(domain), room(domain).led?.batches, true));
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
        let (room, is_loose) = (|at| self.room(level, at), self.pattern.strictness == Strictness::Loose);
        let mut need = workers / u64::from(self.pattern.batches[level]);
        let mut lots = Vec::new();
        // A full domain may still be where the leader goes.
        domains.retain(|&at| self.has_leader || room(at).alone.batches > 0);
        domains.sort_by_cached_key(|&at| self.turn(level, room(at).alone, at));
        let tightest = |domains: &[usize], need: u64, batches: &dyn Fn(&Room) -> Option<u64>| {
            let sizes = domains.iter().filter_map(|&at| Some((batches(&room(at)).filter(|&it| it >= need)?, at)));
            sizes.take(if is_loose { 1 } else { usize::MAX }).min_by_key(|&(size, _)| size).map(|(_, at)| at)
        };
        let mut rest = &domains[..];
        if leader {
            let spare = self.pool(level, domains.iter().copied()).alone.batches.checked_sub(need)?;
            let first = domains.iter().position(|&at| room(at).toll().is_some_and(|toll| toll <= spare))?;
            domains[..=first].rotate_right(1);
            let beside = room(domains[0]).led?.batches;
            if beside >= need {
                let domain = tightest(&domains, need, &|room| Some(room.led?.batches))?;
                return Some(vec![self.lot(level, domain, need, true)]);
            }
            lots.push(self.lot(level, domains[0], beside, true));
            (rest, need) = (&domains[1..], need - beside);
        }
        while need > 0 {
            let batches = room(*rest.first()?).alone.batches;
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
