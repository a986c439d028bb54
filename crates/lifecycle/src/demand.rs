//! What a workload's pods will ask of quota, once the cluster has filled in their defaults.

use kuota_engine::{Amount, Name, PodSetShape, Shape};

use crate::record::{
    Bounds, Container, ContainerRole, LimitRange, NANOS_PER_UNIT, Pod, PodSet, Requirements, Resources, Stored,
    Workload, nanos_per_step,
};
use crate::store::Store;
use crate::wording::amount_of;
use crate::{DeviceTrouble, Settings};

pub(crate) fn shape_of(workload: &Stored<Workload>, store: &Store, settings: &Settings) -> Shape {
    demand_of(workload, store, settings).0
}

/// With a trouble, the shape lacks some devices.
pub(crate) fn demand_of(
    workload: &Stored<Workload>,
    store: &Store,
    settings: &Settings,
) -> (Shape, Option<DeviceTrouble>) {
    let mut trouble = None;
    let ranges = || store.limit_ranges.in_namespace(&workload.meta.namespace).map(|range| &range.body);
    let limits = Limits::of(ranges);
    let mut defects = Vec::from_iter(workload.defect.as_deref().map(str::to_owned));
    let mut shape_of_set = |set: &PodSet| {
        let pod = limits.defaulted(&set.pod, store);
        let requests = requests_of(&pod);
        let prefix =
            if workload.pod_sets.len() > 1 { format!("in pod set {}, ", set.size.name) } else { String::new() };
        defects.extend(limits.violations(&pod, &requests).into_iter().map(|defect| format!("{prefix}{defect}")));
        let mut charged = counted(requests.clone(), settings);
        if let Err(found) = store.devices.charge((&workload.meta.namespace, &pod), &requests, settings, &mut charged) {
            trouble.get_or_insert(found.cause.saying(format!("{prefix}{}", found.message)));
        }
        let count = set.size.count.saturating_sub(count_in(&workload.status.reclaimable, &set.size.name));
        // What quota leaves out or renames still takes room on a node.
        let on_node = store.topologies.iter().next().map(|_| held_by(&pod));
        let requests: Vec<_> = charged.into_iter().map(|(name, nanos)| (name.clone(), amount(&name, nanos))).collect();
        PodSetShape {
            name: set.size.name.clone(),
            count,
            min_count: set.size.min_count.map(|least| least.min(count)),
            constraints: pod.constraints,
            group: set.group.clone(),
            topology: set.arrangement.as_ref().and_then(|it| it.request.clone()),
            on_node: on_node.filter(|on_node| *on_node != requests),
            requests,
        }
    };
    let pod_sets = workload.pod_sets.iter().map(&mut shape_of_set).collect();
    (Shape { pod_sets, defect: (!defects.is_empty()).then(|| defects.join("; ").into()), replaces: None }, trouble)
}

/// What an existing pod holds. The cluster has already filled in its defaults.
pub fn held_by(pod: &Pod) -> Vec<(Name, Amount)> {
    requests_of(pod).into_iter().map(|(name, nanos)| (name.clone(), amount(&name, nanos))).collect()
}

pub(crate) fn count_in(counts: &[(Name, u32)], pod_set: &Name) -> u32 {
    counts.iter().find(|(name, _)| name == pod_set).map_or(0, |(_, count)| *count)
}

fn amount(resource: &str, nanos: i128) -> Amount {
    let step = nanos_per_step(resource);
    Amount::request(nanos / step + i128::from(nanos % step > 0))
}

/// The tightest bounds and the first defaults among a namespace's LimitRanges.
struct Limits {
    container: Bounds,
    pod: Bounds,
}

impl Limits {
    fn of<'a, I: Iterator<Item = &'a LimitRange>>(ranges: impl Fn() -> I) -> Self {
        let combine = |mut all: Bounds, one: &Bounds| {
            merge(&mut all.min, &one.min, i128::max);
            merge(&mut all.max, &one.max, i128::min);
            fill(&mut all.defaults.requests, &one.defaults.requests);
            fill(&mut all.defaults.limits, &one.defaults.limits);
            all
        };
        Self {
            container: ranges().flat_map(|range| &range.container).fold(Bounds::default(), combine),
            pod: ranges().flat_map(|range| &range.pod).fold(Bounds::default(), combine),
        }
    }

    fn defaulted(&self, pod: &Pod, store: &Store) -> Pod {
        let mut pod = pod.clone();
        if let Some(class) = pod.runtime_class.as_ref().and_then(|name| store.runtime_classes.named(name))
            && pod.overhead.is_empty()
        {
            pod.overhead = class.body.clone();
        }
        let containers = pod.containers.iter_mut().map(|container| (&mut container.requirements, &self.container));
        for (own, bounds) in containers.chain(pod.pod_level.iter_mut().map(|own| (own, &self.pod))) {
            fill(&mut own.limits, &bounds.defaults.limits);
            fill(&mut own.requests, &bounds.defaults.requests);
            fill(&mut own.requests, &own.limits);
        }
        pod
    }

