//! Places pods of workloads that hold their quota already.
//!
//! Neither call books anything. The caller passes what it gets to [`hold`](Engine::hold) before the next round.

use super::Engine;
use super::earmarks::Earmark;
use super::workloads::State;
use crate::form::Form;
use crate::judge::{Applicant, Claims};
use crate::land::{Gang, Horizon, Irreparable};
use crate::line::Rank;
use crate::preemption::Demand;
use crate::{Blocker, Decision, Name, Occupancy, PodSetShape, Shape, Uid, Victim};

impl Engine {
    /// Finds nodes for [delayed](crate::Siting::Delayed) pod sets, each given with its admitted count and its flavor.
    /// Returns an occupancy under the name of each set that has pods.
    ///
    /// Without room, it may preempt as the workload's queue allows. It is then to be called again later, and the room
    /// that the victims leave is kept until it is.
    pub fn place_late(
        &mut self,
        workload: Uid,
        sets: &[(PodSetShape, Name)],
        decisions: &mut Vec<Decision>,
    ) -> Result<Vec<(Name, Occupancy)>, Blocker> {
        self.forest.plant(&mut self.queues);
        let gangs = gangs_of(sets);
        // A pause may last until this workload's pods are ready, so it must not wait for those that the pause holds up.
        let is_paused = self.is_paused();
        let mark = self.suppose_earmarks(|tree, preemptor| preemptor == workload || (is_paused && tree.is_some()));
        let outcome = self.land.place(&gangs, Horizon::Now).map_err(|stuck| {
            let (pod_set, flavor) = (gangs[stuck].workers.1.name.clone(), gangs[stuck].flavor.clone());
            let obstacle = self.land.obstacle(&gangs[..=stuck], Horizon::Now);
            (Blocker::Flavor { pod_set, flavor, obstacle }, self.victims_for(workload, &gangs))
        });
        self.land.undo(mark);
        match outcome {
            Ok(placed) => {
                self.set_earmark(workload, None);
                Ok(placed.into_iter().map(|(at, occupancy)| (sets[at].0.name.clone(), occupancy)).collect())
            }
            Err((blocker, None)) => {
                self.set_earmark(workload, None);
                Err(blocker)
            }
            Err((_, Some((victims, earmark)))) => {
                let count = u32::try_from(earmark.victims.len()).unwrap_or(u32::MAX);
                self.set_earmark(workload, Some(earmark));
                if !victims.is_empty() {
                    self.evictions.record(workload, &victims);
                    victims.iter().for_each(|victim| self.retenure(victim.workload, |tenure| tenure.staying = false));
                    decisions.push(Decision::Preempt { preemptor: workload, victims });
                }
                Err(Blocker::AwaitingVictims { count })
            }
        }
    }

    /// Judges the workload as if it asked for its quota anew. The victims leave out those already evicted.
    fn victims_for(&mut self, workload: Uid, gangs: &[Gang]) -> Option<(Vec<Victim>, Earmark)> {
        let record = self.workloads.get(&workload)?;
        let (id, State::Holding(tenure)) = (record.queue, record.state.clone()) else { return None };
        let place =
            self.queues[id].place.filter(|place| self.queues[id].active && !self.forest.trees[place.tree].cyclic)?;
        let (shape, form) = (&Shape::default(), &Form::default());
        let mut judge = self.judge(place.tree);
        let (queue, node) = (&judge.queues[id], place.node);
        let holder = queue
            .holders
            .get(&tenure)
            .filter(|it| !it.run.over_budget && judge.land.has_room(gangs, Horizon::Vacated))?;
        let (rank, immune) = (Rank::new(workload, &holder.standing), judge.evictions.immune_to(workload));
        let applicant = Applicant { may_preempt: true, immune, ..Applicant::modest(node, queue, rank, shape, form) };
        let claims =
            Claims(holder.uses.iter().map(|&(slot, amount)| (judge.ledger.cell_of(node, slot), amount)).collect());
        let is_placed = |&&(slot, _): &&_| gangs.iter().any(|gang| *gang.flavor == queue.account(slot).flavor);
        let short = holder.uses.iter().filter(is_placed).map(|&(slot, _)| judge.ledger.cell_of(node, slot)).collect();

        let mark = judge.ledger.mark();
        claims.0.iter().for_each(|&(cell, amount)| judge.ledger.suppose(cell, -amount));
        let targets = judge.targets(&Demand::new(judge.ledger, applicant, claims, short).with_room_for(gangs.to_vec()));
        judge.ledger.undo(mark);
        let wanted = judge.place_after(gangs, &targets).into_iter().map(|(_, occupancy)| occupancy).collect();
        let earmark = Earmark { wanted, victims: targets.iter().map(|target| target.tenure.uid).collect(), line: None };
        (!targets.is_empty()).then(|| (targets.iter().filter_map(|target| target.as_victim()).collect(), earmark))
    }

    /// Moves the pods on one host to others, within the domains that their sets require, and preempts nothing. `sets`
    /// are all the placed sets of one workload, as it holds them. Returns the occupancy of each, in order.
    pub fn replace_host(
        &mut self,
        sets: &[(PodSetShape, Occupancy)],
        hostname: &Name,
    ) -> Result<Vec<Occupancy>, Irreparable> {
        self.land.repair(sets, hostname)
    }
}

fn gangs_of(sets: &[(PodSetShape, Name)]) -> Vec<Gang<'_>> {
    let (mut gangs, mut left) = (Vec::new(), Vec::from_iter(sets.iter().enumerate()));
    while !left.is_empty() {
        let (at, (set, flavor)) = left.remove(0);
        let is_partner = |(other, _): &(PodSetShape, _)| other.group == set.group && other.count.min(set.count) <= 1;
        let partner = left.iter().position(|(_, it)| set.group.is_some() && it.1 == *flavor && is_partner(it));
        let members = [(at, set)].into_iter().chain(partner.map(|at| left.remove(at)).map(|(at, (set, _))| (at, set)));
        gangs.extend(Gang::of(flavor, &Vec::from_iter(members.map(|member| (member, member.1.count)))));
    }
    gangs.sort_by_key(|gang| gang.flavor);
    gangs
}
