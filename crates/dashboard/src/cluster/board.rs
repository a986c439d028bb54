//! The cluster at one moment, worked out once for every viewer.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use kuota_engine::{Chart, Name};
use kuota_lifecycle::record::{Body, Kind, LocalQueue, Stored, Workload};
use kuota_snapshot::{Division, Snapshot};

use super::panel::Ground;
use super::{Key, Node, Panel, Row};

pub(super) const PANELS: NonZeroUsize = NonZeroUsize::new(128).expect("it is not zero");

pub struct Board {
    pub built: Instant,
    pub snapshot: Snapshot,
    /// By namespace and the Workload's name.
    pub rows: Vec<Arc<Row>>,
    /// The cohort trees, depth first.
    pub nodes: Vec<Node>,
    pub locals: BTreeMap<Key, Local>,
    /// Those with a LocalQueue or a Workload.
    pub namespaces: BTreeSet<Name>,
    /// The one namespace that is followed, if not all are.
    pub only: Option<Name>,
    /// The plural of a kind that could not be read in full, and that the engine needs.
    pub gap: Option<String>,
    panels: Vec<Arc<Panel>>,
    /// The position of the panel that has the nodes.
    of_nodes: usize,
    /// Positions in `nodes`, by name and whether it is a cohort.
    positions: HashMap<(String, bool), usize>,
}

pub type Local = Stored<LocalQueue>;

/// The one namespace that is followed, and the controller's word on its workloads' places in line, from 0.
pub type Excerpt = (Name, HashMap<Key, usize>);

impl Board {
    /// It takes over what still holds of `last`, which must be from the same reading of the cluster.
    pub fn build(snapshot: Snapshot, excerpt: Option<Excerpt>, last: Option<&Self>, panels: NonZeroUsize) -> Self {
        static EDITIONS: AtomicU64 = AtomicU64::new(0);
        let (edition, built, gap) = (EDITIONS.fetch_add(1, Ordering::Relaxed), Instant::now(), snapshot.vital_gap());
        let (only, places) = excerpt.unzip();
        let ground = Ground { edition, snapshot: &snapshot, is_whole: gap.is_none(), places: places.as_ref() };
        // Places from the controller change with work that is not in the snapshot.
        let last = last.filter(|last| last.gap == gap && places.is_none());
        let Division { portions, of_workloads, of_nodes } = snapshot.divide(panels);
        let panel = |(at, portion)| {
            let kept: Option<&Arc<Panel>> = last.and_then(|last| last.panels.get(at));
            let kept = kept.filter(|kept| kept.holds_for(&portion, snapshot.now()));
            kept.cloned().unwrap_or_else(|| Arc::new(Panel::build(&ground, at, portion)))
        };
        let panels: Vec<_> = portions.into_iter().enumerate().map(panel).collect();

        let mut untaken: Vec<_> = panels.iter().map(|panel| panel.rows.iter()).collect();
        let rows: Vec<_> = of_workloads.into_iter().filter_map(|at| untaken[at].next()).cloned().collect();
        let mut nodes: Vec<_> = panels.iter().flat_map(|panel| &panel.nodes).cloned().collect();
        nodes.sort_by(|left, right| left.root.cmp(&right.root));
        let positions = nodes.iter().enumerate().map(|(at, node)| ((node.member.name.clone(), node.is_cohort()), at));
        let (positions, locals) = (positions.collect(), locals(&snapshot));
        let namespaces = rows.chunk_by(|left, right| left.namespace() == right.namespace());
        let namespaces = namespaces.map(|rows| rows[0].namespace()).chain(locals.keys().map(|(it, _)| it));
        let namespaces = namespaces.chain(&only).cloned().collect();
        Self { built, snapshot, rows, nodes, locals, namespaces, only, gap, panels, of_nodes, positions }
    }

    /// Whether it holds all that the engine needs to speak for the controller.
    pub fn is_whole(&self) -> bool {
        self.gap.is_none()
    }

    pub fn row(&self, namespace: &str, name: &str) -> Option<&Row> {
        let found =
            self.rows.binary_search_by(|row| (row.namespace().as_str(), row.name.as_str()).cmp(&(namespace, name)));
        Some(&self.rows[found.ok()?])
    }

    pub fn workload(&self, row: &Row) -> Option<&Stored<Workload>> {
        self.snapshot.workload(row.namespace(), &row.name)
    }

    pub fn queue(&self, name: &str) -> Option<&Node> {
        self.nodes.get(*self.positions.get(&(name.to_owned(), false))?)
    }

    /// The cohort, and then all that is below it.
    pub fn cohort(&self, name: &str) -> Option<&[Node]> {
        let nodes = self.nodes.get(*self.positions.get(&(name.to_owned(), true))?..)?;
        let depth = nodes.first()?.member.depth;
        Some(&nodes[..=nodes[1..].iter().take_while(|node| node.member.depth > depth).count()])
    }

    /// `None` if the flavor has no topology, or its nodes are not known.
    pub fn chart(&self, flavor: &str) -> Option<&Chart> {
        let is_known = ![Kind::Node, Kind::Pod].into_iter().any(|kind| self.snapshot.lacks(kind));
        self.panels[self.of_nodes].charts().iter().find(|chart| is_known && chart.flavor == flavor)
    }

    pub fn panel_of(&self, row: &Row) -> &Panel {
        &self.panels[row.panel]
    }

    pub fn panel_around(&self, node: &Node) -> &Panel {
        &self.panels[node.panel]
    }
}

fn locals(snapshot: &Snapshot) -> BTreeMap<Key, Local> {
    let locals = snapshot.records(Kind::LocalQueue).filter_map(|record| {
        let (Body::LocalQueue(queue), meta) = (&record.body, record.meta.clone()) else { return None };
        Some(((meta.namespace.clone(), meta.name.clone()), Stored { meta, body: (**queue).clone() }))
    });
    locals.collect()
}
