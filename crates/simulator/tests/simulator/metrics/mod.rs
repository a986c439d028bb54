//! The values of the metrics, read from the text that Prometheus gets.

mod gauges;
mod totals;

use std::collections::BTreeMap;

use kuota_engine::Selector;
use kuota_lifecycle::measures::Census;
use kuota_lifecycle::{Lifecycle, MetricSettings, Settings};
use kuota_metrics::{Replica, render};

use crate::scene::Scene;

/// Each series about queues with its value, written without `kueue_`, quotes or `replica_role`.
#[derive(Debug, PartialEq)]
pub struct Scrape(BTreeMap<String, String>);

fn measuring_all() -> Settings {
    let metrics = MetricSettings { cluster_queue_resources: true, local_queues: Some(Selector::default()) };
    Settings { metrics, ..Settings::default() }
}

fn text_of(lifecycle: &Lifecycle, replica: &Replica) -> String {
    let mut census = Census::default();
    while !census.take_slice(lifecycle) {}
    render(Some(&census), replica)
}

impl Scene {
    pub fn scrape(&self) -> Scrape {
        Scrape::of(&self.lifecycle)
    }
}

impl Scrape {
    fn of(lifecycle: &Lifecycle) -> Self {
        let mut all = BTreeMap::new();
        for line in text_of(lifecycle, &Replica::default()).lines().filter(|line| line.contains("replica_role=")) {
            let line = line.replace('"', "").replace(",replica_role=standalone", "");
            let line = line.replace("replica_role=standalone,", "");
            let (series, value) = line.trim_start_matches("kueue_").rsplit_once(' ').expect("a value");
            assert_eq!(all.insert(series.to_owned(), value.to_owned()), None, "{series} comes twice");
        }
        Self(all)
    }

    /// Each line is a series and its value, or `absent`.
    #[track_caller]
    pub fn shows(&self, expected: &str) {
        for (series, value) in expected.lines().filter_map(|line| line.trim().rsplit_once(' ')) {
            let name = series.split('{').next().unwrap_or_default();
            let found = self.0.get(series).map_or("absent", String::as_str);
            assert_eq!(found, value, "{series}, among {:#?}", self.containing(name));
        }
    }

    fn containing(&self, text: &str) -> Vec<String> {
        let found = self.0.iter().filter(|(series, _)| series.contains(text));
        found.map(|(series, value)| format!("{series} {value}")).collect()
    }
}
