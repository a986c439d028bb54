//! Nodes, what pods ask of their arrangement, and where pods have been put.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::{Amount, Labels, Name, NodeConstraints, Shared, Taint, Toleration};

/// The label of the lowest level, in a topology that goes down to single nodes.
pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// Stands for the node's own name in a [`Requirement`](crate::Requirement). No label can have this key.
pub const NODE_NAME: &str = ".metadata.name";

/// Sorted by resource, each at most once.
pub type Amounts = Vec<(Name, Amount)>;

/// Whatever nodes have in common is kept once, so a copy costs five words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSpec {
    hostname: Option<Name>,
    /// The other labels, sorted.
    labels: Shared<Vec<Shared<(Name, Name)>>>,
    pub taints: Shared<Vec<Taint>>,
    pub allocatable: Shared<Amounts>,
    /// It is Ready, and not cordoned.
    pub usable: bool,
}

impl NodeSpec {
    pub fn new(mut labels: Labels, taints: Vec<Taint>, mut allocatable: Amounts, usable: bool) -> Self {
        allocatable.retain(|&(_, amount)| amount > Amount::ZERO);
        allocatable.sort();
        allocatable.shrink_to_fit();
        Self {
            hostname: labels.remove(HOSTNAME),
            labels: Shared::new(labels.into_iter().map(Shared::new).collect()),
            taints: Shared::new(taints),
            allocatable: Shared::new(allocatable),
            usable,
        }
    }

    pub fn label(&self, key: &str) -> Option<&Name> {
        if key == HOSTNAME {
            return self.hostname.as_ref();
        }
        self.labels.binary_search_by_key(&key, |label| label.0.as_str()).ok().map(|at| &self.labels[at].1)
    }

    pub(crate) fn repels<'a>(&self, tolerations: impl Iterator<Item = &'a Toleration> + Clone) -> bool {
        self.taints.iter().any(|taint| taint.repels() && !tolerations.clone().any(|it| it.tolerates(taint)))
    }

    pub(crate) fn is_selected_by(&self, name: &Name, pod: &NodeConstraints) -> bool {
        let value = |key: &str| if key == NODE_NAME { Some(name) } else { self.label(key) };
        pod.node_selector.iter().all(|(key, wanted)| self.label(key) == Some(wanted))
            && (pod.affinity.is_empty()
                || pod.affinity.iter().any(|term| term.0.iter().all(|it| it.accepts(value(&it.key)))))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopologyRequest {
    pub span: Span,
    /// The outermost first.
    pub slices: Vec<Slicing>,
}

/// How far apart the pods of a set may be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Span {
    /// All in one domain of this level.
    Required(Name),
    /// In one domain of this level if possible, else in as few as possible.
    Preferred(Name),
    Unconstrained,
    /// As `Unconstrained` if there are slices, and otherwise a fault.
    #[default]
    Unstated,
}

/// Every `size` pods in a row share a domain of this level.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slicing {
    pub level: Name,
    pub size: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// Only the hostname, in a topology that ends with it.
    pub levels: Vec<Name>,
    /// In the order of the pods' ranks.
    pub domains: Vec<Domain>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// One for each level.
    pub values: SmallVec<[Name; 1]>,
    pub pods: u32,
}

/// What one pod set takes of the nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Occupancy {
    pub flavor: Name,
    /// See [`PodSetShape::footprint`](crate::PodSetShape::footprint).
    pub each: Amounts,
    pub placement: Shared<Placement>,
}

impl Placement {
    pub fn pods(&self) -> u32 {
        self.domains.iter().fold(0, |pods, domain| pods.saturating_add(domain.pods))
    }

    fn by_domain(&self) -> BTreeMap<&[Name], u32> {
        let mut all = BTreeMap::new();
        for Domain { values, pods } in &self.domains {
            all.entry(&values[..]).and_modify(|all: &mut u32| *all = all.saturating_add(*pods)).or_insert(*pods);
        }
        all
    }
}

impl Occupancy {
    /// The pods that `held` does not already have in the same domains.
    pub fn beyond(&self, held: &Self) -> Self {
        let mut held = held.placement.by_domain();
        let rest = self.placement.domains.iter().map(|domain| {
            let covered = held.remove(&domain.values[..]).unwrap_or(0);
            Domain { pods: domain.pods.saturating_sub(covered), ..domain.clone() }
        });
        self.on(rest.filter(|domain| domain.pods > 0).collect())
    }

