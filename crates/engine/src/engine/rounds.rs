//! Takes a tree from a change back to rest.

use std::cell::LazyCell;
use std::hash::{Hash, Hasher};

use slab::Slab;

use super::{Admissions, Earmark, Engine};
use crate::contest::{Head, Outcome, Verdict};
use crate::forest::{Tree, TreeId};
use crate::form::Form;
use crate::hashing::digester;
use crate::judge::Judge;
use crate::land::Horizon;
use crate::ledger::{Ledger, NodeId, Peaks};
use crate::line::{Origin, Outlook, Rank, Seat, Stall};
use crate::preemption::Ceiling;
use crate::queue::{Queue, QueueId};
use crate::terms::Terms;
use crate::{Decision, Shared, Timestamp};

/// How many workloads one call sorts into classes, or tells why they wait.
pub(super) const SLICE: usize = 512;

/// A tree keeps its turn until it has dealt with this many workloads, since its state is then at hand in the cache.
const TURN: usize = 4096;

/// Heads that still have new combinations of flavors to try after this many idle rounds are left waiting.
const MOST_IDLE_ROUNDS: usize = 256;

impl Engine {
    /// Does a bounded piece of one tree's work, and appends what it decided. Trees take turns. Call it until
    /// [`is_at_rest`](Self::is_at_rest).
    pub fn round(&mut self, now: Timestamp, decisions: &mut Vec<Decision>) {
        self.now = now;
        self.forest.plant(&mut self.queues);
        self.ring_alarms(now);
        self.ring_reminders();
        self.read_meters();
        self.spread_tidings(now);
        self.order_rivals();
        let Some(tree) = self.forest.next_turn() else { return self.turns_in_order = 0 };
        if self.sort_arrivals(tree) {
            self.plan_reservations(tree);
            if self.rouse(tree) {
                self.play(tree, now, decisions);
            } else {
                self.review(tree, decisions);
            }
        }
        self.effort += 1;
        let done = self.forest.trees[tree].agenda.is_done();
        // While admissions are rationed, the order of turns decides who gets them.
        if !done && self.effort < TURN && self.admissions == Admissions::Open && self.first_to_place(tree).is_none() {
            return self.forest.prolong_turn(tree);
        }
        self.effort = 0;
        self.forest.end_turn(tree);
        if self.forest.is_at_rest() {
            (self.turns_in_order, self.tidings.echoes) = (0, 0);
        } else {
            self.turns_in_order = self.turns_in_order.saturating_sub(1);
        }
    }

    pub(super) fn queue_at(&self, tree: TreeId, node: NodeId) -> QueueId {
        self.forest.trees[tree].ledger.node(node).queue.expect("agendas list only queues")
    }

    pub(super) fn judge(&mut self, tree: TreeId) -> Judge<'_, '_> {
        let Tree { ledger, reservations, .. } = &mut self.forest.trees[tree];
        Judge {
            ledger,
            reservations,
            now: self.now,
            land: &mut self.land,
            horizon: Horizon::Now,
            queues: &self.queues,
            namespaces: &self.namespaces,
            policy: &self.policy,
            evictions: &self.evictions,
            peaks: Peaks::default(),
        }
    }

    /// Returns whether every workload of the tree is now in a class.
    fn sort_arrivals(&mut self, tree: TreeId) -> bool {
        let mut sorted = 0;
        while let Some(&node) = self.forest.trees[tree].agenda.unsorted.first() {
            let id = self.queue_at(tree, node);
            let (line, by_time_limit) = (&mut self.queues[id].line, !self.forest.trees[tree].backfilling.is_empty());
            if line.by_time_limit != by_time_limit {
                line.unsort();
                line.by_time_limit = by_time_limit;
            }
            while let Some(arrival) = self.queues[id].line.next_unsorted() {
                self.sort(id, arrival);
                sorted += 1;
                self.effort += 1;
                if sorted == SLICE {
                    return false;
                }
            }
            let agenda = &mut self.forest.trees[tree].agenda;
            agenda.unsorted.remove(&node);
            agenda.planned = false;
            agenda.occupied.insert(node);
            agenda.contending.insert(node);
            agenda.to_review.insert(node);
            agenda.stir();
        }
        true
    }

