//! One queue: its spec, what it is charged, who holds its quota and who waits for it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::forest::Place;
use crate::line::Line;
use crate::meters::Meters;
use crate::{
    Amount, Charge, Labels, Name, Occupancy, QueueSpec, QueueingStrategy, ResourceGroup, Run, Shared, Standing,
    TimeLimit, Timestamp, Uid,
};

pub(crate) type QueueId = usize;
/// A flavor and resource, numbered within one queue. The number outlives changes to the spec and to the tree.
pub(crate) type Slot = usize;
/// Sorted by slot, each at most once.
pub(crate) type Uses = Box<[(Slot, Amount)]>;

/// A holder's place in the order in which victims are chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tenure {
    /// False once it is evicted: a workload that is leaving anyway is the cheapest victim.
    pub staying: bool,
    pub priority: i32,
    pub reserved_at: Reverse<Timestamp>,
    pub uid: Uid,
}

impl Tenure {
    /// Orders before every workload that is staying, and after every other.
    pub const FIRST_STAYING: Self = Self {
        staying: true,
        priority: i32::MIN,
        reserved_at: Reverse(Timestamp::from_millis(i64::MAX)),
        uid: Uid::new(0),
    };
}

#[derive(Clone)]
pub(crate) struct Holder {
    pub standing: Standing,
    pub uses: Uses,
    pub run: Run,
    placed: Option<Shared<Vec<Occupancy>>>,
}

impl Holder {
    pub fn new(standing: Standing, uses: Uses, occupancies: Vec<Occupancy>, run: Run) -> Self {
        // Only the limit of its run counts now.
        let standing = Standing { time_limit: TimeLimit::NONE, ..standing };
        Self { standing, uses, run, placed: (!occupancies.is_empty()).then(|| Shared::new(occupancies)) }
    }

    /// By which it yields.
    pub fn priority(&self) -> i32 {
        if self.run.over_budget { i32::MIN } else { self.standing.priority }
    }

    pub fn holds_like(&self, other: &Self) -> bool {
        (&self.standing, &self.uses, &self.placed, self.priority())
            == (&other.standing, &other.uses, &other.placed, other.priority())
    }

    pub fn occupancies(&self) -> &[Occupancy] {
        self.placed.as_ref().map_or(&[], |placed| placed)
    }
}

#[derive(Clone)]
struct Tier {
    priority: i32,
    holders: usize,
    usage: Vec<Amount>,
}

#[derive(Clone, Default)]
pub(crate) struct Queue {
    pub name: Name,
    /// False while only workloads name the queue. Its spec is then the default, and it is in no tree.
    pub exists: bool,
    pub active: bool,
    pub spec: QueueSpec,
    pub place: Option<Place>,
    pub line: Line,
    /// In its latest round, an earlier head took the victims or the room that its head had found.
    pub skipped_preemption: bool,
    pub holders: BTreeMap<Tenure, Holder>,
    /// Empty without a budget.
    pub meters: Meters,
    pub budget_alarm: Option<Timestamp>,
    /// For each priority, lowest first: how many hold quota, and what they use of each slot.
    tiers: Vec<Tier>,
    /// The usage of each slot.
    accounts: Vec<Charge>,
    /// The slots, sorted by flavor and resource.
    by_name: Vec<Slot>,
    /// The slots of each resource group, by flavor and then by resource.
    layout: Vec<Vec<Slot>>,
}

impl Queue {
    pub fn new(name: Name) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn is_strict(&self) -> bool {
        self.spec.strategy == QueueingStrategy::StrictFifo && self.spec.rules.reserve_after.is_none()
    }

    pub fn is_unused(&self) -> bool {
        !self.exists && self.holders.is_empty() && self.line.is_empty()
    }

    pub fn flavors(&self) -> impl Iterator<Item = &Name> {
        self.spec.resource_groups.iter().flat_map(|group| &group.flavors).map(|flavor| &flavor.flavor)
    }

    /// A namespace whose labels have not arrived passes only a selector that needs none.
    pub fn selects(&self, labels: Option<&Labels>) -> bool {
        let selector = self.spec.namespace_selector.as_ref();
        selector.is_some_and(|selector| labels.map_or(selector.0.is_empty(), |labels| selector.matches(labels)))
    }

    pub fn set_spec(&mut self, spec: QueueSpec) {
        if !sort_alike(&self.spec, &spec) {
            self.line.unsort();
        }
        if self.holders.is_empty() {
            self.accounts.clear();
            self.by_name.clear();
        }
        self.layout.clear();
        for group in &spec.resource_groups {
            let pairs = group.flavors.iter().flat_map(|flavor| group.resources.iter().map(move |name| (flavor, name)));
            let slots = pairs.map(|(flavor, resource)| self.slot_named(&flavor.flavor, resource)).collect();
            self.layout.push(slots);
        }
        self.spec = spec;
    }

