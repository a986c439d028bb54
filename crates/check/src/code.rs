//! The kinds of finding. Their names and severities are promised for ever.

use clap::builder::PossibleValue;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// kubectl, the API server or a webhook would refuse it.
    Error,
    /// It would be accepted, and is unlikely to do what was meant.
    Warning,
}

macro_rules! codes {
    ($($severity:ident $code:ident $name:literal $summary:literal)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub enum Code {
            $(#[doc = $summary] #[serde(rename = $name)] $code,)+
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)+ }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity,)+ }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$code => $summary,)+ }
            }
        }
    };
}

codes! {
    Error Unreadable "unreadable" "A path cannot be read, or no path holds any object"
    Error TooLarge "too-large" "A file is past a limit of size or nesting"
    Error Syntax "syntax" "A document is not valid YAML or JSON"
    Error UnrenderedTemplate "unrendered-template" "A document is a template that has not been rendered"
    Error NotAnObject "not-an-object" "A document has no apiVersion or no kind"
    Error UnknownKind "unknown-kind" "No cluster serves this kind in this apiVersion"
    Error DuplicateField "duplicate-field" "A mapping has a key twice"
    Error UnknownField "unknown-field" "A field does not exist"
    Error MissingField "missing-field" "A required field is not set"
    Error WrongType "wrong-type" "A value is of the wrong type"
    Error InvalidQuantity "invalid-quantity" "An amount is not a Kubernetes quantity"
    Error InvalidValue "invalid-value" "A value breaks a rule of the API server or of a webhook"
    Error ImmutableField "immutable-field" "The cluster's object cannot be changed in this way"
    Warning MissingFlavor "missing-flavor" "A ResourceFlavor does not exist"
    Warning MissingClusterQueue "missing-cluster-queue" "A ClusterQueue does not exist"
    Warning MissingLocalQueue "missing-local-queue" "A LocalQueue does not exist"
    Warning MissingCohort "missing-cohort" "A cohort's name is used nowhere else, or is close to that of an empty Cohort"
    Warning MissingPriorityClass "missing-priority-class" "A WorkloadPriorityClass or PriorityClass does not exist"
    Warning MissingAdmissionCheck "missing-admission-check" "An AdmissionCheck does not exist"
    Warning MissingTopology "missing-topology" "A Topology does not exist"
    Warning MissingProvisioningConfig "missing-provisioning-config" "A ProvisioningRequestConfig does not exist"
    Warning UnworkableProvisioning "unworkable-provisioning" "A provisioning check cannot work as it is set up"
    Warning UnworkableDispatch "unworkable-dispatch" "A MultiKueue check cannot work as it is set up"
    Warning MissingClaimTemplate "missing-claim-template" "A ResourceClaimTemplate does not exist"
    Warning UnplaceableNodes "unplaceable-nodes" "Nodes of a flavor lack a label of its topology"
    Warning MisplacedLabel "misplaced-label" "A queueing label is misspelt, or stands where it has no effect"
    Warning NotQueued "not-queued" "A job names a queue, but its kind or its namespace is not managed"
    Warning NeverFits "never-fits" "A job could not be admitted even if nothing else ran"
    Warning RefusedLater "refused-later" "An object is accepted, but the pods or Jobs that it makes would be refused"
    Warning NoNamespaceSelector "no-namespace-selector" "A ClusterQueue has no namespaceSelector, so it admits nobody"
    Warning UnitSlip "unit-slip" "An amount is valid, but probably has the wrong unit"
    Warning ConflictingDefinitions "conflicting-definitions" "Two definitions of one object disagree"
    Warning IneffectivePolicy "ineffective-policy" "A policy can have no effect"
    Warning CohortQuotaAdds "cohort-quota-adds" "A Cohort's quota looks like a cap, but adds to that of its members"
    Warning CohortCycle "cohort-cycle" "Cohorts are each other's parents"
    Warning InvalidConfiguration "invalid-configuration" "Kuota would not take this Configuration"
    Warning NotImplemented "not-implemented" "An object asks for a feature that Kuota stores but does not act on"
}

impl clap::ValueEnum for Code {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(self.summary()))
    }
}
