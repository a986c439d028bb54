//! Which queues and cohorts form which trees, and which trees have work to do.
//!
//! A change of structure or quota fells the trees that it touches. They are planted again before the next round, so
//! any number of changes in a row cost one rebuild.

mod excerpt;
pub(crate) mod statement;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use slab::Slab;

use crate::hashing::HashMap;
use crate::ledger::{Ledger, Member, NodeId};
use crate::line::Basis;
use crate::queue::{Queue, QueueId, Slot};
use crate::reservation::Reservation;
use crate::{Amount, CohortSpec, Name};

pub(crate) type TreeId = usize;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub tree: TreeId,
    pub node: NodeId,
}

#[derive(Clone, Default)]
struct Cohort {
    /// `None` while it is only named by its children.
    spec: Option<CohortSpec>,
    cohorts: BTreeSet<Name>,
    queues: BTreeMap<Name, QueueId>,
    place: Option<Place>,
}

impl Cohort {
    fn parent(&self) -> Option<&Name> {
        self.spec.as_ref()?.parent.as_ref()
    }
}

/// The cohorts and queues under one root, or a queue without a cohort.
#[derive(Clone)]
pub(crate) struct Tree {
    pub ledger: Ledger,
    /// Its cohorts are each other's parents, so it admits nothing.
    pub cyclic: bool,
    pub agenda: Agenda,
    /// Some of its queues have a minimum run time.
    pub guarantees: bool,
    /// The queues that make reservations.
    pub backfilling: Vec<NodeId>,
    pub reservations: Vec<Reservation>,
    cohorts: Vec<(NodeId, Name)>,
    has_turn: bool,
}

/// What a tree has yet to do, in the order in which it is done.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    /// Queues with workloads that are in no class yet.
    pub unsorted: BTreeSet<NodeId>,
    /// Nothing that reservations rest on has changed since they were made.
    pub planned: bool,
    /// Another round among the heads of `contending` may decide something.
    pub stirred: bool,
    /// Parked workloads are to be judged again.
    pub wake: bool,
    /// So they are once nothing stalls, since more usage can make a queue a borrower and its workloads victims.
    pub recheck: bool,
    /// Overlooked workloads are to be judged again.
    pub second_look: bool,
    /// Queues whose reasons for waiting may have changed.
    pub to_review: BTreeSet<NodeId>,
    /// Queues with reasons still to be told.
    pub telling: BTreeSet<NodeId>,

    /// Queues in which a workload has waited since their last wake. A wake passes over the others.
    pub occupied: BTreeSet<NodeId>,
    /// Queues that may have a head.
    pub contending: BTreeSet<NodeId>,
    /// Queues that may have overlooked workloads.
    pub overlooking: BTreeSet<NodeId>,
    /// Quota has come back since the last wake.
    pub freed: bool,
    /// A workload has arrived since the last round.
    pub newcomers: bool,
    /// A digest of the heads after each round since anything last changed.
    pub idle_rounds: Vec<u64>,
    /// Queues with workloads that wait for admissions to resume.
    pub paused: BTreeSet<NodeId>,
}

impl Agenda {
    pub fn stir(&mut self) {
        self.stirred = true;
        self.second_look = true;
        self.idle_rounds.clear();
    }

    /// Quota, nodes or victims have become available.
    pub fn free(&mut self) {
        (self.wake, self.freed, self.planned) = (true, true, false);
    }

