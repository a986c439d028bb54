//! The workloads that wait in one queue.
//!
//! Workloads of equal shape and priority form a class, which is judged and parked as one. Classes of equal form make
//! a lane. Waking a lane only rewinds its cursor, so it costs the same however many workloads are parked.

mod basis;
mod index;
mod lane;
mod outlook;
mod skyline;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::ops::Bound;

use hashbrown::HashTable;
use slab::Slab;
use smallvec::SmallVec;

use crate::form::Form;
use crate::hashing::digest;
use crate::namespaces::Namespaces;
use crate::{Amount, Shape, Shared, Standing, TimeLimit, Timestamp, Uid};

pub(crate) use basis::Basis;
pub(crate) use lane::{Bar, Lane, Origin, Want};
pub(crate) use outlook::Outlook;

pub(crate) type ClassId = usize;

/// After a wake, this many classes of a line each take a round to be refused, as they would in Kueue, which decides
/// who meets whom in a round. Beyond them, the line goes straight to the next class that might be admitted.
pub(crate) const PATIENCE: usize = 16;

/// A place in line: the lower, the sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank {
    pub priority: Reverse<i32>,
    pub queued_at: Timestamp,
    pub uid: Uid,
}

impl Rank {
    const FIRST: Self =
        Self { priority: Reverse(i32::MAX), queued_at: Timestamp::from_millis(i64::MIN), uid: Uid::new(0) };

    pub fn new(uid: Uid, standing: &Standing) -> Self {
        Self { priority: Reverse(standing.priority), queued_at: standing.queued_at, uid }
    }
}

/// The flavor at which each choice of a workload resumes.
pub(crate) type Starts = SmallVec<[usize; 2]>;

/// A workload, and the class that it is in.
pub(crate) type Seat = (Rank, ClassId);

/// Counts the wakes of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pass(NonZeroU64);

impl Default for Pass {
    fn default() -> Self {
        Self(NonZeroU64::MIN)
    }
}

#[derive(Clone)]
pub(crate) struct Class {
    pub shape: Shared<Shape>,
    /// Kept only in a line that [sorts by it](Line::by_time_limit).
    pub time_limit: TimeLimit,
    /// The kind of refusal that its workloads were last told.
    pub told: Option<NonZeroU64>,
    /// It was overlooked, and is getting its second look.
    pub with_care: bool,
    lane: usize,
    first: Rank,
    /// The pass in which it was parked.
    parked_in: Option<Pass>,
}

/// The head that stays at the front, and keeps the rest of the line from being judged.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    pub seat: Seat,
    pub awaited_victims: Option<u32>,
    /// Since anything last changed, its search for flavors has always had some left to try.
    pub circling: bool,
}

/// Whether overlooked classes get a second look yet. It starts over when the line has drained.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Grace {
    #[default]
    NotNeeded,
    Until(Timestamp),
    Over,
}

/// Whose reason for waiting has to be told or looked at again.
#[derive(Clone, Default)]
pub(crate) struct Reasons {
    pub untold: BTreeMap<Rank, ClassId>,
    pub in_doubt: BTreeSet<ClassId>,
    /// The tree has been laid out anew since the last review.
    pub replanted: bool,
    /// What the reasons rested on before that. With `None`, all of them are in doubt.
    pub basis: Option<Basis>,
    /// Classes last told that they fit, and wait for something else.
    pub fitting: BTreeSet<ClassId>,
    /// The stalled head at the last review.
    pub stalled: Option<Seat>,
    /// The workload with a reservation at the last review, and at the one before.
    pub reserved: Option<Seat>,
    pub once_reserved: Option<Seat>,
    pub paused: bool,
    /// Counts the times that the queue became active, after each of which everyone is told anew.
    pub activation: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Line {
    /// Workloads in no class yet, and whether each has just given back its quota.
    unsorted: BTreeMap<Rank, bool>,
    /// The workloads of each class other than its first.
    followers: BTreeSet<(ClassId, Rank)>,
    classes: Slab<Class>,
    /// Found by shape, priority and origin.
    class_ids: HashTable<ClassId>,
    lanes: Slab<Lane>,
    pass: Pass,
    parked_in_pass: usize,
    /// The last workload to preempt. It goes first until it leaves, so that those it passed do not take its room.
    pub preemptor: Option<Uid>,
    pub resume: Option<(Uid, Starts)>,
    pub stall: Option<Stall>,
    /// A preemptor that is served before the heads of other queues.
    pub insistent: Option<Uid>,
    /// A recheck passed the line by while it was stalled.
    pub missed_recheck: bool,
    /// Classes that the search for flavors has failed since the last wake: it missed a fit, or never came to an end.
    pub overlooked: BTreeSet<ClassId>,
    pub grace: Grace,
    /// Workloads with different time limits are in different classes, since the tree makes reservations.
    pub by_time_limit: bool,
    pub reasons: Reasons,
}

impl Line {
    pub fn is_empty(&self) -> bool {
        self.unsorted.is_empty() && self.classes.is_empty()
    }

    pub fn class(&self, class: ClassId) -> &Class {
        &self.classes[class]
    }

