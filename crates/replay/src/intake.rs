//! Puts a job in the engine's terms under one configuration, by asking the lifecycle what it would make of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kuota_engine::{Name, Shape, Shared, Span, Standing, TopologyRequest, Waiting};
use kuota_lifecycle::record::{
    Arrangement, Body, ClassReference, Container, Kind, Meta, Pod, PodSet, PodSetSize, Requirements, Stored, Workload,
};
use kuota_lifecycle::{Lifecycle, domain_noun};
use kuota_snapshot::Snapshot;

use crate::{Demand, Job, Priority, Sender};

/// A log in which no two jobs are alike must not fill the memory with what is never asked for again.
const MOST_REMEMBERED: usize = 1 << 16;

/// Where the jobs of logs go.
#[derive(Clone, Default)]
pub(crate) struct Routes {
    /// By the queue that a log names.
    pub named: BTreeMap<String, String>,
    pub otherwise: Option<String>,
    /// For a name that several namespaces have.
    pub namespace: Name,
}

/// Namespace and name.
type LocalQueue = (Name, Name);

pub(crate) struct Intake<'a> {
    pub lifecycle: Lifecycle,
    routes: &'a Routes,
    by_name: BTreeMap<Name, Vec<LocalQueue>>,
    by_cluster_queue: BTreeMap<Name, Vec<LocalQueue>>,
    /// Only in these does a job's shape depend on its namespace.
    with_own_shapes: BTreeSet<Name>,
    /// Of every topology.
    levels: BTreeSet<Name>,
    standings: HashMap<Shared<Sender>, Result<Standing, Name>>,
    shapes: HashMap<(Option<Name>, Shared<Demand>), Shared<Shape>>,
}

impl<'a> Intake<'a> {
    pub fn new(snapshot: &Snapshot, routes: &'a Routes) -> Self {
        let (mut by_name, mut by_cluster_queue) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for record in snapshot.records(Kind::LocalQueue) {
            let Body::LocalQueue(queue) = &record.body else { continue };
            let key = (record.meta.namespace.clone(), record.meta.name.clone());
            by_name.entry(key.1.clone()).or_default().push(key.clone());
            by_cluster_queue.entry(queue.cluster_queue.clone()).or_default().push(key);
        }
        let shaping = snapshot.records(Kind::LimitRange).chain(snapshot.records(Kind::ClaimTemplate));
        let with_own_shapes = shaping.map(|record| record.meta.namespace.clone()).collect();
        let topologies = snapshot.records(Kind::Topology);
        let levels = topologies.flat_map(|it| if let Body::Topology(levels) = &it.body { &levels[..] } else { &[] });
        let levels = levels.cloned().collect();
        let (standings, shapes) = Default::default();
        Self {
            lifecycle: snapshot.lifecycle(),
            routes,
            by_name,
            by_cluster_queue,
            with_own_shapes,
            levels,
            standings,
            shapes,
        }
    }

    /// How it enters the line, or why it does not.
    pub fn waiting(&mut self, job: &Job) -> Result<Waiting, Name> {
        let standing = match self.standings.get(&job.sender) {
            Some(standing) => standing.clone(),
            None => {
                let standing = self.standing(&job.sender).map_err(Name::from);
                remember(&mut self.standings, job.sender.clone(), standing)
            }
        }?;
        let key = (self.with_own_shapes.get(&standing.namespace).cloned(), job.demand.clone());
        let shape = match self.shapes.get(&key) {
            Some(shape) => shape.clone(),
            None => {
                let local_queue = (standing.namespace.clone(), standing.local_queue.clone());
                let waiting = self.lifecycle.entry_of(&stored(local_queue, workload_of(&job.demand, &self.levels)))?;
                remember(&mut self.shapes, key, waiting.shape)
            }
        };
        let (queued_at, time_limit) = (job.submitted.whole_seconds(), job.limit.into());
        Ok(Waiting { standing: Standing { queued_at, time_limit, ..standing }, shape })
    }

    fn standing(&self, sender: &Sender) -> Result<Standing, String> {
        let local_queue = match sender.is_from_log {
            true => self.route(sender)?,
            false => (sender.namespace.clone().unwrap_or_default(), sender.queue.clone().ok_or("no queue is named")?),
        };
        let standing = self.lifecycle.entry_of(&stored(local_queue, Workload::default()))?.standing;
        Ok(Standing { priority: self.priority(&sender.priority)?, ..standing })
    }