    pub fn is_done(&self) -> bool {
        let has_queues = [&self.unsorted, &self.to_review, &self.telling].iter().any(|queues| !queues.is_empty());
        !(self.stirred || self.wake || self.second_look || has_queues)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Forest {
    pub trees: Slab<Tree>,
    cohorts: HashMap<Name, Cohort>,
    /// Queues that exist but are in no tree.
    unplanted: BTreeSet<QueueId>,
    /// Trees with work to do. A felled tree's turn stays here and is passed over.
    turns: VecDeque<TreeId>,
}

impl Forest {
    pub fn is_at_rest(&self) -> bool {
        self.turns.is_empty() && self.unplanted.is_empty()
    }

    /// The tree's agenda, to add to. The tree gets a turn.
    pub fn agenda(&mut self, id: TreeId) -> &mut Agenda {
        let tree = &mut self.trees[id];
        if !std::mem::replace(&mut tree.has_turn, true) {
            self.turns.push_back(id);
        }
        &mut tree.agenda
    }

    pub fn next_turn(&mut self) -> Option<TreeId> {
        while let Some(id) = self.turns.pop_front() {
            if self.trees.get_mut(id).is_some_and(|tree| std::mem::take(&mut tree.has_turn)) {
                return Some(id);
            }
        }
        None
    }

    /// The trees that have work to do, which lose their turns.
    pub fn take_turns(&mut self) -> Vec<TreeId> {
        std::iter::from_fn(|| self.next_turn()).collect()
    }

    /// The tree whose turn it was goes next again.
    pub fn prolong_turn(&mut self, id: TreeId) {
        if std::mem::replace(&mut self.trees[id].has_turn, true) {
            // It added to its own agenda, and so is last.
            self.turns.pop_back();
        }
        self.turns.push_front(id);
    }

    pub fn end_turn(&mut self, id: TreeId) {
        if !self.trees[id].agenda.is_done() {
            self.agenda(id);
        }
    }

    pub fn set_cohort(&mut self, name: &Name, spec: Option<CohortSpec>, queues: &mut Slab<Queue>) {
        let cohort = self.cohorts.get(name);
        if cohort.and_then(|cohort| cohort.spec.as_ref()) == spec.as_ref() {
            return;
        }
        let former_parent = cohort.and_then(Cohort::parent).cloned();
        let parent = spec.as_ref().and_then(|spec| spec.parent.clone());
        self.edit_cohort(name, queues, |cohort| cohort.spec = spec);
        if let Some(former) = former_parent {
            self.edit_cohort(&former, queues, |cohort| _ = cohort.cohorts.remove(name));
        }
        if let Some(parent) = parent {
            self.edit_cohort(&parent, queues, |cohort| _ = cohort.cohorts.insert(name.clone()));
        }
    }

    /// Enters a queue under the cohort that its spec names.
    pub fn attach(&mut self, id: QueueId, queues: &mut Slab<Queue>) {
        if let Some(cohort) = queues[id].spec.cohort.clone() {
            let name = queues[id].name.clone();
            self.edit_cohort(&cohort, queues, |cohort| _ = cohort.queues.insert(name, id));
        }
        self.unplanted.insert(id);
    }

    pub fn detach(&mut self, id: QueueId, queues: &mut Slab<Queue>) {
        self.fell(queues[id].place, queues);
        if let Some(cohort) = queues[id].spec.cohort.clone() {
            let name = queues[id].name.clone();
            self.edit_cohort(&cohort, queues, |cohort| _ = cohort.queues.remove(&name));
        }
        self.unplanted.remove(&id);
    }

    fn edit_cohort(&mut self, name: &Name, queues: &mut Slab<Queue>, change: impl FnOnce(&mut Cohort)) {
        self.fell(self.cohorts.get(name).and_then(|cohort| cohort.place), queues);
        let cohort = self.cohorts.entry(name.clone()).or_default();
        change(cohort);
        if cohort.spec.is_none() && cohort.cohorts.is_empty() && cohort.queues.is_empty() {
            self.cohorts.remove(name);
        }
    }

    pub fn fell(&mut self, place: Option<Place>, queues: &mut Slab<Queue>) {
        let Some(tree) = place.map(|place| self.trees.remove(place.tree)) else { return };
        for (_, name) in &tree.cohorts {
            if let Some(cohort) = self.cohorts.get_mut(name) {
                cohort.place = None;
            }
        }
        for (node, id) in tree.ledger.queues() {
            let queue = &mut queues[id];
            if !queue.line.reasons.replanted {
                queue.line.reasons.basis = (!queue.line.is_empty()).then(|| Basis::of(&tree, node, queue));
            }
            queue.place = None;
            self.unplanted.insert(id);
        }
    }

    /// Puts every queue that is in no tree into one.
    pub fn plant(&mut self, queues: &mut Slab<Queue>) {
        while let Some(first) = self.unplanted.pop_first() {
            let mut tree = self.grow(first, queues);
            let id = self.trees.vacant_key();
            for (node, name) in &tree.cohorts {
                if let Some(cohort) = self.cohorts.get_mut(name) {
                    cohort.place = Some(Place { tree: id, node: *node });
                }
            }
            for (node, queue) in tree.ledger.queues() {
                self.unplanted.remove(&queue);
                let queue = &mut queues[queue];
                queue.place = Some(Place { tree: id, node });
                tree.guarantees |= queue.spec.rules.guarantees();
                tree.backfilling.extend(queue.spec.rules.reserve_after.map(|_| node));
                tree.agenda.occupied.insert(node);
                if queue.active && !queue.line.is_empty() {
                    queue.line.reasons.replanted = true;
                    tree.agenda.unsorted.insert(node);
                }
            }
            self.trees.insert(tree);
            self.agenda(id).wake = true;
        }
    }

    fn grow(&self, queue: QueueId, queues: &Slab<Queue>) -> Tree {
        match &queues[queue].spec.cohort {
            Some(cohort) => self.grow_around(cohort, queues),
            None => Tree::new(&[queue_member(None, queue, queues)], Vec::new(), false),
        }
    }

    fn grow_around(&self, cohort: &Name, queues: &Slab<Queue>) -> Tree {
        let (mut root, mut passed) = (cohort, HashSet::new());
        while passed.insert(root)
            && let Some(parent) = self.cohorts[root].parent()
        {
            root = parent;
        }
        let mut members = vec![self.cohort_member(None, root)];
        let mut cohorts = vec![(0, root.clone())];
        let mut next = 0;
        while let Some((node, cohort)) = cohorts.get(next).map(|(node, name)| (*node, &self.cohorts[name])) {
            for child in cohort.cohorts.iter().filter(|&child| child != root) {
                cohorts.push((members.len(), child.clone()));
                members.push(self.cohort_member(Some(node), child));
            }
            members.extend(cohort.queues.values().map(|&queue| queue_member(Some(node), queue, queues)));
            next += 1;
        }
        Tree::new(&members, cohorts, self.cohorts[root].parent().is_some())
    }

    fn cohort_member(&self, parent: Option<NodeId>, name: &Name) -> Member<'_> {
        let spec = self.cohorts[name].spec.as_ref();
        let groups = spec.map_or(&[][..], |spec| &spec.resource_groups);
        Member { parent, groups, weight: spec.map_or(1.0, |spec| spec.weight), queue: None }
    }

    pub fn share_of_queue(&self, id: QueueId, queues: &Slab<Queue>) -> f64 {
        if let Some(place) = queues[id].place {
            return self.trees[place.tree].share(Some(place.node));
        }
        let tree = self.grow(id, queues);
        tree.share(tree.ledger.queues().find(|&(_, queue)| queue == id).map(|(node, _)| node))
    }

    pub fn has_room(&self, id: QueueId, mut slots: impl Iterator<Item = Slot>, queues: &Slab<Queue>) -> bool {
        let mut check =
            |ledger: &Ledger, node| slots.all(|slot| ledger.room(ledger.cell_of(node, slot)) >= Amount::ZERO);
        if let Some(place) = queues[id].place {
            return check(&self.trees[place.tree].ledger, place.node);
        }
        let ledger = self.grow(id, queues).ledger;
        ledger.queues().find(|&(_, queue)| queue == id).is_some_and(|(node, _)| check(&ledger, node))
    }

    pub fn share_of_cohort(&self, name: &str, queues: &Slab<Queue>) -> f64 {
        let Some((name, cohort)) = self.cohorts.get_key_value(name) else { return 0.0 };
        if let Some(place) = cohort.place {
            return self.trees[place.tree].share(Some(place.node));
        }
        if self.unplanted.is_empty() {
            // Its tree has no queue.
            return 0.0;
        }
        let tree = self.grow_around(name, queues);
        tree.share(tree.cohorts.iter().find(|(_, cohort)| cohort == name).map(|&(node, _)| node))
    }
}

fn queue_member(parent: Option<NodeId>, id: QueueId, queues: &Slab<Queue>) -> Member<'_> {
    let queue = &queues[id];
    Member { parent, groups: &queue.spec.resource_groups, weight: queue.spec.weight, queue: Some((id, queue)) }
}

impl Tree {
    fn new(members: &[Member], cohorts: Vec<(NodeId, Name)>, cyclic: bool) -> Self {
        let (agenda, guarantees, backfilling, reservations) = Default::default();
        let ledger = Ledger::new(members);
        Self { ledger, cyclic, agenda, guarantees, backfilling, reservations, cohorts, has_turn: false }
    }

    fn share(&self, node: Option<NodeId>) -> f64 {
        node.filter(|_| !self.cyclic).map_or(0.0, |node| self.ledger.share(node).exact())
    }
}