    /// Domains that only `added` has come last.
    pub fn with(&self, added: &Self) -> Self {
        let mut more = added.placement.by_domain();
        let grow = |domain: &Domain| Domain {
            pods: domain.pods.saturating_add(more.remove(&domain.values[..]).unwrap_or(0)),
            ..domain.clone()
        };
        let mut domains: Vec<_> = self.placement.domains.iter().map(grow).collect();
        domains.extend(added.placement.domains.iter().filter(|it| more.contains_key(&it.values[..])).cloned());
        added.on(domains)
    }

    fn on(&self, domains: Vec<Domain>) -> Self {
        Self { placement: Shared::new(Placement { levels: self.placement.levels.clone(), domains }), ..self.clone() }
    }
}

/// Where the pods of an admitted set go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Siting {
    /// Wherever the kube-scheduler puts them.
    #[default]
    Anywhere,
    /// To be decided once nodes have been provisioned, by [`Engine::place_late`](crate::Engine::place_late).
    Delayed,
    /// It may have only the pods of a predecessor, if the rest are delayed.
    Placed(Occupancy),
}

impl Siting {
    pub fn occupancy(&self) -> Option<&Occupancy> {
        match self {
            Self::Placed(occupancy) => Some(occupancy),
            Self::Anywhere | Self::Delayed => None,
        }
    }
}

/// Why a pod set's request for a topology rules out a flavor, whatever its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mismatch {
    /// The pod set asks for a topology, and the flavor has none.
    NoTopology,
    /// The flavor has a topology. The pod set asks for none, and the queue has other flavors.
    NotAskedFor,
    /// The Topology that the flavor names does not exist.
    MissingTopology(Name),
    UnknownLevel(Name),
    NoLevel,
    /// Slices on this level have no size.
    EmptySlices(Name),
    /// Slices on the `inner` level would not lie within a domain of the `outer`.
    Inverted {
        outer: Name,
        inner: Name,
    },
    /// The inner size does not divide the outer.
    Indivisible {
        outer: u32,
        inner: u32,
    },
    /// A group is not two pod sets of which one is a single pod.
    LopsidedGroup(Name),
}

/// The nodes of a flavor have no room for a pod set. All counts of pods leave out a group's leader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shortage {
    /// The level of which one domain must hold all the pods, if any.
    pub level: Option<Name>,
    pub slices: Vec<Slicing>,
    /// The pod set that must find room beside them.
    pub leader: Option<Name>,
    pub needed: u32,
    /// The most that the roomiest domain of `level` could take now, or else all the nodes.
    pub room: u32,
    pub roomiest: Option<Name>,
    /// The same if no placed workload ran.
    pub capacity: u32,
    /// A resource of which no node has enough for one pod, even then.
    pub lacking: Option<Name>,
    pub nodes: NodeCensus,
}

/// The nodes that have a flavor's labels, and those of them that a pod set cannot use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeCensus {
    pub all: u32,
    /// They lack the label of some level.
    pub unlabelled: u32,
    /// The first of those, and a label that it lacks.
    pub first_unlabelled: Option<(Name, Name)>,
    /// Not Ready, or cordoned.
    pub unusable: u32,
    pub tainted: u32,
    /// The pods' node selector or affinity rules them out.
    pub unselected: u32,
}

/// One flavor's nodes as they stand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chart {
    pub flavor: Name,
    pub topology: Name,
    pub levels: Vec<Name>,
    /// The domains of the lowest level, sorted by path.
    pub plots: Vec<Plot>,
    /// Nodes that have the flavor's labels but not those of every level, each with one that it lacks.
    pub unlabelled: Vec<(Name, Name)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plot {
    /// A value for each level.
    pub path: Vec<Name>,
    pub nodes: u32,
    pub usable_nodes: u32,
    /// Sorted by resource.
    pub stocks: Vec<Stock>,
}

/// One resource of a plot's usable nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stock {
    pub resource: Name,
    pub allocatable: Amount,
    /// Taken by placed workloads.
    pub placed: Amount,
    /// What those and all other pods leave. Never negative.
    pub free: Amount,
}