    fn sort(&mut self, id: QueueId, (Rank { uid, .. }, returning): (Rank, bool)) {
        let Some(waiter) = self.workloads.get_mut(&uid).and_then(|it| it.waiter_mut()) else { return };
        let (queue, standing, shape) = (&mut self.queues[id], &waiter.waiting.standing, &waiter.waiting.shape);
        let is_selected = queue.selects(self.namespaces.labels(&standing.namespace));
        let bar = queue.bar_to(&waiter.waiting).filter(|_| is_selected);
        waiter.over_budget = bar.is_none() && queue.spent_resource(&waiter.waiting).is_some();
        let origin = Origin {
            selected: is_selected && bar.is_none(),
            bar,
            over_budget: waiter.over_budget,
            local_queue: queue
                .spec
                .orders_by_usage
                .then(|| Shared::new((standing.namespace.clone(), standing.local_queue.clone()))),
        };
        let form =
            || Form::new(shape, Terms { queue: &queue.spec, flavors: &self.flavors, land: &self.land }, &self.policy);
        waiter.class = Some(queue.line.sort((waiter.rank(uid), returning), (shape, standing.time_limit), origin, form));
    }

    /// The head of each contending queue. Queues that have none stop contending.
    fn heads(&mut self, tree: TreeId) -> Vec<Head> {
        let (ledger, queues) = (&self.forest.trees[tree].ledger, &self.queues);
        let lowest = LazyCell::new(|| lowest_borrower(ledger, queues));
        let lowest_borrower = &|| *lowest;
        let nodes = self.forest.trees[tree].agenda.contending.iter().map(|&node| (node, self.queue_at(tree, node)));
        let outlook = |(node, id)| (id, Outlook { ledger, node, queue: &queues[id], lowest_borrower });
        let outlooks = nodes.map(outlook);
        // A line that missed a recheck starts over in mid-pass, and then meets heads that have no hope themselves.
        let settled = outlooks.clone().all(|(_, outlook)| !outlook.queue.line.missed_recheck);
        let peaks = &Peaks::default();
        let hope = outlooks.clone().any(|(_, outlook @ Outlook { queue, .. })| {
            let ceiling = settled.then_some(Ceiling { ledger, queue, policy: &self.policy, peaks });
            outlook.has_hope(&self.namespaces, ceiling)
        });

        let (mut heads, mut moves, mut spent) = (Vec::new(), Vec::new(), Vec::new());
        for (id, outlook) in outlooks {
            let seat = match outlook.queue {
                queue if queue.is_strict() => queue.line.front(&self.namespaces),
                queue if hope => outlook.head(self.preemptor_of(queue), &self.namespaces, |it| moves.push((id, it))),
                _ => None,
            };
            match seat {
                Some(seat) => heads.push(Head { node: outlook.node, queue: id, seat }),
                None => spent.push((outlook.node, id)),
            }
        }
        moves.into_iter().for_each(|(id, advance)| self.queues[id].line.advance(advance));
        spent.iter().for_each(|&(_, id)| self.drop_earmarks_of(id, None));
        let agenda = &mut self.forest.trees[tree].agenda;
        for (node, id) in spent {
            let line = &mut self.queues[id].line;
            line.park_the_rest();
            line.stall = None;
            if line.missed_recheck && !(agenda.wake || agenda.recheck) {
                line.wake();
                agenda.stir();
            } else {
                agenda.contending.remove(&node);
            }
            agenda.to_review.insert(node);
        }
        heads
    }

    fn preemptor_of(&self, queue: &Queue) -> Option<Seat> {
        let uid = queue.line.preemptor?;
        let waiter = self.workloads.get(&uid)?.waiter()?;
        Some((waiter.rank(uid), waiter.class?))
    }

    fn play(&mut self, tree: TreeId, now: Timestamp, decisions: &mut Vec<Decision>) {
        let heads = self.heads(tree);
        self.effort += heads.len();
        let mut admissions = self.admissions;
        let mark = self.suppose_earmarks(|own, _| own == Some(tree));
        let outcomes = self.judge(tree).contest(&heads, &mut admissions);
        self.land.undo(mark);
        self.admissions = admissions;

        let continues = !self.forest.trees[tree].agenda.idle_rounds.is_empty();
        let mut changed = false;
        for Outcome { head, verdict, overlooked, would_preempt } in outcomes {
            self.queues[head.queue].skipped_preemption = would_preempt && matches!(verdict, Verdict::Skipped { .. });
            if overlooked {
                self.overlook(tree, head, now);
            }
            let rightly_refused = !overlooked && matches!(verdict, Verdict::Refused { .. });
            if self.apply(tree, (head, verdict), continues, now, decisions) {
                changed = true;
                if rightly_refused {
                    self.clear_the_way(tree, head);
                }
            }
        }
        if changed {
            self.forest.trees[tree].agenda.idle_rounds.clear();
        } else if self.goes_in_circles(tree, &heads) {
            for &head in &heads {
                self.drop_earmarks_of(head.queue, Some(head.seat.0.uid));
                let line = &mut self.queues[head.queue].line;
                if line.stall.is_some_and(|stall| stall.circling) {
                    self.overlook(tree, head, now);
                } else {
                    line.resume = None;
                }
            }
            let agenda = &mut self.forest.trees[tree].agenda;
            agenda.stirred = false;
            agenda.to_review.extend(heads.iter().map(|head| head.node));
        }
    }

