//! Dynamic resource allocation: what a pod's devices cost in quota. No device is ever allocated here.

mod charge;
mod inputs;
mod matching;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kuota_engine::{Name, Uid};

use crate::record::{ClaimTemplate, DeviceClass, DeviceSlice, Kind, Resources};
use crate::store::{Index, Table};
use matching::Matcher;

/// Why a workload's devices cannot be charged, which keeps it out of line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceTrouble {
    pub cause: DeviceCause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceCause {
    /// A kind is about to be listed.
    Unlisted,
    /// A kind cannot be listed.
    Unreadable,
    /// It asks in a way that has no fixed price.
    Uncountable,
    ClassUnmapped,
    TemplateMissing,
    ClassMissing,
    SelectorFails,
    TooFewDevices,
}

impl DeviceCause {
    pub(crate) fn saying(self, message: impl Into<String>) -> DeviceTrouble {
        DeviceTrouble { cause: self, message: message.into() }
    }

    /// As an explanation names it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unlisted => "Unsettled",
            Self::Unreadable => "DevicesUnreadable",
            Self::Uncountable => "DevicesUncountable",
            Self::ClassUnmapped => "DeviceClassUnmapped",
            Self::TemplateMissing => "ClaimTemplateMissing",
            Self::ClassMissing => "DeviceClassMissing",
            Self::SelectorFails => "DeviceSelectorFails",
            Self::TooFewDevices => "TooFewDevices",
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Devices {
    pub templates: Table<ClaimTemplate>,
    pub classes: Table<DeviceClass>,
    pub slices: Table<DeviceSlice>,
    /// A kind that is absent has not been listed yet. The error says why it cannot be.
    listed: BTreeMap<Kind, Result<(), String>>,
    /// The class that the scheduler would take for each extended resource.
    backers: BTreeMap<Name, Name>,
    selective_templates: usize,
    /// The workloads without quota, by the namespace and name of each template that they use.
    claimants: Index<(Name, Name), Uid>,
    /// Those without quota whose charge a class would change even with no mapping.
    unmapped_users: BTreeSet<Uid>,
    memo: Mutex<Memo>,
}

/// Shapes are worked out at every plan, and selectors are far too slow for that.
#[derive(Debug, Default)]
struct Memo {
    prices: HashMap<ClaimTemplate, Result<Resources, DeviceTrouble>>,
    matcher: Matcher,
}

impl Devices {
    fn memo(&self) -> MutexGuard<'_, Memo> {
        self.memo.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn require(&self, kind: Kind, plural: &str) -> Result<(), DeviceTrouble> {
        match self.listed.get(&kind) {
            Some(Ok(())) => Ok(()),
            Some(Err(problem)) => Err(DeviceCause::Unreadable.saying(format!("Kuota cannot list {plural}: {problem}"))),
            None => Err(DeviceCause::Unlisted.saying(format!("Kuota has yet to list {plural}"))),
        }
    }
}
