//! Remedies that let pods lie further apart.

use kuota_engine::{Name, PodSetShape, Span};

use super::bench::Bench;
use super::edit::Edit;
use super::needs::Needs;

fn required(set: &PodSetShape) -> Option<&Name> {
    if let Span::Required(level) = &set.topology.as_ref()?.span { Some(level) } else { None }
}

/// The narrowest wider level that starts it, or else the same level as a preference. The sets of a group must ask for
/// the same, and so change together.
pub(super) fn wider_spread(bench: &mut Bench<'_>, needs: &Needs) -> Vec<Vec<Edit>> {
    let (entry, mut found) = (bench.entry, Vec::new());
    for choice in &needs.choices {
        let Some(own) = choice.pod_sets.iter().find_map(|&at| required(&entry.shape.pod_sets[at])) else { continue };
        let levels = choice.offers.iter().map(|offer| &offer.levels).filter(|levels| levels.contains(own));
        let wider = levels.flat_map(|levels| levels.iter().rev().skip_while(|level| *level != own).skip(1));
        let mut edits = wider.map(|level| (level, true)).chain([(own, false)]).map(|(level, required)| {
            Vec::from_iter(choice.pod_sets.iter().map(|&pod_set| Edit::Spread {
                pod_set,
                level: level.clone(),
                required,
            }))
        });
        found.extend(edits.find(|edits| bench.starts(edits)));
    }
    found
}