    pub fn class_mut(&mut self, class: ClassId) -> &mut Class {
        &mut self.classes[class]
    }

    pub fn lane_of(&self, class: ClassId) -> &Lane {
        &self.lanes[self.classes[class].lane]
    }

    pub fn add(&mut self, rank: Rank, returning: bool) {
        self.unsorted.insert(rank, returning);
    }

    pub fn next_unsorted(&mut self) -> Option<(Rank, bool)> {
        self.unsorted.pop_first()
    }

    /// Forgets all classes, after a change to what they were derived from.
    pub fn unsort(&mut self) {
        let mut unsorted = std::mem::take(&mut self.unsorted);
        let firsts = self.classes.iter().map(|(_, class)| class.first);
        unsorted.extend(firsts.chain(self.followers.iter().map(|&(_, rank)| rank)).map(|rank| (rank, false)));
        let reasons = Reasons { activation: self.reasons.activation, ..Reasons::default() };
        *self = Self { unsorted, preemptor: self.preemptor, grace: self.grace, reasons, ..Self::default() };
    }

    pub fn sort(
        &mut self,
        (rank, returning): (Rank, bool),
        (shape, time_limit): (&Shared<Shape>, TimeLimit),
        origin: Origin,
        form: impl FnOnce() -> Form,
    ) -> ClassId {
        let time_limit = if self.by_time_limit { time_limit } else { TimeLimit::NONE };
        let hash = class_hash((shape, time_limit), rank, &origin);
        let is_same = |&id: &ClassId| {
            let class = &self.classes[id];
            (&class.shape, class.time_limit) == (shape, time_limit)
                && class.first.priority == rank.priority
                && self.lanes[class.lane].origin == origin
        };
        let id = match self.class_ids.find(hash, is_same) {
            Some(&id) if rank < self.classes[id].first => {
                self.followers.insert((id, self.classes[id].first));
                // An older workload may preempt more. One that is returning has freed quota, so a wake is due anyway.
                self.move_class(id, rank, !returning || self.is_awake(id));
                id
            }
            Some(&id) => {
                self.followers.insert((id, rank));
                id
            }
            None => {
                let id = self.add_class(rank, (shape, time_limit), &origin, form());
                self.class_ids.insert_unique(hash, id, |&id| {
                    let class = &self.classes[id];
                    class_hash((&class.shape, class.time_limit), class.first, &self.lanes[class.lane].origin)
                });
                id
            }
        };
        self.reasons.untold.insert(rank, id);
        id
    }

    fn add_class(
        &mut self,
        first: Rank,
        (shape, time_limit): (&Shared<Shape>, TimeLimit),
        origin: &Origin,
        form: Form,
    ) -> ClassId {
        let existing = self.lanes.iter().find(|(_, lane)| lane.origin == *origin && lane.form == form);
        let lane = existing.map(|(id, _)| id).unwrap_or_else(|| self.lanes.insert(Lane::new(origin.clone(), form)));
        let class =
            Class { shape: shape.clone(), time_limit, told: None, with_care: false, lane, first, parked_in: None };
        let id = self.classes.insert(class);
        let needs = self.lanes[lane].needs(shape);
        self.lanes[lane].index.insert(first, id, &needs);
        if !self.is_awake(id) {
            self.rouse(id);
        }
        id
    }

    fn move_class(&mut self, id: ClassId, first: Rank, awake: bool) {
        let class = &mut self.classes[id];
        let lane = &mut self.lanes[class.lane];
        lane.ready.remove(&class.first);
        lane.index.shift(class.first, Some(first));
        class.first = first;
        class.parked_in = (!awake).then_some(self.pass);
        if awake && !self.is_awake(id) {
            self.rouse(id);
        }
    }

    /// `class` is the last one that the workload was sorted into, if any.
    pub fn remove(&mut self, rank: Rank, class: Option<ClassId>) {
        let (None, Some(id)) = (self.unsorted.remove(&rank), class) else { return };
        self.reasons.untold.remove(&rank);
        for seat in [&mut self.reasons.stalled, &mut self.reasons.reserved] {
            seat.take_if(|(own, _)| *own == rank);
        }
        self.stall.take_if(|stall| stall.seat.0 == rank);
        self.resume.take_if(|(uid, _)| *uid == rank.uid);
        if rank != self.classes[id].first {
            self.followers.remove(&(id, rank));
            return;
        }
        let next = self.followers_of(id).next();
        match next {
            Some(first) => {
                self.followers.remove(&(id, first));
                self.move_class(id, first, self.is_awake(id));
            }
            None => self.remove_class(id),
        }
    }