    /// Returns whether it changed anything but the progress of a search for flavors. `continues` says that the
    /// round before changed nothing.
    fn apply(
        &mut self,
        tree: TreeId,
        (Head { node, queue: id, seat }, verdict): (Head, Verdict),
        continues: bool,
        now: Timestamp,
        decisions: &mut Vec<Decision>,
    ) -> bool {
        let (workload, strict) = (seat.0.uid, self.queues[id].is_strict());
        match &verdict {
            Verdict::Preempt { awaited, wanted, .. } if !wanted.is_empty() => {
                let earmark = Earmark { wanted: wanted.clone(), victims: awaited.clone(), line: Some(id) };
                self.set_earmark(workload, Some(earmark));
            }
            Verdict::Paused | Verdict::Skipped { .. } => {}
            _ => self.set_earmark(workload, None),
        }
        let (line, agenda) = (&mut self.queues[id].line, &mut self.forest.trees[tree].agenda);
        let fresh = Stall { seat, awaited_victims: None, circling: true };
        let stall = line.stall.insert(line.stall.filter(|stall| continues && stall.seat == seat).unwrap_or(fresh));
        stall.circling &=
            matches!(verdict, Verdict::Refused { resume: Some(_), .. } | Verdict::Skipped { resume: Some(_) });
        match verdict {
            Verdict::Admit(mut assignment) => {
                self.admit(workload, &mut assignment, now);
                let queue = self.queues[id].name.clone();
                decisions.push(Decision::Reserve { workload, queue, assignment: Shared::new(assignment) });
                true
            }
            Verdict::Preempt { victims, awaited, .. } => {
                stall.awaited_victims = Some(u32::try_from(awaited.len()).unwrap_or(u32::MAX));
                line.resume = None;
                if !strict {
                    line.preemptor = Some(workload);
                    line.rouse(seat.1);
                }
                if victims.is_empty() {
                    return false;
                }
                agenda.recheck = true;
                agenda.stir();
                if self.evictions.record(workload, &victims) {
                    line.insistent = Some(workload);
                }
                victims.iter().for_each(|victim| self.retenure(victim.workload, |tenure| tenure.staying = false));
                decisions.push(Decision::Preempt { preemptor: workload, victims });
                true
            }
            Verdict::Paused => {
                self.await_resumption(tree, node);
                false
            }
            Verdict::Skipped { resume } => {
                line.resume = resume.map(|starts| (workload, starts));
                false
            }
            Verdict::Refused { resume, amounts } => {
                let parks = !strict && (resume.is_none() || line.class(seat.1).with_care);
                line.resume = resume.filter(|_| !parks).map(|starts| (workload, starts));
                if parks {
                    line.park(seat, &amounts);
                }
                parks
            }
        }
    }

    /// Whether, with nothing else changing, the heads have come back to where their searches have been before.
    fn goes_in_circles(&mut self, tree: TreeId, heads: &[Head]) -> bool {
        let mut hasher = digester();
        heads.iter().for_each(|head| (head.seat.0, &self.queues[head.queue].line.resume).hash(&mut hasher));
        let digest = hasher.finish();
        let seen = &mut self.forest.trees[tree].agenda.idle_rounds;
        let repeats = seen.contains(&digest) || seen.len() >= MOST_IDLE_ROUNDS;
        seen.push(digest);
        repeats
    }

    pub(super) fn await_resumption(&mut self, tree: TreeId, node: NodeId) {
        let queues = &mut self.forest.trees[tree].agenda.paused;
        if queues.is_empty() {
            self.paused.push(tree);
        }
        queues.insert(node);
    }

    pub(super) fn is_paused(&self) -> bool {
        self.admissions == Admissions::Paused
    }
}

fn lowest_borrower(ledger: &Ledger, queues: &Slab<Queue>) -> Option<i32> {
    ledger.queues().filter(|&(node, _)| ledger.borrows(node)).filter_map(|(_, id)| queues[id].lowest_priority()).min()
}
