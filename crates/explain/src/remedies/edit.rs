//! The changes that can be tried, in the engine's terms.

use std::time::Duration;

use kuota_engine::{Amount, Limit, Name, ResourceGroup, ResourceQuota, Shape, Span, Taint, Toleration, Uid};

use crate::answer::Field;

/// Pod sets are given by their positions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Edit {
    Count {
        pod_set: usize,
        to: u32,
    },
    Request {
        pod_set: usize,
        resource: Name,
        to: Amount,
    },
    Tolerate {
        pod_set: usize,
        taint: Taint,
    },
    AnyNode {
        pod_set: usize,
    },
    Spread {
        pod_set: usize,
        level: Name,
        required: bool,
    },
    Priority {
        to: i32,
        class: Option<Name>,
    },
    Raise {
        knob: Knob,
        by: Amount,
    },
    TimeLimit(Duration),
    BestEffort,
    /// Sorted.
    End(Vec<Uid>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Queue(Name),
    Cohort(Name),
}

/// One number in a ClusterQueue or a Cohort.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Knob {
    pub node: Node,
    pub field: Field,
    pub flavor: Name,
    pub resource: Name,
}

impl Knob {
    pub fn quota<'a>(&self, groups: &'a [ResourceGroup]) -> Option<&'a ResourceQuota> {
        let flavor = groups.iter().flat_map(|group| &group.flavors).find(|it| it.flavor == self.flavor)?;
        flavor.quotas.iter().find(|quota| quota.resource == self.resource)
    }

    /// `None` if it is not set.
    pub fn value(&self, groups: &[ResourceGroup]) -> Option<Amount> {
        let quota = self.quota(groups)?;
        match (self.field, quota.borrowing_limit, quota.lending_limit) {
            (Field::NominalQuota, ..) => Some(quota.nominal),
            (Field::BorrowingLimit, Limit::AtMost(limit), _) | (Field::LendingLimit, _, Limit::AtMost(limit)) => {
                Some(limit)
            }
            _ => None,
        }
    }

    pub fn raise(&self, groups: &mut [ResourceGroup], by: Amount) {
        let Some(to) = self.value(groups).map(|value| Amount::quota((value + by).units())) else { return };
        let flavors = groups.iter_mut().flat_map(|group| &mut group.flavors).filter(|it| it.flavor == self.flavor);
        for quota in flavors.flat_map(|flavor| &mut flavor.quotas).filter(|quota| quota.resource == self.resource) {
            match self.field {
                Field::NominalQuota => quota.nominal = to,
                Field::BorrowingLimit => quota.borrowing_limit = Limit::AtMost(to),
                Field::LendingLimit => quota.lending_limit = Limit::AtMost(to),
            }
        }
    }
}

impl Edit {
    pub fn alters_pods(&self) -> bool {
        matches!(self, Self::Request { .. } | Self::Tolerate { .. } | Self::AnyNode { .. } | Self::Spread { .. })
    }

    /// Does nothing unless it is an edit of pods.
    pub fn reshape(&self, shape: &mut Shape) {
        match self {
            Self::Count { pod_set, to } => {
                let pod_set = &mut shape.pod_sets[*pod_set];
                (pod_set.count, pod_set.min_count) = (*to, pod_set.min_count.map(|least| least.min(*to)));
            }
            Self::Request { pod_set, resource, to } => {
                let pod_set = &mut shape.pod_sets[*pod_set];
                let requests = pod_set.requests.iter_mut().chain(pod_set.on_node.iter_mut().flatten());
                requests.filter(|(name, _)| name == resource).for_each(|(_, amount)| *amount = *to);
            }
            Self::Tolerate { pod_set, taint: Taint { key, value, effect } } => {
                let (key, value, effect) = (key.clone(), value.clone(), effect.clone());
                let toleration = Toleration { key, value, effect, ..Toleration::default() };
                shape.pod_sets[*pod_set].constraints.tolerations.push(toleration);
            }
            Self::AnyNode { pod_set } => {
                let constraints = &mut shape.pod_sets[*pod_set].constraints;
                (constraints.node_selector, constraints.affinity) = Default::default();
            }
            Self::Spread { pod_set, level, required } => {
                let span = if *required { Span::Required } else { Span::Preferred };
                shape.pod_sets[*pod_set].topology.get_or_insert_default().span = span(level.clone());
            }
            Self::Priority { .. } | Self::Raise { .. } | Self::TimeLimit(_) | Self::BestEffort | Self::End(_) => {}
        }
    }
}
