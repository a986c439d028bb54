//! A `topologyAssignment`, which packs runs of domains into slices so that a hundred thousand fit in one object.

use kuota_engine::{Domain, Name, Placement};
use serde_json::{Value, json};

use crate::json::{compact, count, items, name, text};

const MOST_SLICES: usize = 1000;
const MOST_DOMAINS_PER_SLICE: usize = 100_000;
/// Each holds a pod, and Kubernetes supports this many in a cluster. A few bytes of slices can stand for billions.
const MOST_DOMAINS: usize = 150_000;
/// About what a slice takes with no value in it.
const SLICE_BYTES: usize = 100;

/// `None` if there is none, or its parts do not add up.
pub(crate) fn read(assignment: &Value) -> Option<Placement> {
    let levels: Vec<Name> = assignment["levels"].as_array()?.iter().map(name).collect();
    let mut domains = Vec::new();
    for slice in items(&assignment["slices"]) {
        let size = usize::try_from(count(&slice["domainCount"])?).ok()?;
        let (columns, counts) = (items(&slice["valuesPerLevel"]), &slice["podCounts"]);
        if columns.len() != levels.len() || size > MOST_DOMAINS - domains.len() {
            return None;
        }
        for at in 0..size {
            let values = columns.iter().map(|column| value_at(column, at)).collect::<Option<_>>()?;
            domains.push(Domain { values, pods: count(counts.get("universal").unwrap_or(&counts["individual"][at]))? });
        }
    }
    domains.shrink_to_fit();
    Some(Placement { levels, domains })
}

fn value_at(column: &Value, at: usize) -> Option<Name> {
    let Some(each) = column.get("individual") else { return column["universal"].as_str().map(Name::from) };
    Some([text(&each["prefix"]), each["roots"][at].as_str()?, text(&each["suffix"])].concat().into())
}

pub(crate) fn write(Placement { levels, domains }: &Placement) -> Value {
    let slices: Value = smallest_cut(domains).into_iter().map(slice).collect();
    Value::from_iter([("levels", levels.iter().map(Name::as_str).collect()), ("slices", slices)])
}

/// The nodes of one pool share most of their name. So the domains, whose order is that of the ranks and must stay, are
/// cut where their lowest values differ within the first so many characters, for whichever number saves the most.
fn smallest_cut(domains: &[Domain]) -> Vec<&[Domain]> {
    fn lowest(domain: &Domain) -> &str {
        domain.values.last().map_or("", Name::as_str)
    }
    let common = |one: &Domain, next: &Domain| shared_start(lowest(one), lowest(next));
    let mut lengths: Vec<usize> = domains.windows(2).map(|pair| common(&pair[0], &pair[1])).collect();
    lengths.push(0);
    lengths.sort_unstable();
    // Each gap below a length is a cut, so only the shortest leave few enough slices.
    lengths.truncate(MOST_SLICES - MOST_DOMAINS.div_ceil(MOST_DOMAINS_PER_SLICE) + 1);
    lengths.dedup();
    let cuts = lengths.into_iter().map(|least| {
        let runs = domains.chunk_by(|one, next| common(one, next) >= least);
        runs.flat_map(|run| run.chunks(MOST_DOMAINS_PER_SLICE)).collect::<Vec<_>>()
    });
    cuts.min_by_key(|runs| runs.iter().map(|run| bytes_of(run)).sum::<usize>()).unwrap_or_default()
}

fn bytes_of(run: &[Domain]) -> usize {
    let column_bytes = |column: Vec<&str>| match affixes(&column) {
        Some((prefix, suffix)) => {
            column.iter().map(|value| value.len() + 3).sum::<usize>() - (prefix + suffix) * (run.len() - 1)
        }
        None => column[0].len(),
    };
    SLICE_BYTES + columns(run).map(column_bytes).sum::<usize>() + if has_one_count(run) { 0 } else { 2 * run.len() }
}

fn slice(run: &[Domain]) -> Value {
    let values = columns(run).map(|column| {
        let first = column[0];
        let Some((prefix, suffix)) = affixes(&column) else { return json!({"universal": first}) };
        let roots: Value = column.iter().map(|value| &value[prefix..value.len() - suffix]).collect();
        let [prefix, suffix] =
            [&first[..prefix], &first[first.len() - suffix..]].map(|it| Some(it).filter(|it| !it.is_empty()));
        compact! {"individual": compact! {"prefix": prefix, "suffix": suffix, "roots": roots}}
    });
    let counts = match has_one_count(run) {
        true => json!({"universal": run[0].pods}),
        false => json!({"individual": run.iter().map(|domain| domain.pods).collect::<Value>()}),
    };
    compact! {"domainCount": run.len(), "valuesPerLevel": values.collect::<Value>(), "podCounts": counts}
}

