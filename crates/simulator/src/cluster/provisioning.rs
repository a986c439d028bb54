//! ProvisioningRequests and their PodTemplates, the autoscaler that answers them, and their garbage collector.

use kuota_engine::{Name, Timestamp};
use kuota_lifecycle::record::{
    Answer, Body, Check, CheckParameters, Grant, Holder, Kind, Meta, Origin, PROVISIONING_CONTROLLER,
    ProvisioningConfig, ProvisioningRequest, Record, ServedCheck, Verdict, Workload,
};
use kuota_lifecycle::{Order, OrderedSet, Outcome};

use super::{Cluster, Key, Typed};

impl Typed for Origin {
    const KIND: Kind = Kind::PodTemplate;

    fn of(record: &Record) -> Option<&Self> {
        if let Body::PodTemplate(origin) = &record.body { Some(origin) } else { None }
    }

    fn of_mut(record: &mut Record) -> Option<&mut Self> {
        if let Body::PodTemplate(origin) = &mut record.body { Some(origin) } else { None }
    }
}

impl Cluster {
    /// Creates a provisioning check and its configuration, both of this name, unless they exist.
    pub fn provision(&mut self, name: &str) {
        let own = ServedCheck { parameters: Some(CheckParameters::config(name)), ..ServedCheck::default() };
        let check = Check { controller: PROVISIONING_CONTROLLER.into(), active: false, served: Some(Box::new(own)) };
        let config = ProvisioningConfig { class: "bulk".into(), ..ProvisioningConfig::default() };
        self.add(name.into(), Body::ProvisioningConfig(Box::new(config)));
        self.add(name.into(), Body::Check(check));
    }

    pub fn answer_request(&mut self, request: impl Into<Key>, verdict: Verdict, message: &str) -> Result<(), String> {
        self.edit(request, |request: &mut ProvisioningRequest| {
            request.answer = Some(Answer { verdict, message: message.into() });
        })
    }

    pub fn requests_of<'a>(&'a self, workload: &'a Meta) -> impl Iterator<Item = (&'a Meta, &'a ProvisioningRequest)> {
        self.all::<ProvisioningRequest>().filter(|(_, own)| own.origin.holder == Holder::Workload(workload.uid))
    }

    /// Deletes the requests whose Workload has gone, and then the PodTemplates whose owner has.
    pub fn collect_requests(&mut self) {
        for kind in [Kind::ProvisioningRequest, Kind::PodTemplate] {
            let is_orphan = |record: &&std::rc::Rc<Record>| {
                let (kind, uid) = match origin_of(&record.body).map(|origin| origin.holder) {
                    Some(Holder::Workload(uid)) => (Kind::Workload, uid),
                    Some(Holder::Request(uid)) => (Kind::ProvisioningRequest, uid),
                    _ => return false,
                };
                self.records(kind).all(|owner| owner.meta.uid != uid)
            };
            let orphans: Vec<Key> =
                self.records(kind).filter(is_orphan).map(|record| Key::from(&record.meta)).collect();
            orphans.into_iter().for_each(|key| self.delete(kind, key));
        }
    }

    /// Creates an object, unless its name is taken.
    pub(super) fn add(&mut self, key: Key, mut body: Body) -> Outcome {
        if self.record(body.kind(), &key).is_some() {
            return Outcome::Outdated;
        }
        match &mut body {
            Body::ProvisioningRequest(request) => request.origin.created_at = self.now.whole_seconds(),
            Body::PodTemplate(origin) => origin.created_at = self.now.whole_seconds(),
            _ => {}
        }
        let meta = self.new_meta(key);
        Outcome::Done(Some(Record::clone(&self.store(Record { meta, body }, false))))
    }
}

fn origin_of(body: &Body) -> Option<&Origin> {
    match body {
        Body::ProvisioningRequest(request) => Some(&request.origin),
        Body::PodTemplate(origin) => Some(origin),
        _ => None,
    }
}

/// The object that an order creates next. In this model either merge policy joins pod sets whose pods are equal.
pub(super) fn next_of(order: &Order, meta: &Meta, workload: &Workload) -> (Key, Body) {
    let pod =
        |set: &OrderedSet| workload.pod_sets.iter().find(|own| own.size.name == set.placement.name).map(|own| &own.pod);
    let mut batches: Vec<(&OrderedSet, u32)> = Vec::new();
    for set in &order.pod_sets {
        match batches.iter_mut().find(|(first, _)| order.config.merge.is_some() && pod(first) == pod(set)) {
            Some((_, count)) => *count += set.placement.count,
            None => batches.push((set, set.placement.count)),
        }
    }
    let origin = Origin {
        holder: Holder::Workload(meta.uid),
        stamp: Some(order.stamp.clone()),
        created_at: Timestamp::default(),
    };
    if let Some((missing, _)) = batches.iter().find(|(first, _)| !first.exists) {
        return (Key::new(&meta.namespace, &missing.template), Body::PodTemplate(origin));
    }
    let request = ProvisioningRequest {
        origin,
        class: order.config.class.clone(),
        parameters: order.config.parameters.clone(),
        pod_sets: batches.iter().map(|(first, count)| (first.template.clone(), *count)).collect(),
        ..ProvisioningRequest::default()
    };
    (Key::new(&meta.namespace, &order.name), Body::ProvisioningRequest(Box::new(request)))
}

/// As this model stores pod set updates: its first node label, or else only the request's name.
pub(super) fn as_updates(grant: &Grant) -> Name {
    let label = grant.node_selector.first_key_value().map(|(key, value)| format!("{key}={value}").into());
    label.unwrap_or_else(|| grant.request.clone())
}
