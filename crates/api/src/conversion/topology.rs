//! Topology assignments: `v1beta1` lists every domain, and `v1beta2` packs runs of domains into slices.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::json::{put, take};
use crate::v1beta1::TopologyDomainAssignment as Domain;
use crate::v1beta2::{SliceIndividualValues, SliceLevelValues, SlicePodCounts, TopologyAssignmentSlice as Slice};

const MAX_SLICES: usize = 1000;
const MAX_DOMAINS_PER_SLICE: usize = 100_000;
const MAX_PART_LENGTH: usize = 63;
/// The most domains in one Workload: each holds a pod, and Kubernetes supports this many pods in a cluster.
const MAX_DOMAINS: usize = 150_000;
/// The most that their label values may take, counting a few bytes extra for each.
const MAX_VALUE_BYTES: usize = 16 << 20;
const VALUE_OVERHEAD_BYTES: usize = 16;

/// How a list of domains was cut into slices. It holds no domain, so it cannot change what an assignment means.
pub(super) type Packing = Vec<SliceShape>;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SliceShape {
    domains: usize,
    /// For each level, the bytes of the prefix and the suffix, or nothing if the value is universal.
    levels: Vec<Option<(usize, usize)>>,
    universal: bool,
}

/// The size of what has been expanded so far. A few bytes of slices can stand for billions of domains.
#[derive(Default)]
pub(super) struct Budget {
    domains: usize,
    bytes: usize,
}

impl Budget {
    fn charge(&mut self, slices: &[Slice]) -> Result<(), String> {
        for slice in slices {
            self.domains = self.domains.saturating_add(domain_count(slice));
            for level in &slice.values_per_level {
                let (repeated, roots) = match &level.individual {
                    Some(values) => (values.prefix.len() + values.suffix.len(), values.roots.as_slice()),
                    None => (level.universal.as_ref().map_or(0, String::len), [].as_slice()),
                };
                let repeated = (repeated + VALUE_OVERHEAD_BYTES).saturating_mul(domain_count(slice));
                self.bytes = self.bytes.saturating_add(repeated).saturating_add(roots.iter().map(String::len).sum());
            }
        }
        if self.domains > MAX_DOMAINS || self.bytes > MAX_VALUE_BYTES {
            return Err(format!(
                "domainCount must add up to at most {MAX_DOMAINS} in a workload, with at most {} MiB of label values",
                MAX_VALUE_BYTES >> 20
            ));
        }
        Ok(())
    }
}

/// Checks that the slices of all a Workload's assignments can be shown in `v1beta1`.
pub(crate) fn check_expandable<'a>(mut assignments: impl Iterator<Item = &'a [Slice]>) -> Result<(), String> {
    let mut budget = Budget::default();
    assignments.try_for_each(|slices| budget.charge(slices))
}

/// Replaces `slices` with `domains`. Returns the packing, unless [`pack`] would choose the same one.
pub(super) fn expand(assignment: &mut Value, budget: &mut Budget) -> Result<Option<Packing>, String> {
    let Some(slices) = take(assignment, "slices") else { return Ok(None) };
    let slices: Vec<Slice> = serde_json::from_value(slices).map_err(|error| format!("slices: {error}"))?;
    let (domains, packing) = list(&slices, budget)?;
    put(assignment, "domains", json!(domains));
    Ok(packing)
}

pub(super) fn list(slices: &[Slice], budget: &mut Budget) -> Result<(Vec<Domain>, Option<Packing>), String> {
    budget.charge(slices)?;
    let each_domain = slices.iter().flat_map(|slice| (0..domain_count(slice)).map(move |index| domain(slice, index)));
    let domains: Vec<Domain> =
        each_domain.collect::<Option<_>>().ok_or("each slice must give values and a count for domainCount domains")?;
    let packing: Packing = slices.iter().map(shape_of).collect();
    let needed = packing != tightest_packing(&domains);
    Ok((domains, needed.then_some(packing)))
}

/// Replaces `domains` with `slices`, packed as they were before if the domains still allow it.
pub(super) fn pack(assignment: &mut Value, earlier: Option<Packing>) -> Result<(), String> {
    let Some(domains) = take(assignment, "domains") else { return Ok(()) };
    let domains: Vec<Domain> = serde_json::from_value(domains).map_err(|error| format!("domains: {error}"))?;
    let levels = assignment["levels"].as_array().map(Vec::len).or(domains.first().map(|first| first.values.len()));
    if domains.iter().any(|domain| Some(domain.values.len()) != levels) {
        return Err("each of the domains must have one value for each of the levels".into());
    }
    let slices = earlier
        .and_then(|packing| cut(&domains, &packing))
        .or_else(|| cut(&domains, &tightest_packing(&domains)))
        .ok_or("the values of the domains must be label values, of at most 63 characters")?;
    put(assignment, "slices", json!(slices));
    Ok(())
}