/// The values of a run, which is never empty, level by level.
fn columns(run: &[Domain]) -> impl Iterator<Item = Vec<&str>> {
    (0..run[0].values.len()).map(|level| run.iter().map(|it| it.values.get(level).map_or("", Name::as_str)).collect())
}

fn has_one_count(run: &[Domain]) -> bool {
    run.iter().all(|domain| domain.pods == run[0].pods)
}

/// The bytes that all values start and end with, or `None` if they are all the same.
fn affixes(values: &[&str]) -> Option<(usize, usize)> {
    let first = *values.first().filter(|first| values.iter().any(|value| value != *first))?;
    let prefix = values.iter().fold(first, |start, value| &start[..shared_start(start, value)]).len();
    let tail = |value: &&str| shared_end(&first[prefix..], &value[prefix..]);
    Some((prefix, values.iter().map(tail).min()?))
}

/// In bytes, of whole characters.
fn shared_start(one: &str, other: &str) -> usize {
    one.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count())
}

fn shared_end(one: &str, other: &str) -> usize {
    let bytes = one.bytes().rev().zip(other.bytes().rev()).take_while(|(one, other)| one == other).count();
    one.len() - one.ceil_char_boundary(one.len() - bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_hosts(hosts: impl IntoIterator<Item = String>) -> Placement {
        let domains = hosts.into_iter().map(|host| Domain { values: [host.into()].into(), pods: 8 });
        Placement { levels: vec!["kubernetes.io/hostname".into()], domains: domains.collect() }
    }

    #[test]
    fn every_spelling_is_read_and_what_does_not_add_up_is_not() {
        let racks = json!({"individual": {"prefix": "r", "suffix": "x", "roots": ["", "2"]}});
        let mut assignment = json!({"levels": ["block", "rack"], "slices": [
            {"domainCount": 2, "valuesPerLevel": [{"universal": "a"}, racks], "podCounts": {"individual": [3, 1]}},
            {"domainCount": 1, "valuesPerLevel": [{"individual": {"roots": ["b"]}}, {"universal": ""}], "podCounts": {"universal": 2}},
        ]});
        let placement = read(&assignment).unwrap();
        let spelt = placement.domains.iter().map(|it| format!("{}/{}={}", it.values[0], it.values[1], it.pods));
        assert_eq!(spelt.collect::<Vec<_>>(), ["a/rx=3", "a/r2x=1", "b/=2"]);
        assert_eq!(read(&write(&placement)), Some(placement));

        assignment["slices"][0]["domainCount"] = 3.into();
        assert_eq!(read(&assignment), None);
        let bomb =
            json!({"domainCount": i32::MAX, "valuesPerLevel": [{"universal": "a"}], "podCounts": {"universal": 1}});
        assert_eq!(read(&json!({"levels": ["rack"], "slices": [bomb]})), None);
    }

    #[test]
    fn values_that_overlap_themselves_survive() {
        for hosts in
            [&["aa", "aaa"][..], &["a", "aba", "ab"], &["é1é", "é22é"], &["éĩ", "èé"], &["", "a"], &["one"], &[]]
        {
            let placement = on_hosts(hosts.iter().map(|host| host.to_string()));
            assert_eq!(read(&write(&placement)), Some(placement));
        }
    }

    #[test]
    fn a_huge_gang_fits_in_one_object() {
        let scattered = |node: u32| node.wrapping_mul(2_654_435_761);
        let pooled =
            |node: u32| format!("gke-training-cluster-pool-{:08x}-{:04x}", scattered(node / 250), node % 250 * 251);
        let plain = |node| format!("{:06x}", scattered(node) >> 8);
        for hosts in [Vec::from_iter((0..120_000).map(pooled)), Vec::from_iter((0..120_000).map(plain))] {
            let placement = on_hosts(hosts);
            let assignment = write(&placement);
            let sizes = items(&assignment["slices"]).iter().map(|slice| count(&slice["domainCount"]).unwrap());
            assert!(sizes.len() <= 1000 && sizes.max() <= Some(100_000));
            assert!(assignment.to_string().len() < 1_200_000, "etcd takes 1.5 MiB");
            assert!(read(&assignment) == Some(placement));
        }
    }
}
