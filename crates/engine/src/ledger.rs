//! The quota and usage of one cohort tree, and the arithmetic of borrowing and lending.

mod build;
mod claim;
mod idle;
mod share;

use std::iter::successors;
use std::ops::Range;

use crate::queue::{QueueId, Slot};
use crate::{Amount, Balance, Limit};

pub(crate) use build::Member;
pub(crate) use claim::Peaks;
pub(crate) use share::Share;

/// Nodes are numbered breadth first, so a parent comes before its children.
pub(crate) type NodeId = usize;
pub(crate) type CellId = usize;
/// A flavor and resource. Those of one resource have adjacent numbers.
pub(crate) type Pair = usize;

pub(crate) const ROOT: NodeId = 0;

/// A queue or a cohort.
#[derive(Clone)]
pub(crate) struct Node {
    pub parent: Option<NodeId>,
    pub children: Range<NodeId>,
    pub queue: Option<QueueId>,
    /// Sorted by pair. A node has a cell for each pair that occurs in its subtree.
    cells: Range<CellId>,
    /// The cell of each of a queue's slots.
    slots: Vec<CellId>,
    height: u32,
    weight: f64,
}

/// One node's account of one flavor and resource.
#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub parent: Option<CellId>,
    pub pair: Pair,
    /// The node's nominal quota and all that its children lend.
    pub quota: Amount,
    pub borrowing_limit: Limit,
    /// What the node could take if nothing ran in the tree.
    pub capacity: Amount,
    /// A queue's usage, or what a cohort's children use beyond what they keep.
    pub usage: Amount,
    /// The part of the quota that a lending limit keeps from the parent.
    kept: Amount,
    /// The capacity for this resource, over every flavor in the tree.
    resource_capacity: Amount,
    node: NodeId,
    resource: usize,
    /// False where workloads still hold a pair that no spec in the subtree names any more.
    declared: bool,
    /// Its slot, if it is one of a queue's accounts.
    pub slot: Option<Slot>,
}

impl Cell {
    pub fn borrows_with(&self, extra: Amount) -> bool {
        self.usage + extra > self.quota
    }

    /// How the parent's usage changes when this cell's changes by `change`.
    pub fn passed_up(&self, change: Amount) -> Amount {
        (self.usage + change).max(self.kept) - self.usage.max(self.kept)
    }
}

#[derive(Clone)]
pub(crate) struct Ledger {
    nodes: Vec<Node>,
    cells: Vec<Cell>,
    /// The changes of the trials in progress.
    log: Vec<(CellId, Amount)>,
}

/// A point in the log to come back to.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

impl Ledger {
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn queues(&self) -> impl Iterator<Item = (NodeId, QueueId)> {
        self.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.queue?)))
    }

    pub fn renumber_queues(&mut self, new_id: impl Fn(QueueId) -> QueueId) {
        self.nodes.iter_mut().for_each(|node| node.queue = node.queue.map(&new_id));
    }

    /// The node, then its ancestors.
    pub fn path(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        successors(Some(node), |&node| self.nodes[node].parent)
    }

    pub fn cell(&self, cell: CellId) -> &Cell {
        &self.cells[cell]
    }

    pub fn cell_of(&self, queue: NodeId, slot: Slot) -> CellId {
        self.nodes[queue].slots[slot]
    }

    fn cells_of(&self, node: NodeId) -> &[Cell] {
        &self.cells[self.nodes[node].cells.clone()]
    }

    pub fn find(&self, node: NodeId, pair: Pair) -> Option<CellId> {
        let position = self.cells_of(node).binary_search_by_key(&pair, |cell| cell.pair).ok()?;
        Some(self.nodes[node].cells.start + position)
    }

    fn upwards(&self, cell: CellId) -> impl Iterator<Item = &Cell> {
        successors(Some(&self.cells[cell]), |cell| Some(&self.cells[cell.parent?]))
    }

    /// Those of the node's cells that are declared or used.
    pub fn balances(&self, node: NodeId) -> impl Iterator<Item = (Pair, Balance)> {
        self.nodes[node].cells.clone().filter_map(|id| {
            let Cell { pair, quota, kept, usage, declared, .. } = self.cells[id];
            let balance = Balance { declared: None, quota, kept, usage, free: self.free(id) };
            (declared || usage > Amount::ZERO).then_some((pair, balance))
        })
    }

    pub fn borrows(&self, node: NodeId) -> bool {
        self.cells_of(node).iter().any(|cell| cell.borrows_with(Amount::ZERO))
    }

    pub fn borrows_any_of(&self, node: NodeId, pairs: &[Pair]) -> bool {
        pairs.iter().filter_map(|&pair| self.find(node, pair)).any(|cell| self.cells[cell].borrows_with(Amount::ZERO))
    }

    /// What the cell's node could take now, borrowing included. Never negative.
    pub fn free(&self, cell: CellId) -> Amount {
        self.room(cell).max(Amount::ZERO)
    }

    /// Negative if the node, or a cohort above it, is beyond its limits.
    pub fn room(&self, cell: CellId) -> Amount {
        let mut kept_below = Amount::ZERO;
        let mut tightest: Option<Amount> = None;
        for cell in self.upwards(cell) {
            let limit = if cell.parent.is_some() { cell.borrowing_limit } else { Limit::AtMost(Amount::ZERO) };
            if let Limit::AtMost(limit) = limit {
                let room = kept_below + cell.quota + limit - cell.usage;
                tightest = Some(tightest.map_or(room, |tightest| tightest.min(room)));
            }
            kept_below += (cell.kept - cell.usage).max(Amount::ZERO);
        }
        tightest.unwrap_or_default()
    }

    /// The height of the lowest node whose quota holds `amount` more (else the root's), and whether that node has a
    /// parent, from whose other children it could take its quota back.
    pub fn borrow_level(&self, cell: CellId, mut amount: Amount) -> (u32, bool) {
        for cell in self.upwards(cell) {
            if !cell.borrows_with(amount) {
                return (self.nodes[cell.node].height, cell.parent.is_some());
            }
            amount = cell.passed_up(amount);
        }
        (self.nodes[ROOT].height, false)
    }

    /// Changes a queue's usage for good.
    pub fn adjust(&mut self, cell: CellId, mut change: Amount) {
        let mut next = Some(cell);
        while let Some(cell) = next.filter(|_| change != Amount::ZERO) {
            let cell = &mut self.cells[cell];
            let passed_up = cell.passed_up(change);
            cell.usage += change;
            (next, change) = (cell.parent, passed_up);
        }
    }

    /// Changes a queue's usage until the next [`undo`](Self::undo).
    pub fn suppose(&mut self, cell: CellId, change: Amount) {
        self.adjust(cell, change);
        self.log.push((cell, change));
    }

    /// A copy in which what is supposed here is so for good.
    pub fn as_supposed(&self) -> Self {
        Self { nodes: self.nodes.clone(), cells: self.cells.clone(), log: Vec::new() }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    pub fn undo(&mut self, Mark(length): Mark) {
        while self.log.len() > length
            && let Some((cell, change)) = self.log.pop()
        {
            self.adjust(cell, -change);
        }
    }
}