fn domain_count(slice: &Slice) -> usize {
    usize::try_from(slice.domain_count).unwrap_or(0)
}

fn domain(slice: &Slice, index: usize) -> Option<Domain> {
    let value = |level: &SliceLevelValues| match &level.individual {
        Some(values) => Some([&values.prefix, values.roots.get(index)?, &values.suffix].map(String::as_str).concat()),
        None => level.universal.clone(),
    };
    Some(Domain {
        values: slice.values_per_level.iter().map(value).collect::<Option<_>>()?,
        count: slice.pod_counts.universal.or_else(|| slice.pod_counts.individual.get(index).copied())?,
    })
}

fn shape_of(slice: &Slice) -> SliceShape {
    let affixes = |values: &SliceIndividualValues| (values.prefix.len(), values.suffix.len());
    SliceShape {
        domains: domain_count(slice),
        levels: slice.values_per_level.iter().map(|level| level.individual.as_ref().map(affixes)).collect(),
        universal: slice.pod_counts.universal.is_some(),
    }
}

/// As few slices as the schema allows, each with everything that its domains share taken out.
fn tightest_packing(domains: &[Domain]) -> Packing {
    let shape = |run: &[Domain]| SliceShape {
        domains: run.len(),
        levels: (0..run[0].values.len()).map(|level| shared_affixes(&values_at(run, level))).collect(),
        universal: run.iter().all(|domain| domain.count == run[0].count),
    };
    domains.chunks(MAX_DOMAINS_PER_SLICE).map(shape).collect()
}

fn values_at(run: &[Domain], level: usize) -> Vec<&str> {
    run.iter().map(|domain| domain.values.get(level).map_or("", String::as_str)).collect()
}

/// The bytes that all values start and end with, or nothing if they are all the same.
fn shared_affixes(values: &[&str]) -> Option<(usize, usize)> {
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take(MAX_PART_LENGTH).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let first = values.first()?;
    if fits(first) && values.iter().all(|value| value == first) {
        return None;
    }
    let suffix = values.iter().fold(first.len(), |known, value| match &first[first.len() - known..] {
        end if fits(end) && value.ends_with(end) => known,
        end => shared(end.chars().rev(), value.chars().rev()),
    });
    let heads = values.iter().map(|value| &value[..value.len() - suffix]);
    let prefix = heads.fold(first.len(), |known, head| match &first[..known] {
        start if fits(start) && head.starts_with(start) => known,
        start => shared(start.chars(), head.chars()),
    });
    Some((prefix, suffix))
}

fn fits(part: &str) -> bool {
    part.len() <= MAX_PART_LENGTH || part.chars().count() <= MAX_PART_LENGTH
}

/// The slices that say exactly `domains` in the given packing, if there are any that the schema accepts.
fn cut(mut domains: &[Domain], packing: &[SliceShape]) -> Option<Vec<Slice>> {
    let mut slices = Vec::new();
    for shape in packing {
        let (run, rest) = domains.split_at_checked(shape.domains)?;
        slices.push(slice(run, shape)?);
        domains = rest;
    }
    (domains.is_empty() && slices.len() <= MAX_SLICES).then_some(slices)
}

fn slice(run: &[Domain], shape: &SliceShape) -> Option<Slice> {
    let first = run.first()?;
    let has_lists = !shape.universal || shape.levels.iter().any(Option::is_some);
    if shape.levels.len() != first.values.len() || has_lists && run.len() > MAX_DOMAINS_PER_SLICE {
        return None;
    }
    let pod_counts = if shape.universal {
        run.iter()
            .all(|domain| domain.count == first.count)
            .then(|| SlicePodCounts::default().universal(first.count))?
    } else {
        SlicePodCounts::default().individual(run.iter().map(|domain| domain.count).collect::<Vec<_>>())
    };
    let levels = shape.levels.iter().enumerate().map(|(level, affixes)| level_values(&values_at(run, level), *affixes));
    Some(Slice {
        domain_count: run.len().try_into().ok()?,
        values_per_level: levels.collect::<Option<_>>()?,
        pod_counts,
    })
}

fn level_values(values: &[&str], affixes: Option<(usize, usize)>) -> Option<SliceLevelValues> {
    let first = *values.first()?;
    let Some((prefix, suffix)) = affixes else {
        let is_universal = fits(first) && values.iter().all(|value| *value == first);
        return is_universal.then(|| SliceLevelValues::default().universal(first.to_owned()));
    };
    let (prefix, suffix) = (first.get(..prefix)?, first.get(first.len().checked_sub(suffix)?..)?);
    let root =
        |value: &&str| value.strip_prefix(prefix)?.strip_suffix(suffix).filter(|root| fits(root)).map(Into::into);
    let roots = values.iter().map(root).collect::<Option<_>>()?;
    let individual = SliceIndividualValues { prefix: prefix.into(), suffix: suffix.into(), roots };
    (fits(prefix) && fits(suffix)).then(|| SliceLevelValues::default().individual(individual))
}
