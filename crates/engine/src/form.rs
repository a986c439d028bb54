//! A shape read against one queue: which flavors to choose, among which, and for which resources.

use smallvec::{SmallVec, smallvec};

use crate::hashing::HashMap;
use crate::terms::Terms;
use crate::{Amount, FlavorSpec, Name, NodeConstraints, Obstacle, PodSetShape, Policy, Shape};

pub(crate) const PODS: &str = "pods";

pub(crate) type Flavors = HashMap<Name, FlavorSpec>;

/// How many pods of each pod set are asked for.
pub(crate) type Counts = SmallVec<[u32; 4]>;
type PodSets = SmallVec<[usize; 2]>;

/// Shapes that differ only in their amounts have the same form.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Form {
    pub defective: bool,
    pub parts: SmallVec<[Part; 1]>,
}

/// A pod set, or a group of them that take their flavors together.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Part {
    pub pod_sets: PodSets,
    /// Its pods need nodes from the engine.
    pub is_placed: bool,
    /// The pod set and the resource of each request that the queue refuses to count.
    pub uncovered: Vec<(usize, Name)>,
    pub choices: SmallVec<[Choice; 2]>,
}

/// One flavor to be chosen from a resource group.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Choice {
    pub group: usize,
    /// For each flavor of the group, whether the pods may run on it.
    pub eligible: SmallVec<[bool; 16]>,
    pub asks: SmallVec<[Ask; 2]>,
}

/// One resource of the group, and who asks for it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Ask {
    pub resource: usize,
    pub sources: SmallVec<[Source; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Source {
    pub pod_set: usize,
    /// A position among the pod set's requests, or `None` for the pods themselves.
    request: Option<usize>,
}

impl Source {
    /// What it needs of the free quota.
    pub fn amount(self, shape: &Shape, counts: &[u32]) -> Amount {
        let Some(predecessor) = &shape.replaces else { return self.whole(shape, counts) };
        let resource = self.request.map_or(PODS, |request| &shape.pod_sets[self.pod_set].requests[request].0);
        let whole = |index| {
            source_of(index, &shape.pod_sets[index], resource).map_or(Amount::ZERO, |it| it.whole(shape, counts))
        };
        predecessor.growth(shape, (self.pod_set, resource), whole)
    }

    /// What its pods take, including those that a predecessor already covers.
    pub fn whole(self, shape: &Shape, counts: &[u32]) -> Amount {
        let each = self.request.map_or(Amount::request(1), |request| shape.pod_sets[self.pod_set].requests[request].1);
        each.times(counts[self.pod_set])
    }
}

impl Ask {
    pub fn amount(&self, shape: &Shape, counts: &[u32]) -> Amount {
        self.sources.iter().map(|source| source.amount(shape, counts)).sum()
    }
}

impl Form {
    pub fn new(shape: &Shape, terms: Terms, policy: &Policy) -> Self {
        let mut groups: SmallVec<[PodSets; 2]> = SmallVec::new();
        for (index, pod_set) in shape.pod_sets.iter().enumerate() {
            let same_group = |group: &&mut PodSets| shape.pod_sets[group[0]].group == pod_set.group;
            match groups.iter_mut().find(same_group).filter(|_| pod_set.group.is_some()) {
                Some(group) => group.push(index),
                None => groups.push(smallvec![index]),
            }
        }
        let parts = groups.into_iter().map(|pod_sets| Part::new(pod_sets, shape, terms, policy)).collect();
        Self { defective: defect_of(shape).is_some(), parts }
    }

    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.parts.iter().flat_map(|part| &part.choices)
    }

    /// Pod sets that resume their searches out of step may never all reach the last flavor at once.
    pub fn may_search_in_circles(&self) -> bool {
        self.parts.len() > 1 && self.choices().any(|choice| choice.eligible.len() > 1)
    }

    /// No amount of free quota would admit it.
    pub fn is_hopeless(&self) -> bool {
        self.defective || self.parts.iter().any(|part| !part.uncovered.is_empty())
    }
}

impl Part {
    fn new(pod_sets: PodSets, shape: &Shape, terms: Terms, policy: &Policy) -> Self {
        let members = || pod_sets.iter().map(|&index| (index, &shape.pod_sets[index]));
        let (queue, mut choices) = (terms.queue, SmallVec::new());
        for (index, group) in queue.resource_groups.iter().enumerate() {
            let ask = |(resource, name): (usize, &Name)| {
                let sources: SmallVec<_> =
                    members().filter_map(|(index, pod_set)| source_of(index, pod_set, name)).collect();
                (!sources.is_empty()).then_some(Ask { resource, sources })
            };
            let asks: SmallVec<_> = group.resources.iter().enumerate().filter_map(ask).collect();
            if !asks.is_empty() {
                let suits =
                    |flavor| pod_sets.iter().all(|&at| terms.obstacles((shape, at), group, flavor).next().is_none());
                let eligible = group.flavors.iter().map(|flavor| suits(&flavor.flavor)).collect();
                choices.push(Choice { group: index, eligible, asks });
            }
        }
        let mut uncovered = Vec::new();
        for (index, pod_set) in members().filter(|_| !policy.ignore_undeclared_resources) {
            for (resource, each) in &pod_set.requests {
                let covered = queue.resource_groups.iter().any(|group| group.resources.contains(resource));
                if !covered && each.times(pod_set.count) > Amount::ZERO {
                    uncovered.push((index, resource.clone()));
                }
            }
        }
        Self { is_placed: members().any(|(_, pod_set)| terms.places(pod_set)), pod_sets, uncovered, choices }
    }
}

fn source_of(index: usize, pod_set: &PodSetShape, resource: &str) -> Option<Source> {
    let request = match resource {
        PODS => None,
        _ => Some(pod_set.requests.iter().position(|(name, _)| *name == resource)?),
    };
    Some(Source { pod_set: index, request })
}

pub(crate) fn defect_of(shape: &Shape) -> Option<Name> {
    shape.defect.clone().or_else(|| shape.pod_sets.is_empty().then(|| "it has no pod sets".into()))
}

pub(crate) fn full_counts(shape: &Shape) -> Counts {
    shape.pod_sets.iter().map(|pod_set| pod_set.count).collect()
}

pub(crate) fn least_counts(shape: &Shape) -> Counts {
    shape.pod_sets.iter().map(|pod_set| pod_set.min_count.map_or(pod_set.count, |min| min.min(pod_set.count))).collect()
}

/// What keeps pods off a flavor whatever its quota. A flavor that does not exist has no nodes to match.
pub(crate) fn obstacles<'a>(
    pod: &'a NodeConstraints,
    flavor: Option<&'a FlavorSpec>,
) -> impl Iterator<Item = Obstacle> {
    let taints = flavor.into_iter().flat_map(move |flavor| {
        let tolerations = || pod.tolerations.iter().chain(&flavor.tolerations);
        flavor.taints.iter().filter(move |taint| taint.repels() && !tolerations().any(|it| it.tolerates(taint)))
    });
    let labels_match = flavor.is_some_and(|flavor| pod.may_match(&flavor.node_labels));
    taints.cloned().map(Obstacle::Taint).chain((!labels_match).then_some(Obstacle::NodeLabels))
}