    fn remove_class(&mut self, id: ClassId) {
        let class = self.classes.remove(id);
        let lane = &mut self.lanes[class.lane];
        lane.ready.remove(&class.first);
        lane.index.shift(class.first, None);
        if let Ok(entry) = self
            .class_ids
            .find_entry(class_hash((&class.shape, class.time_limit), class.first, &lane.origin), |&it| it == id)
        {
            entry.remove();
        }
        if lane.index.is_empty() {
            self.lanes.remove(class.lane);
        }
        for set in [&mut self.overlooked, &mut self.reasons.in_doubt, &mut self.reasons.fitting] {
            set.remove(&id);
        }
        if self.is_empty() {
            self.grace = Grace::NotNeeded;
            // Gives back the memory of a backlog that has drained.
            if self.classes.capacity() > 4 {
                (self.classes, self.class_ids) = Default::default();
            } else {
                self.classes.clear();
            }
        }
    }

    fn followers_of(&self, id: ClassId) -> impl Iterator<Item = Rank> {
        self.followers.range((id, Rank::FIRST)..(id + 1, Rank::FIRST)).map(|&(_, rank)| rank)
    }

    pub fn first_of(&self, id: ClassId) -> Seat {
        (self.classes[id].first, id)
    }

    /// The first workload of each class that is judged and within its budget, in no order.
    pub fn contenders(&self) -> impl Iterator<Item = Seat> {
        let contends = |origin: &Origin| origin.selected && !origin.over_budget;
        let classes = self.classes.iter().filter(move |(_, class)| contends(&self.lanes[class.lane].origin));
        classes.map(|(id, class)| (class.first, id))
    }

    pub fn doubt_all(&mut self) {
        self.reasons.in_doubt.extend(self.classes.iter().map(|(id, _)| id));
    }

    pub fn retell(&mut self, id: ClassId) {
        let seats: Vec<Seat> = self.followers_of(id).chain([self.classes[id].first]).map(|rank| (rank, id)).collect();
        self.reasons.untold.extend(seats);
    }

    fn is_awake(&self, id: ClassId) -> bool {
        let class = &self.classes[id];
        let lane = &self.lanes[class.lane];
        let ahead = lane.cursor.is_some_and(|cursor| cursor <= class.first) && class.parked_in != Some(self.pass);
        ahead || lane.ready.contains_key(&class.first)
    }

    /// Has the class judged, wherever the cursor is.
    pub fn rouse(&mut self, id: ClassId) {
        let class = &self.classes[id];
        let lane = &mut self.lanes[class.lane];
        if lane.origin.selected {
            lane.ready.insert(class.first, id);
        }
    }

    pub fn rouse_overlooked(&mut self) {
        self.resume = None;
        for id in self.overlooked.clone() {
            self.classes[id].with_care = true;
            self.reasons.in_doubt.insert(id);
            self.rouse(id);
        }
    }

    /// Sets a class aside until the next wake, and notes the amounts for which it found no room.
    pub fn park(&mut self, (rank, id): Seat, refused: &[(Want, Amount)]) {
        let class = &mut self.classes[id];
        let lane = &mut self.lanes[class.lane];
        lane.ready.remove(&class.first);
        class.parked_in = Some(self.pass);
        self.parked_in_pass += 1;
        self.stall = None;
        if !std::mem::take(&mut class.with_care) && lane.cursor.is_some_and(|cursor| rank <= cursor) {
            for &(want, amount) in refused {
                match lane.refused.iter_mut().find(|(other, _)| *other == want) {
                    Some((_, least)) => *least = amount.min(*least),
                    None => lane.refused.push((want, amount)),
                }
            }
        }
        if self.reasons.fitting.contains(&id) {
            self.reasons.in_doubt.insert(id);
        }
    }

    pub fn wake(&mut self) {
        self.pass = Pass(self.pass.0.saturating_add(1));
        self.parked_in_pass = 0;
        if !self.stall.is_some_and(|stall| stall.circling) {
            self.resume = None;
        }
        self.missed_recheck = false;
        for id in std::mem::take(&mut self.overlooked) {
            self.reasons.in_doubt.insert(id);
            self.classes[id].with_care = false;
        }
        for (_, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.origin.selected) {
            lane.cursor = Some(Rank::FIRST);
            lane.refused.clear();
        }
    }

    /// Parks every class that the cursors have not reached.
    pub fn park_the_rest(&mut self) {
        self.lanes.iter_mut().for_each(|(_, lane)| lane.cursor = None);
        self.reasons.in_doubt.extend(&self.reasons.fitting);
    }

    /// Of the [front](Self::front), or of an earlier workload that is in no class yet.
    pub fn first_rank(&self, namespaces: &Namespaces) -> Option<Rank> {
        self.front(namespaces).map(|(rank, _)| rank).into_iter().chain(self.unsorted.keys().next().copied()).min()
    }

    /// The first workload in line, parked or not, whose namespace may use the queue.
    pub fn front(&self, namespaces: &Namespaces) -> Option<Seat> {
        let lanes = self.lanes.iter().map(|(_, lane)| lane).filter(|lane| lane.origin.selected);
        let firsts = lanes.filter_map(|lane| Some((lane.usage(namespaces), lane.index.first(Bound::Unbounded)?)));
        firsts.min().map(|(_, seat)| seat)
    }
}

fn class_hash(demand: (&Shared<Shape>, TimeLimit), rank: Rank, origin: &Origin) -> u64 {
    digest((demand, rank.priority, origin))
}
