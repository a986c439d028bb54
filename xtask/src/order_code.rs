//! Turns Callgrind's profiles of the controller into a linker script that puts the functions in them side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use regex::Regex;

/// The least share of all profiles, in percent, that a function is in for each tier but that of the unused.
const TIERS: [usize; 4] = [50, 20, 8, 0];

#[derive(clap::Args)]
pub struct Arguments {
    /// The release build that was profiled
    binary: PathBuf,
    /// Each of an equally long stretch of a run
    #[arg(required = true)]
    profiles: Vec<PathBuf>,
}

pub fn run(Arguments { binary, profiles }: &Arguments) -> anyhow::Result<()> {
    let listing = Command::new("nm").args(["--defined-only", "--portability"]).arg(binary).output();
    let listing = listing.context("cannot run nm")?;
    ensure!(listing.status.success(), "nm cannot read {}", binary.display());
    let mut sightings = BTreeMap::<String, usize>::new();
    for path in profiles {
        let profile = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        for symbol in profile.lines().filter_map(|line| line.strip_prefix("fn=")).collect::<BTreeSet<_>>() {
            *sightings.entry(symbol.to_owned()).or_default() += 1;
        }
    }
    let listing = String::from_utf8(listing.stdout)?;
    let has_v0_names = listing.lines().any(|line| line.starts_with("_R") && line.contains("kuota_controller"));
    ensure!(has_v0_names, "{} was built without the rustflags of .cargo/config.toml", binary.display());
    let functions =
        listing.lines().filter_map(|line| line.split_once(' ')).filter(|(_, it)| it.starts_with(['t', 'T']));
    let tier_of = |symbol| {
        let seen = sightings.get(symbol).map_or(0, |seen| seen * 100);
        TIERS.iter().take_while(|percent| seen <= *percent * profiles.len()).count()
    };
    let uses: Vec<_> = functions.map(|(symbol, _)| (symbol, tier_of(symbol))).collect();
    println!("/* Written by .ci/order-code. build.rs says why. */\nSECTIONS {{ .text.controller : {{");
    patterns(&uses)?.iter().for_each(|pattern| println!("*(.text.{pattern})"));
    println!("*(.text.unlikely.*)\n}} }} INSERT BEFORE .text;");
    Ok(())
}

/// The functions that are used, tier by tier, each by as little of its name as tells it from those used less.
fn patterns(uses: &[(&str, usize)]) -> anyhow::Result<Vec<String>> {
    // The hash of a crate differs from build to build, and with its length so do the references back into a name.
    let varying = Regex::new("(Cs)[0-9A-Za-z]{9,11}_|(B)[0-9A-Za-z]{0,2}_")?;
    let mut tiers = BTreeMap::<String, usize>::new();
    for &(symbol, tier) in uses {
        let unnumbered = symbol.split_once('.').map_or(symbol, |(name, _)| name);
        let busiest = tiers.entry(varying.replace_all(unnumbered, "$1$2*_").into_owned()).or_insert(tier);
        *busiest = tier.min(*busiest);
    }
    let mut patterns = Vec::new();
    for tier in 0..TIERS.len() {
        let later: Vec<&String> = tiers.iter().filter(|(_, own)| **own > tier).map(|(name, _)| name).collect();
        let of_tier = tiers.iter().filter(|(_, own)| **own == tier).map(|(name, _)| shortest_pattern(name, &later));
        patterns.extend(of_tier.collect::<BTreeSet<_>>());
    }
    Ok(patterns)
}

/// `others` are sorted.
fn shortest_pattern(name: &String, others: &[&String]) -> String {
    let at = others.partition_point(|other| *other < name);
    let neighbours = others[at.saturating_sub(1)..].iter().take(2);
    let shared = neighbours.map(|other| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count()).max();
    match name.get(..=shared.unwrap_or(0)) {
        Some(start) => format!("{}*", start.trim_end_matches('*')),
        None => name.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_leaves_out_hashes_and_whatever_no_lesser_function_shares() {
        let uses = [
            ("_RNvCs0123456789a_5kuota5watchB2_", 0),
            ("_RNvCs0123456789a_5kuota5write.17", 0),
            ("_RNvCs0123456789a_5kuota5writeB2_4more", 3),
            ("_RNvCs0123456789a_5kuota5start", 3),
            ("_RNvCs0123456789a_5kuota5stale", 4),
            ("_RNvCs0123456789a_5kuota5wager", 4),
            ("malloc", 3),
        ];
        let [watch, write, start, more] = ["wat*", "write", "star*", "wr*"].map(|it| format!("_RNvCs*_5kuota5{it}"));
        assert_eq!(patterns(&uses).unwrap(), [watch, write, start, more, "m*".to_owned()]);
    }
}
