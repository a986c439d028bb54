//! Labels, selectors, taints and tolerations.

use std::collections::BTreeMap;

use crate::Name;

pub type Labels = BTreeMap<Name, Name>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    GreaterThan,
    LessThan,
    /// An operator that Kubernetes does not have. It matches nothing.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: Name,
    pub operator: Operator,
    pub values: Vec<Name>,
}

/// Requirements that must all hold. With none, it matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

impl Requirement {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    pub(crate) fn accepts(&self, value: Option<&Name>) -> bool {
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::GreaterThan => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::LessThan => numbers().is_some_and(|(label, bound)| label < bound),
            Operator::Unknown => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

/// As Kubernetes spells it, so that it can be copied to a pod. Empty text stands for an absent field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Name,
    pub operator: Name,
    pub value: Name,
    pub effect: Name,
    pub seconds: Option<i64>,
}

/// What a pod says about the nodes that it accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeConstraints {
    pub node_selector: Labels,
    /// The terms of the required node affinity, of which one must hold. With none, any node will do.
    pub affinity: Vec<Selector>,
    pub tolerations: Vec<Toleration>,
}

impl Taint {
    /// Whether it keeps pods off a node, rather than only discouraging them.
    pub fn repels(&self) -> bool {
        self.effect == "NoSchedule" || self.effect == "NoExecute"
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let number = |text: &Name| text.parse::<i64>().ok().filter(|number| *text == *number.to_string());
        let numbers = || number(&taint.value).zip(number(&self.value));
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Exists" => true,
                "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
                "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
                _ => false,
            }
    }
}

impl NodeConstraints {
    /// Whether a node with these labels, among others that are not known, might be acceptable.
    pub(crate) fn may_match(&self, labels: &Labels) -> bool {
        let may_hold = |term: &Selector| term.0.iter().all(|it| !labels.contains_key(&it.key) || it.matches(labels));
        self.node_selector.iter().all(|(key, value)| labels.get(key).is_none_or(|label| label == value))
            && (self.affinity.is_empty() || self.affinity.iter().any(may_hold))
    }
}
