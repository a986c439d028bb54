//! Which of a Workload's hosts are not well, and which of those have failed it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kuota_engine::{Name, Taint, Toleration};

use super::placed::{Placed, hosts_of};
use crate::Lifecycle;
use crate::record::{Admission, Node, Stored, Workload, gate};

/// A host of a placement that is not well.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Patient {
    pub host: Name,
    pub(super) ailment: Ailment,
    /// Its share of the pods must go elsewhere.
    pub has_failed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ailment {
    /// The pods tolerate this taint only for a while.
    Lapsing(Taint),
    Tainted(Taint),
    NotReady,
    /// It has no Ready condition.
    Silent,
    Gone,
}

impl Patient {
    pub(super) fn takes_pods(&self) -> bool {
        matches!(self.ailment, Ailment::Lapsing(_)) && !self.has_failed
    }
}

impl Ailment {
    fn of(node: &Node, tolerations: &[Toleration]) -> Option<Self> {
        let untolerated = |counts: fn(&Toleration) -> bool| {
            let is_tolerated = |taint: &Taint| tolerations.iter().any(|it| counts(it) && it.tolerates(taint));
            node.spec.taints.iter().find(|taint| taint.repels() && !is_tolerated(taint)).cloned()
        };
        match node.is_ready {
            None => Some(Self::Silent),
            Some(false) => Some(Self::NotReady),
            Some(true) => untolerated(|_| true)
                .map(Self::Tainted)
                .or_else(|| untolerated(|it| it.seconds.is_none()).map(Self::Lapsing)),
        }
    }

    fn gravity(&self) -> u8 {
        match self {
            Self::Lapsing(_) => 0,
            Self::Tainted(_) | Self::NotReady => 1,
            Self::Silent | Self::Gone => 2,
        }
    }
}

impl fmt::Display for Patient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {} ", self.host)?;
        match &self.ailment {
            Ailment::Lapsing(taint) | Ailment::Tainted(taint) => {
                write!(f, "has the taint {}:{}", taint.key, taint.effect)
            }
            Ailment::NotReady => f.write_str("is not Ready"),
            Ailment::Silent => f.write_str("has no Ready condition"),
            Ailment::Gone => f.write_str("is gone"),
        }
    }
}

impl Lifecycle {
    /// In order of hostname.
    pub(super) fn examine(&self, workload: &Stored<Workload>, admission: &Admission, placed: &Placed) -> Vec<Patient> {
        let ailments = self.ailments(workload, admission);
        if ailments.is_empty() {
            return Vec::new();
        }
        let (mut carrying, mut shedding, mut is_let_through) = (BTreeSet::new(), BTreeSet::new(), false);
        for (pod, post) in self.crews.members(&placed.crew) {
            let is_ending = pod.stored.has_ended() || pod.stored.meta.deleting;
            if is_ending { &mut shedding } else { &mut carrying }.extend(&pod.stored.node);
            is_let_through |= !post.has_gate(gate::TOPOLOGY) || pod.liftings(gate::TOPOLOGY).next().is_some();
        }
        // A single pod cannot move, and no other takes its place, so its Workload ends with it.
        let is_pinned = is_let_through && workload.owner().is_some_and(|owner| self.pods.get(owner.uid).is_some());
        let patient = |(host, ailment): (&Name, Ailment)| {
            let is_among = |nodes: &BTreeSet<&Name>| self.nodes_called(host).any(|(name, _)| nodes.contains(name));
            let has_failed = match ailment {
                Ailment::Silent | Ailment::Gone => true,
                Ailment::Tainted(_) | Ailment::NotReady => !is_among(&carrying),
                // The engine places pods on such a node, which must not count as failed before they have come.
                Ailment::Lapsing(_) => {
                    let is_known = workload.status.is_unhealthy(host) || placed.struck.contains(host);
                    !is_among(&carrying) && (is_known || is_among(&shedding))
                }
            };
            Patient { host: host.clone(), ailment, has_failed: has_failed && !is_pinned }
        };
        ailments.into_iter().map(patient).collect()
    }

    fn ailments<'a>(&self, workload: &Stored<Workload>, admission: &'a Admission) -> BTreeMap<&'a Name, Ailment> {
        let mut worst = BTreeMap::<_, Ailment>::new();
        for shape in self.placed_shapes(workload, admission) {
            let placement =
                admission.pod_sets.iter().find(|set| set.name == shape.name).and_then(|set| set.placement.as_ref());
            for host in placement.into_iter().flat_map(|placement| hosts_of(placement)) {
                // A new node may bear the hostname of an old one that has yet to be deleted.
                let each = self.nodes_called(host).map(|(_, node)| Ailment::of(node, &shape.constraints.tolerations));
                let mildest = each.min_by_key(|it| it.as_ref().map(Ailment::gravity)).unwrap_or(Some(Ailment::Gone));
                let is_graver = |new: &Ailment| worst.get(host).is_none_or(|known| known.gravity() < new.gravity());
                if let Some(ailment) = mildest.filter(is_graver) {
                    worst.insert(host, ailment);
                }
            }
        }
        worst
    }
}
