//! Which published devices a selector matches.

use std::collections::{BTreeMap, HashMap};

use kuota_engine::Name;
use kuota_selectors::Selector;

use super::DeviceCause::SelectorFails;
use super::DeviceTrouble;
use crate::record::{DeviceSlice, Stored};
use crate::store::Table;

/// Beyond this all are forgotten, so that selectors which name single devices cannot fill the memory.
const MOST_SELECTORS: usize = 256;
const LONGEST_EXCERPT: usize = 120;
pub(super) const OWN: &str = "its selector";

/// Judges each device once for each selector, so a change costs only the slice that changed.
#[derive(Debug, Default)]
pub(super) struct Matcher(HashMap<Name, Known>);

#[derive(Debug)]
struct Known {
    selector: Result<Selector, String>,
    /// By the name of the slice and the position of the device.
    verdicts: HashMap<Name, Box<[Option<bool>]>>,
}

impl Matcher {
    /// Each selector comes with what a message calls it. The first that is false ends the trial.
    pub fn matches(
        &mut self,
        selectors: &[(&str, &Name)],
        slice: &Stored<DeviceSlice>,
        at: usize,
    ) -> Result<bool, DeviceTrouble> {
        for (title, text) in selectors {
            if !self.known(text).verdict(slice, at).map_err(|problem| failure(title, text, &problem))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A request's own selector is at fault even while there is no device to try it on.
    pub fn vet(&mut self, text: &Name) -> Result<(), DeviceTrouble> {
        self.known(text).selector.as_ref().map(drop).map_err(|problem| failure(OWN, text, problem))
    }

    pub fn forget(&mut self, slice: &Name) {
        self.0.values_mut().for_each(|known| drop(known.verdicts.remove(slice)));
    }

    fn known(&mut self, text: &Name) -> &mut Known {
        if self.0.len() >= MOST_SELECTORS && !self.0.contains_key(text) {
            self.0.clear();
        }
        self.0.entry(text.clone()).or_insert_with(|| Known {
            selector: Selector::compile(text).map_err(|problem| format!("cannot be used: {problem}")),
            verdicts: HashMap::new(),
        })
    }
}

impl Known {
    fn verdict(&mut self, slice: &Stored<DeviceSlice>, at: usize) -> Result<bool, String> {
        let selector = self.selector.as_ref().map_err(String::clone)?;
        let verdicts = self.verdicts.entry(slice.meta.name.clone());
        let verdict = &mut verdicts.or_insert_with(|| vec![None; slice.devices.len()].into())[at];
        if let Some(known) = verdict {
            return Ok(*known);
        }
        let device = &slice.devices[at];
        let failure =
            |problem| format!("fails on device {} of ResourceSlice {}: {problem}", device.name, slice.meta.name);
        Ok(*verdict.insert(selector.matches(&slice.driver, &device.traits).map_err(failure)?))
    }
}

fn failure(title: &str, text: &str, problem: &str) -> DeviceTrouble {
    let excerpt = text.split_whitespace().collect::<Vec<_>>().join(" ");
    SelectorFails.saying(format!("{title} `{excerpt:.LONGEST_EXCERPT$}` {problem}"))
}

/// The newest generation of each of the driver's pools, unless that is still being published.
pub(super) fn whole_pools<'a>(
    slices: &'a Table<DeviceSlice>,
    driver: &Name,
) -> impl Iterator<Item = &'a Stored<DeviceSlice>> + use<'a> {
    let mut pools = BTreeMap::<&Name, Vec<&Stored<DeviceSlice>>>::new();
    for slice in slices.iter().filter(|slice| slice.driver == *driver) {
        let pool = pools.entry(&slice.pool).or_default();
        pool.retain(|earlier| earlier.generation >= slice.generation);
        pool.extend(pool.first().is_none_or(|first| first.generation == slice.generation).then_some(slice));
    }
    pools.into_values().filter(|pool| pool.first().is_some_and(|first| first.pool_size == pool.len() as i64)).flatten()
}