    /// The slot at these positions in the spec.
    pub fn slot(&self, group: usize, flavor: usize, resource: usize) -> Slot {
        self.layout[group][flavor * self.spec.resource_groups[group].resources.len() + resource]
    }

    fn slot_named(&mut self, flavor: &Name, resource: &Name) -> Slot {
        // Among a few accounts, comparing addresses is quicker than ordering text.
        let mut few = self.accounts.iter().take(16);
        if let Some(slot) = few.position(|account| account.flavor == *flavor && account.resource == *resource) {
            return slot;
        }
        let names = |&slot: &Slot| (&self.accounts[slot].flavor, &self.accounts[slot].resource);
        match self.by_name.binary_search_by_key(&(flavor, resource), names) {
            Ok(position) => self.by_name[position],
            Err(position) => {
                self.by_name.insert(position, self.accounts.len());
                self.accounts.push(Charge { flavor: flavor.clone(), resource: resource.clone(), amount: Amount::ZERO });
                self.accounts.len() - 1
            }
        }
    }

    /// Adds a slot for each pair that the spec lacks.
    pub fn uses_of<'a>(&mut self, charges: impl Iterator<Item = &'a Charge>) -> Uses {
        let slotted = |charge: &Charge| {
            (self.slot_named(&charge.flavor, &charge.resource), Amount::request(charge.amount.units()))
        };
        let mut uses: SmallVec<[_; 4]> = charges.map(slotted).collect();
        uses.sort_unstable();
        uses.dedup_by(|next, kept| {
            if next.0 == kept.0 {
                kept.1 += next.1;
            }
            next.0 == kept.0
        });
        uses[..].into()
    }

    pub fn accounts(&self) -> &[Charge] {
        &self.accounts
    }

    pub fn account(&self, slot: Slot) -> &Charge {
        &self.accounts[slot]
    }

    pub fn adjust(&mut self, slot: Slot, change: Amount) {
        self.accounts[slot].amount += change;
    }

    pub fn usage(&self) -> Vec<Charge> {
        let accounts = self.by_name.iter().map(|&slot| &self.accounts[slot]);
        accounts.filter(|account| account.amount != Amount::ZERO).cloned().collect()
    }

    /// The slots of the spec, by resource group, then by flavor and then by resource.
    pub fn layout(&self) -> &[Vec<Slot>] {
        &self.layout
    }

    pub fn seat(&mut self, tenure: Tenure, holder: Holder) {
        let at = self.tiers.binary_search_by_key(&tenure.priority, |tier| tier.priority).unwrap_or_else(|at| {
            self.tiers.insert(at, Tier { priority: tenure.priority, holders: 0, usage: Vec::new() });
            at
        });
        let tier = &mut self.tiers[at];
        tier.holders += 1;
        tier.usage.resize(self.accounts.len(), Amount::ZERO);
        holder.uses.iter().for_each(|&(slot, amount)| tier.usage[slot] += amount);
        self.holders.insert(tenure, holder);
    }

    pub fn release(&mut self, tenure: &Tenure) -> Option<Holder> {
        let holder = self.holders.remove(tenure)?;
        let at = self.tiers.partition_point(|tier| tier.priority < tenure.priority);
        let tier = &mut self.tiers[at];
        tier.holders -= 1;
        holder.uses.iter().for_each(|&(slot, amount)| tier.usage[slot] -= amount);
        if tier.holders == 0 {
            self.tiers.remove(at);
        }
        Some(holder)
    }

    /// What holders of at most this priority use of a slot.
    pub fn held_up_to(&self, priority: i32, slot: Slot) -> Amount {
        let tiers = self.tiers.iter().take_while(|tier| tier.priority <= priority);
        tiers.filter_map(|tier| tier.usage.get(slot).copied()).sum()
    }

    pub fn lowest_priority(&self) -> Option<i32> {
        self.tiers.first().map(|tier| tier.priority)
    }
}

/// Whether waiting workloads fall into the same classes and lanes under both specs.
fn sort_alike(old: &QueueSpec, new: &QueueSpec) -> bool {
    let same_group = |(old, new): (&ResourceGroup, &ResourceGroup)| {
        let same_flavors = old.flavors.iter().map(|it| &it.flavor).eq(new.flavors.iter().map(|it| &it.flavor));
        same_flavors && old.resources == new.resources
    };
    (old.strategy, old.orders_by_usage) == (new.strategy, new.orders_by_usage)
        && old.namespace_selector == new.namespace_selector
        && old.placed_late == new.placed_late
        && old.rules == new.rules
        && old.resource_groups.len() == new.resource_groups.len()
        && old.resource_groups.iter().zip(&new.resource_groups).all(same_group)
}
