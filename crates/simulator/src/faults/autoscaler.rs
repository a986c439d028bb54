//! The provisioning check in a run: what the autoscaler and people do to it, and what must hold of it.

use std::collections::BTreeMap;

use kuota_engine::{Name, Uid};
use kuota_lifecycle::record::Verdict::{Accepted, BookingExpired, CapacityRevoked, Failed, Provisioned};
use kuota_lifecycle::record::{
    Body, Check, CheckState, ConditionType, Holder, Kind, Meta, Origin, ProvisioningConfig, ProvisioningRequest,
    Version, Workload,
};
use kuota_lifecycle::{Action, Request};

use super::dice::Dice;
use super::{Verdict, require, trace};
use crate::cluster::{Change, Cluster, Key, Typed};

/// The name of the check, and of its configuration.
pub(super) const NODES: &str = "nodes";

pub(super) fn configure(cluster: &mut Cluster, dice: &mut Dice) {
    let config = ProvisioningConfig {
        class: dice.one_of(["bulk", "bulk", "atomic"]).into(),
        managed_resources: Vec::from_iter(dice.maybe(15, |_| super::world::GPU.into())),
        retry_limit: dice.number(0..=2),
        backoff_base: dice.seconds(0..=3),
        backoff_max: dice.seconds(3..=6),
        patience: dice.maybe(70, |dice| dice.seconds(3..=10)),
        ..ProvisioningConfig::default()
    };
    _ = cluster.apply(NODES, Body::ProvisioningConfig(Box::new(config)));
    cluster.provision(NODES);
}

pub(super) fn meddle(cluster: &mut Cluster, dice: &mut Dice) {
    let kind = match dice.number(0..=9) {
        0 => Kind::ProvisioningConfig,
        1 => return cluster.delete(Kind::Check, NODES),
        2 => Kind::ProvisioningRequest,
        3 => Kind::PodTemplate,
        _ => return configure(cluster, dice),
    };
    if let Some(key) = dice.pick(cluster.records(kind)).map(|record| Key::from(&record.meta)) {
        cluster.delete(kind, key);
    }
}

/// Whether the lifecycle answers this check, so that no other controller does.
pub(super) fn is_provisioning(cluster: &Cluster, check: &Name) -> bool {
    cluster.get::<Check>(check).is_some_and(|(_, check)| check.is_provisioning())
}

/// In the calm it has a configuration, and provisions whatever is still open.
pub(super) fn act(cluster: &mut Cluster, dice: &mut Dice, calm: bool) {
    if calm && cluster.record(Kind::ProvisioningConfig, NODES).is_none() {
        configure(cluster, dice);
    }
    if calm || dice.percent(20) {
        cluster.collect_requests();
    }
    let requests = cluster.all::<ProvisioningRequest>();
    let said = requests.map(|(meta, own)| (Key::from(meta), own.answer.as_ref().map(|answer| answer.verdict)));
    for (key, said) in said.collect::<Vec<_>>() {
        let verdict = match (said, if calm { 0 } else { dice.number(0..=99) }) {
            (None | Some(Accepted), 0..=19) => Provisioned,
            (None, 20..=27) => Accepted,
            (None | Some(Accepted), 28..=35) => Failed,
            (Some(Provisioned), 36..=39) => BookingExpired,
            (Some(Provisioned), 40) => CapacityRevoked,
            _ => continue,
        };
        _ = cluster.answer_request(key, verdict, "So says the autoscaler");
    }
}

/// Follows each request from the decision that made it, without a look at its stamp.
#[derive(Default)]
pub(super) struct Bookings {
    /// The version of its Workload on which each request was ordered.
    ordered_on: BTreeMap<Uid, Version>,
    /// By Workload and name: that version, for the latest request that was provisioned.
    provisioned: BTreeMap<(Uid, Name), Version>,
    evicted_on: BTreeMap<Uid, Version>,
}

impl Bookings {
    pub fn observe(&mut self, change: &Change, cause: Option<&Request>) -> Verdict {
        let meta = &change.after.meta;
        if let Some(request) = ProvisioningRequest::of(&change.after) {
            let ordered_on =
                *self.ordered_on.entry(meta.uid).or_insert(cause.map(|own| own.target.version).unwrap_or_default());
            if let Holder::Workload(workload) = request.origin.holder
                && request.answer.as_ref().is_some_and(|answer| answer.verdict == Provisioned)
            {
                let latest = self.provisioned.entry((workload, meta.name.clone())).or_default();
                *latest = ordered_on.max(*latest);
            }
        }
        if Workload::of(&change.after).is_some_and(|workload| workload.status.is(ConditionType::Evicted)) {
            self.evicted_on.insert(meta.uid, meta.version);
        }
        let Some(cause @ Request { action: Action::SetWorkloadStatus { wanted, .. }, .. }) = cause else {
            return Ok(());
        };
        for grant in wanted.checks.iter().filter_map(|check| check.grant.as_ref()) {
            let is_earned = self.provisioned.get(&(meta.uid, grant.request.clone())) > self.evicted_on.get(&meta.uid);
            require!(is_earned, ProvisionedBeforeReady, "{} relies on {}", trace::request(cause), grant.request);
        }
        Ok(())
    }
}

/// At rest, a request stands only for the nodes of a Workload that runs, and a PodTemplate only for a request.
pub(super) fn check_nothing_leaks(cluster: &Cluster) -> Verdict {
    let mut wanted = 0;
    for (meta, workload) in cluster.all::<Workload>() {
        let (status, count) = (&workload.status, cluster.requests_of(meta).count());
        let has_passed = status.is(ConditionType::Admitted) || super::room::lacks_nodes(cluster, workload);
        let runs = has_passed && !status.is(ConditionType::Finished);
        let is_granted = status.checks.iter().any(|check| check.name == NODES && check.state == CheckState::Ready);
        let most = usize::from(runs && (is_granted || has_lapsed_booking(cluster, meta)));
        require!(
            count <= most,
            NothingLeftUndone,
            "{} keeps {count} requests: {}",
            meta.name,
            trace::workload(workload)
        );
        wanted += count;
    }
    let stored = cluster.all::<ProvisioningRequest>().count();
    require!(stored == wanted, NothingLeftUndone, "{stored} requests exist, of which {wanted} are a Workload's");
    for (meta, template) in cluster.all::<Origin>() {
        let is_owner = |(own, _): (&Meta, _)| template.holder == Holder::Request(own.uid);
        let is_held = cluster.all::<ProvisioningRequest>().any(is_owner);
        require!(is_held, NothingLeftUndone, "PodTemplate {} is no request's: {template:?}", meta.name);
    }
    Ok(())
}

/// A check that is added to a running Workload stays Pending if its booking expires unseen.
fn has_lapsed_booking(cluster: &Cluster, workload: &Meta) -> bool {
    cluster.requests_of(workload).any(|(_, own)| own.answer.as_ref().is_some_and(|it| it.verdict == BookingExpired))
}