    fn priority(&self, Priority { workload_class, pod_class, value }: &Priority) -> Result<i32, String> {
        let classes =
            [workload_class.clone().map(ClassReference::Workload), pod_class.clone().map(ClassReference::Pod)];
        let found = classes.iter().flatten().map(|class| self.lifecycle.priority_of_class(Some(class)));
        match (found.reduce(|first, second| first.or_else(|missing| second.or(Err(missing)))), value) {
            (Some(Ok(priority)), _) => Ok(priority.value),
            (_, Some(value)) => Ok(*value),
            (Some(Err(missing)), None) => Err(missing),
            (None, None) => Ok(self.lifecycle.priority_of_class(None)?.value),
        }
    }

    fn route(&self, Sender { namespace, queue, .. }: &Sender) -> Result<LocalQueue, String> {
        let namespace = namespace.as_ref();
        if let Some(target) = queue.as_ref().and_then(|queue| self.routes.named.get(queue.as_str())) {
            return self.find(target, namespace);
        }
        let missing = match queue.as_ref().map(|queue| self.find(queue, namespace)) {
            Some(Ok(found)) => return Ok(found),
            Some(Err(missing)) => missing,
            None => "no queue is named".to_owned(),
        };
        if let Some(target) = &self.routes.otherwise {
            return self.find(target, namespace);
        }
        // A number is no name that could have been misspelt.
        let is_open = queue.as_ref().is_none_or(|queue| queue.bytes().all(|byte| byte.is_ascii_digit()));
        let mut all = self.by_name.values().flatten().filter(|(own, _)| namespace.is_none_or(|it| it == own));
        let only = all.next().filter(|_| all.next().is_none()).cloned();
        let obvious = only.or_else(|| self.find(kuota_api::keys::DEFAULT_LOCAL_QUEUE, namespace).ok());
        obvious.filter(|_| is_open).ok_or_else(|| format!("{missing}; --queue can send such jobs elsewhere"))
    }

    /// By `NAMESPACE/NAME`, by its name, or by that of its ClusterQueue.
    fn find(&self, name: &str, namespace: Option<&Name>) -> Result<LocalQueue, String> {
        if let Some((namespace, name)) = name.split_once('/') {
            return Ok((namespace.into(), name.into()));
        }
        for index in [&self.by_name, &self.by_cluster_queue] {
            let all = index.get(name).into_iter().flatten();
            let all: Vec<_> = all.filter(|(own, _)| namespace.is_none_or(|namespace| namespace == own)).collect();
            let preferred: Vec<_> = all.iter().copied().filter(|(own, _)| *own == self.routes.namespace).collect();
            match (&all[..], &preferred[..]) {
                ([], _) => {}
                ([only], _) | (_, [only]) => return Ok((*only).clone()),
                ([first, second, ..], _) => {
                    return Err(format!("queue {name} may mean {}/{} or {}/{}", first.0, first.1, second.0, second.1));
                }
            }
        }
        let within = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        Err(format!("LocalQueue {name} does not exist{within}"))
    }
}

fn remember<K: std::hash::Hash + Eq, V: Clone>(known: &mut HashMap<K, V>, key: K, value: V) -> V {
    if known.len() == MOST_REMEMBERED {
        known.clear();
    }
    known.insert(key, value.clone());
    value
}

fn stored((namespace, queue): LocalQueue, workload: Workload) -> Stored<Workload> {
    Stored { meta: Meta { namespace, ..Meta::default() }, body: Workload { queue: Some(queue), ..workload } }
}

/// A log may say `rack` for `example.org/rack`.
fn spelt_out(span: &Span, levels: &BTreeSet<Name>) -> Span {
    let mut span = span.clone();
    if let Span::Required(level) | Span::Preferred(level) = &mut span
        && !levels.contains(level)
        && let Some(label) = levels.iter().find(|label| domain_noun(label).eq_ignore_ascii_case(level))
    {
        *level = label.clone();
    }
    span
}

fn workload_of(demand: &Demand, levels: &BTreeSet<Name>) -> Workload {
    let (pod_sets, defect) = match demand {
        Demand::PodSets { sets, defect } => (sets.clone(), defect.clone()),
        Demand::Pods { count, requests, span } => {
            let name = Name::from("main");
            let requirements = Requirements { requests: requests.iter().cloned().collect(), ..Requirements::default() };
            let containers = vec![Container { name: name.clone(), requirements, ..Container::default() }];
            let size = PodSetSize { name, count: *count, min_count: None };
            let arrangement = span.as_deref().map(|span| {
                let request = Some(TopologyRequest { span: spelt_out(span, levels), slices: Vec::new() });
                Shared::new(Arrangement { request, names_span: true, ..Arrangement::default() })
            });
            let pod = Pod { containers, ..Pod::default() };
            (Shared::new(vec![PodSet { size, pod, arrangement, ..PodSet::default() }]), None)
        }
    };
    Workload { pod_sets, defect, ..Workload::default() }
}
