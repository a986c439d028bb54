//! The nodes of each flavor, for those who want to show them.

use std::collections::BTreeMap;

use super::Land;
use super::map::Map;
use crate::{Amount, Chart, Name, Plot, Stock};

impl Land {
    pub fn charts(&self) -> Vec<Chart> {
        let chart = |map: &Map| Chart {
            flavor: map.flavor.clone(),
            topology: map.spec.topology.clone().unwrap_or_default(),
            levels: map.levels.clone(),
            plots: self.plots(map),
            unlabelled: map.unlabelled.clone().into_iter().collect(),
        };
        self.maps.values().map(chart).collect()
    }

    fn plots(&self, map: &Map) -> Vec<Plot> {
        let mut plots = Vec::new();
        for (upper, siblings) in &map.members {
            for members in Vec::from_iter(siblings).chunk_by(|left, right| left.0 == right.0) {
                let path = upper.iter().chain([&members[0].0]).cloned().collect();
                plots.push(self.plot(map, path, members.iter().map(|(_, name)| name)));
            }
        }
        plots
    }

    fn plot<'a>(&self, map: &Map, path: Vec<Name>, members: impl ExactSizeIterator<Item = &'a Name>) -> Plot {
        let (nodes, mut usable_nodes, mut totals) = (members.len() as u32, 0, BTreeMap::<&Name, Amount>::new());
        for node in members.filter_map(|name| self.node(name)).filter(|node| node.usable) {
            usable_nodes += 1;
            node.allocatable.iter().for_each(|(resource, amount)| *totals.entry(resource).or_default() += *amount);
        }
        let reserves =
            self.sites.find(&map.address(&path)).into_iter().flat_map(|site| self.sites.get(site).reserves());
        let stocks = reserves.map(|(resource, reserve)| Stock {
            resource: resource.clone(),
            allocatable: totals.get(resource).copied().unwrap_or_default(),
            placed: reserve.vacated - reserve.now,
            free: reserve.now.max(Amount::ZERO),
        });
        let mut stocks: Vec<_> = stocks.filter(|it| it.allocatable.max(it.placed) > Amount::ZERO).collect();
        stocks.sort_by(|left, right| left.resource.cmp(&right.resource));
        Plot { path, nodes, usable_nodes, stocks }
    }
}