    /// Why the API server would refuse this pod.
    fn violations(&self, pod: &Pod, total: &Resources) -> Vec<String> {
        let mut found = Vec::new();
        let mut above = |who: &dyn Fn() -> String, high: &Resources, low: &Resources, complaint: &str| {
            for (resource, high) in high {
                if let Some(low) = low.get(resource).filter(|low| high > *low) {
                    let [high, low] = [*high, *low].map(|nanos| amount_of(resource, amount(resource, nanos)));
                    let complaint = complaint.replace("HIGH", &high).replace("LOW", &low);
                    found.push(format!("{}: {resource} {complaint}", who()));
                }
            }
        };
        const OVER_LIMIT: &str = "request HIGH is above its limit LOW";
        const OVER_MAXIMUM: &str = "HIGH is above the LimitRange maximum LOW";
        const UNDER_MINIMUM: &str = "LOW is below the LimitRange minimum HIGH";
        for Container { name, requirements: Requirements { requests, limits }, .. } in &pod.containers {
            let who = || format!("container {name}");
            above(&who, requests, limits, OVER_LIMIT);
            let (mut least, mut most) = (requests.clone(), requests.clone());
            merge(&mut least, limits, i128::min);
            merge(&mut most, limits, i128::max);
            above(&who, &most, &self.container.max, OVER_MAXIMUM);
            above(&who, &self.container.min, &least, UNDER_MINIMUM);
        }
        let who = || "the pod".to_owned();
        if let Some(own) = &pod.pod_level {
            above(&who, &own.requests, &own.limits, OVER_LIMIT);
        }
        above(&who, total, &self.pod.max, OVER_MAXIMUM);
        above(&who, &self.pod.min, total, UNDER_MINIMUM);
        found
    }
}

/// As the kube-scheduler counts a pod: the larger of what it needs while starting and while running.
fn requests_of(pod: &Pod) -> Resources {
    let (mut total, mut sidecars, mut starting) = (Resources::new(), Resources::new(), Resources::new());
    for Container { role, requirements: Requirements { requests, .. }, .. } in &pod.containers {
        match role {
            ContainerRole::Main => merge(&mut total, requests, i128::saturating_add),
            ContainerRole::Sidecar => merge(&mut sidecars, requests, i128::saturating_add),
            ContainerRole::Init => {
                let mut meanwhile = sidecars.clone();
                merge(&mut meanwhile, requests, i128::saturating_add);
                merge(&mut starting, &meanwhile, i128::max);
            }
        }
    }
    merge(&mut total, &sidecars, i128::saturating_add);
    merge(&mut total, &starting, i128::max);
    let pod_level = pod.pod_level.iter().flat_map(|own| &own.requests);
    let settable = |name: &str| name == "cpu" || name == "memory" || name.starts_with("hugepages-");
    total.extend(pod_level.filter(|(name, _)| settable(name)).map(|(name, nanos)| (name.clone(), *nanos)));
    merge(&mut total, &pod.overhead, i128::saturating_add);
    total
}

/// Applies the exclusions, then the transformations.
fn counted(mut requests: Resources, settings: &Settings) -> Resources {
    requests.retain(|name, _| !settings.excluded_resource_prefixes.iter().any(|prefix| name.starts_with(prefix)));
    let mut outputs = Resources::new();
    for (rule, input) in requests.iter().filter_map(|(name, nanos)| Some((settings.transformations.get(name)?, *nanos)))
    {
        let multiplier = rule.multiply_by.as_ref().and_then(|name| requests.get(name));
        let input = multiplier.map_or(input, |multiplier| product(input, *multiplier));
        let made = rule.outputs.iter().map(|(name, factor)| (name.clone(), product(input, *factor))).collect();
        merge(&mut outputs, &made, i128::saturating_add);
    }
    // A negative factor can cancel other outputs, but never what the pod itself asks for.
    outputs.values_mut().for_each(|nanos| *nanos = (*nanos).max(0));
    requests.retain(|name, _| !settings.transformations.get(name).is_some_and(|rule| rule.replaces_input));
    merge(&mut requests, &outputs, i128::saturating_add);
    requests
}

/// Of two values in billionths, rounded up.
fn product(left: i128, right: i128) -> i128 {
    let fraction = (left % NANOS_PER_UNIT).saturating_mul(right);
    let rounded = fraction / NANOS_PER_UNIT + i128::from(fraction % NANOS_PER_UNIT > 0);
    (left / NANOS_PER_UNIT).saturating_mul(right).saturating_add(rounded)
}

fn merge(into: &mut Resources, other: &Resources, both: fn(i128, i128) -> i128) {
    for (name, nanos) in other {
        into.entry(name.clone()).and_modify(|own| *own = both(*own, *nanos)).or_insert(*nanos);
    }
}

fn fill(into: &mut Resources, defaults: &Resources) {
    merge(into, defaults, |own, _| own);
}
