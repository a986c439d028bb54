//! The classes of one form, in order, with a cursor that divides the parked from the rest.

use std::collections::BTreeMap;
use std::time::Duration;

use smallvec::SmallVec;

use super::index::Index;
use super::{ClassId, Rank};
use crate::form::{Form, least_counts};
use crate::namespaces::Namespaces;
use crate::{Amount, Name, Shape, Shared};

/// What sets workloads apart other than their shape and priority.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    /// Whether they are judged at all: the queue selects their namespace, and has no bar to them.
    pub selected: bool,
    pub bar: Option<Bar>,
    /// They may run only as the first to be preempted.
    pub over_budget: bool,
    /// The namespace and the local queue, where the queue orders by their usage.
    pub local_queue: Option<Shared<(Name, Name)>>,
}

/// A rule of the queue that keeps workloads from being judged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bar {
    AboveCeiling(Duration),
    BudgetSpent(Name),
}

/// A flavor and resource of a form: positions among its choices, that choice's flavors, and its asks.
pub(crate) type Want = (usize, usize, usize);

#[derive(Clone)]
pub(crate) struct Lane {
    pub origin: Origin,
    pub form: Form,
    /// Each class under the rank of its first workload.
    pub(super) index: Index,
    /// Classes from here on have not been judged since the last wake.
    pub(super) cursor: Option<Rank>,
    /// Classes to be judged wherever the cursor is.
    pub(super) ready: BTreeMap<Rank, ClassId>,
    /// The least amount for which a class before the cursor could find no room, even by preempting.
    pub(super) refused: Vec<(Want, Amount)>,
}

/// The most that a workload could get of each flavor and resource of a form.
pub(crate) struct Reach {
    hopeless: bool,
    /// The number of asks and of eligible flavors in each choice.
    choices: SmallVec<[(usize, usize); 2]>,
    /// By choice, then by eligible flavor, then by ask.
    amounts: SmallVec<[u64; 12]>,
}

impl Lane {
    pub(super) fn new(origin: Origin, form: Form) -> Self {
        let cursor = origin.selected.then_some(Rank::FIRST);
        Self { origin, form, index: Index::default(), cursor, ready: BTreeMap::new(), refused: Vec::new() }
    }

    /// As bits, which order as the numbers do since none is negative.
    pub(super) fn usage(&self, namespaces: &Namespaces) -> u64 {
        let usage = |names: &Shared<(Name, Name)>| namespaces.usage(&names.0, &names.1).to_bits();
        if self.origin.over_budget { u64::MAX } else { self.origin.local_queue.as_ref().map_or(0, usage) }
    }

    pub(super) fn needs(&self, shape: &Shape) -> SmallVec<[u64; 4]> {
        let counts = least_counts(shape);
        self.form.choices().flat_map(|choice| &choice.asks).map(|ask| narrow(ask.amount(shape, &counts))).collect()
    }
}

impl Reach {
    pub fn new(form: &Form, most: impl Fn(Want, (usize, usize, usize)) -> Amount) -> Self {
        let (mut choices, mut amounts) = (SmallVec::new(), SmallVec::new());
        for (position, choice) in form.choices().enumerate() {
            choices.push((choice.asks.len(), choice.eligible.iter().filter(|&&it| it).count()));
            for flavor in (0..choice.eligible.len()).filter(|&flavor| choice.eligible[flavor]) {
                for (index, ask) in choice.asks.iter().enumerate() {
                    amounts.push(narrow(most((position, flavor, index), (choice.group, flavor, ask.resource))));
                }
            }
        }
        Self { hopeless: form.is_hopeless(), choices, amounts }
    }

    /// Whether each choice, taken alone, has a flavor that might hold these needs.
    pub fn covers(&self, mut needs: &[u64]) -> bool {
        let mut amounts = self.amounts.as_slice();
        !self.hopeless
            && self.choices.iter().all(|&(width, flavors)| {
                let (asked, offered);
                ((asked, needs), (offered, amounts)) = (needs.split_at(width), amounts.split_at(width * flavors));
                offered.chunks(width).any(|flavor| asked.iter().zip(flavor).all(|(need, most)| need <= most))
            })
    }
}

/// Clamping both sides of a comparison can only let more through, and what gets through is judged exactly.
pub(super) fn narrow(amount: Amount) -> u64 {
    u64::try_from(amount.units().max(0)).unwrap_or(u64::MAX)
}
