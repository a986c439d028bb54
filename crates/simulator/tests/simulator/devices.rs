//! What devices cost, and what keeps a workload that claims them out of line.

use kuota_engine::{Name, Shared, Timestamp};
use kuota_lifecycle::record::{
    Attribute, Body, ConditionType, Device, DeviceClaim, DeviceClass, DeviceRequest, DeviceSlice, DeviceWish, Kind,
    NANOS_PER_UNIT, Pod, PublishedDevice,
};
use kuota_lifecycle::{DeviceCounter, DevicePrice, Lifecycle, Settings};
use kuota_simulator::cluster::{Pods, objects};

use crate::scene::Scene;

const GPU: &str = "example.org/gpu";
const CARD: &str = "vendor.example.org/card";
const LARGE: &str = "device.attributes['driver'].size >= 40";

/// The classes `whole` and `other` are counted, and `parts` is charged by two counters.
fn settings() -> Settings {
    let counter = |resource: &str, name: &str| DeviceCounter {
        resource: resource.into(),
        name: name.into(),
        driver: "driver".into(),
        selector: "device.attributes['driver'].size < 80".into(),
    };
    let parts = DevicePrice::Counters(vec![counter("gpu.memory", "memory"), counter("gpu.cores", "cores")]);
    let each = || DevicePrice::Each(GPU.into());
    let device_prices = [("whole".into(), each()), ("other".into(), each()), ("parts".into(), parts)].into();
    Settings { device_prices, ..Settings::default() }
}

fn scene_with(settings: Settings) -> Scene {
    let mut scene = Scene::with(settings);
    let quotas = [(GPU, 8), (CARD, 8), ("gpu.memory", 200), ("gpu.cores", 100)];
    scene.edit_queue("main", |queue| queue.spec.resource_groups.push(objects::resource_group(&["default"], &quotas)));
    scene
}

fn request(class: &str, count: u64, selectors: &[&str]) -> DeviceRequest {
    let selectors = selectors.iter().copied().map(Name::from).collect();
    DeviceRequest { name: "r".into(), class: class.into(), wish: DeviceWish::Exactly(count), selectors }
}

fn template(scene: &mut Scene, requests: &[DeviceRequest]) {
    scene.apply("team/gpus", Body::ClaimTemplate(Shared::new(requests.to_vec())));
}

fn class(scene: &mut Scene, name: &str, extended: Option<&str>, created_at: i64) {
    let (created_at, extended_resource) = (Timestamp::from_seconds(created_at), extended.map(Name::from));
    let selectors = vec!["device.driver == 'driver'".into()];
    scene.apply(name, Body::DeviceClass(Box::new(DeviceClass { created_at, extended_resource, selectors })));
}

/// A pool of one slice. Each device consumes its size of `memory`, and a tenth of that of `cores`.
fn slice(pool: &str, sizes: &[i64]) -> DeviceSlice {
    let device = |size: &i64| PublishedDevice {
        name: format!("size-{size}").into(),
        traits: Device { attributes: vec![("size".into(), Attribute::Integer(*size))], capacity: Vec::new() },
        consumption: [("memory", 1), ("cores", 10)]
            .map(|(name, part)| (name.into(), i128::from(*size) * NANOS_PER_UNIT / part))
            .into(),
    };
    let devices = sizes.iter().map(device).collect();
    DeviceSlice { driver: "driver".into(), pool: pool.into(), generation: 1, pool_size: 1, devices }
}

fn publish(scene: &mut Scene, name: &str, slice: DeviceSlice) {
    scene.apply(name, Body::DeviceSlice(Box::new(slice)));
}

fn claiming(requests: &[(&str, i128)]) -> Pod {
    Pod { claims: [DeviceClaim::Template("gpus".into())].into(), ..objects::pod(requests) }
}

fn submit(scene: &mut Scene, name: &str, count: u32, pod: Pod) {
    scene.submit_with(name, count, |_, pods| *pods = Pods::from(pod));
}

fn charge(scene: &Scene, job: &str) -> String {
    let admission = scene.workload(job).status.reservation().unwrap_or_else(|| panic!("{}", scene.why_waiting(job)));
    let amounts = admission.pod_sets[0].usage.iter().map(|(resource, amount)| format!("{} {resource}", amount.units()));
    amounts.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_held(scene: &Scene, job: &str, words: &str) {
    let conditions = [ConditionType::QuotaReserved, ConditionType::Requeued].map(|kind| scene.condition(job, kind));
    assert_eq!(conditions, [Some((false, "Inadmissible")); 2]);
    assert!(scene.why_waiting(job).contains(words), "{}", scene.why_waiting(job));
}

#[test]
fn every_pod_pays_for_every_claim_and_others_wait_for_the_devices() {
    let mut scene = scene_with(settings());
    template(&mut scene, &[request("whole", 1, &[]), request("other", 1, &[])]);
    let twice = Pod { claims: vec![DeviceClaim::Template("gpus".into()); 2].into(), ..objects::pod(&[]) };
    submit(&mut scene, "first", 2, twice);
    submit(&mut scene, "second", 1, claiming(&[(GPU, 1)]));
    assert_eq!(charge(&scene, "first"), "8 example.org/gpu");
    assert_eq!(scene.why_waiting("second"), "needs 3 example.org/gpu; default has 0 of 8 free");
    scene.finish("first");
    assert_eq!(scene.running(), ["second"]);
}

#[test]
fn a_count_that_would_overflow_waits() {
    let mut scene = scene_with(settings());
    template(&mut scene, &vec![request("whole", u64::MAX, &[]); 32]);
    submit(&mut scene, "job", u32::MAX >> 1, claiming(&[]));
    assert_eq!(scene.condition("job", ConditionType::QuotaReserved), Some((false, "Pending")));
}

#[test]
fn what_has_no_price_is_inadmissible_and_holds_up_no_strict_line() {
    let wishing = |wish| DeviceRequest { wish, ..request("whole", 1, &[]) };
    for (request, words) in [
        (wishing(DeviceWish::Uncounted), "ResourceClaimTemplate gpus, request r: only allocationMode ExactCount"),
        (wishing(DeviceWish::FirstAvailable), "firstAvailable"),
        (wishing(DeviceWish::AdminAccess), "adminAccess"),
        (request("unknown", 1, &[LARGE]), "does not list DeviceClass unknown"),
        (request("whole", 1, &["device.size"]), "its selector `device.size` cannot be used: a device has no size"),
    ] {
        let mut scene = scene_with(settings());
        scene.edit_queue("main", |queue| queue.spec.strategy = kuota_engine::QueueingStrategy::StrictFifo);
        template(&mut scene, &[request]);
        submit(&mut scene, "job", 1, claiming(&[]));
        let direct = Pod { claims: [DeviceClaim::Existing("shared".into())].into(), ..objects::pod(&[]) };
        submit(&mut scene, "direct", 1, direct);
        scene.submit("plain", 1);
        assert_held(&scene, "job", words);
        assert_held(&scene, "direct", "ResourceClaim shared can be shared");
        assert_eq!(scene.told("job", "Pending"), [scene.why_waiting("job")]);
        assert_eq!(scene.running(), ["plain"]);
        assert_eq!(scene.queue_status("main").pending, 0);
    }
}

#[test]
fn a_waiting_workload_follows_its_template_and_an_admitted_one_keeps_its_charge() {
    let mut scene = scene_with(settings());
    submit(&mut scene, "first", 2, claiming(&[]));
    assert_held(&scene, "first", "ResourceClaimTemplate gpus does not exist in namespace team");
    let writes = scene.requests.len();
    scene.restart();
    scene.settle();
    assert!(scene.requests[writes..].iter().all(|(request, _)| request.target.kind != Kind::Workload));

    template(&mut scene, &[request("whole", 3, &[])]);
    assert_eq!(
        (charge(&scene, "first").as_str(), scene.condition("first", ConditionType::Requeued)),
        ("6 example.org/gpu", None)
    );
    submit(&mut scene, "second", 2, claiming(&[]));
    scene.cluster.delete(Kind::ClaimTemplate, "team/gpus");
    scene.settle();
    assert_held(&scene, "second", "does not exist");
    template(&mut scene, &[request("whole", 2, &[])]);
    scene.restart();
    scene.settle();
    assert_eq!(scene.why_waiting("second"), "needs 4 example.org/gpu; default has 2 of 8 free");
    assert_eq!(scene.condition("second", ConditionType::Requeued), None);
    template(&mut scene, &[request("whole", 1, &[])]);
    assert_eq!([charge(&scene, "first"), charge(&scene, "second")], ["6 example.org/gpu", "2 example.org/gpu"]);
}

#[test]
fn a_preempted_workload_is_priced_anew() {
    let mut scene = scene_with(settings());
    template(&mut scene, &[request("whole", 1, &[])]);
    submit(&mut scene, "minor", 1, claiming(&[("cpu", 4000)]));
    scene.cluster.delete(Kind::ClaimTemplate, "team/gpus");
    scene.submit_urgent("urgent", 4);
    assert_held(&scene, "minor", "does not exist");
    template(&mut scene, &[request("whole", 5, &[])]);
    scene.finish("urgent");
    assert_eq!(charge(&scene, "minor"), "4000 cpu, 5 example.org/gpu");
}

#[test]
fn selectors_need_their_class_and_a_device_of_its_own_for_each_request() {
    let mut scene = scene_with(settings());
    template(&mut scene, &[request("whole", 1, &[LARGE]), request("whole", 1, &[LARGE])]);
    submit(&mut scene, "job", 3, claiming(&[]));
    assert_held(&scene, "job", "DeviceClass whole does not exist");
    class(&mut scene, "whole", None, 0);
    publish(&mut scene, "foreign", DeviceSlice { driver: "another".into(), ..slice("a", &[80, 80]) });
    publish(&mut scene, "own", slice("b", &[10, 40]));
    assert_held(&scene, "job", "each pod needs 1 matching device of whole; the cluster has 0");
    let sizeless = [PublishedDevice { name: "odd".into(), ..Default::default() }].into();
    publish(&mut scene, "wrong", DeviceSlice { devices: sizeless, ..slice("c", &[]) });
    assert_held(&scene, "job", "fails on device odd of ResourceSlice wrong: it has no size");
    publish(&mut scene, "own", slice("b", &[40, 40]));
    assert_eq!(charge(&scene, "job"), "6 example.org/gpu");
}

#[test]
fn a_counter_costs_the_most_that_a_match_in_a_whole_and_current_pool_consumes() {
    let mut scene = scene_with(settings());
    class(&mut scene, "parts", None, 0);
    template(&mut scene, &[request("parts", 2, &["device.attributes['driver'].size != 70"])]);
    publish(&mut scene, "stale", slice("a", &[60, 60]));
    publish(&mut scene, "unfinished", DeviceSlice { pool_size: 2, ..slice("b", &[50, 50]) });
    publish(&mut scene, "new-1", DeviceSlice { generation: 2, pool_size: 2, ..slice("a", &[5, 70, 80]) });
    submit(&mut scene, "job", 3, claiming(&[]));
    assert_held(&scene, "job", "needs 2 matching devices of parts; the cluster has 0 in the complete pools of driver");
    publish(&mut scene, "new-2", DeviceSlice { generation: 2, pool_size: 2, ..slice("a", &[15]) });
    // Of cores, 1.5 is rounded up for each device.
    assert_eq!(charge(&scene, "job"), "12 gpu.cores, 90 gpu.memory");
}

#[test]
fn devices_that_do_not_consume_the_counter_have_no_price() {
    let mut scene = scene_with(settings());
    class(&mut scene, "parts", None, 0);
    template(&mut scene, &[request("parts", 1, &[])]);
    let free = PublishedDevice { consumption: Default::default(), ..slice("a", &[5]).devices[0].clone() };
    publish(&mut scene, "own", DeviceSlice { devices: [free].into(), ..slice("a", &[]) });
    submit(&mut scene, "job", 1, claiming(&[]));
    assert_held(&scene, "job", "no matching device consumes the counter memory");
}

#[test]
fn an_extended_resource_is_charged_once_as_the_class_that_the_scheduler_would_take() {
    for (classes, expected) in [
        (&[][..], "1 example.org/gpu, 2 vendor.example.org/card"),
        (&[("whole", 1)], "3 example.org/gpu"),
        (&[("whole", 1), ("unmapped", 2)], "1 example.org/gpu, 2 vendor.example.org/card"),
        (&[("other", 2), ("unmapped", 2), ("parts", 1)], "3 example.org/gpu"),
    ] {
        let mut scene = scene_with(settings());
        template(&mut scene, &[request("whole", 1, &[])]);
        classes.iter().for_each(|(name, created_at)| class(&mut scene, name, Some(CARD), *created_at));
        submit(&mut scene, "job", 1, claiming(&[(CARD, 2)]));
        assert_eq!(charge(&scene, "job"), expected, "{classes:?}");
    }
}

#[test]
fn an_extended_resource_cannot_stand_for_counters_or_for_part_of_a_device() {
    let mut scene = scene_with(settings());
    class(&mut scene, "parts", Some(CARD), 0);
    let mut half = objects::pod(&[]);
    half.containers[0].requirements.requests.insert(CARD.into(), NANOS_PER_UNIT / 2);
    submit(&mut scene, "half", 1, half);
    submit(&mut scene, "job", 1, objects::pod(&[(CARD, 1)]));
    assert_held(&scene, "half", "must be whole numbers");
    assert_held(&scene, "job", "stands for DeviceClass parts, which is charged by a counter");
    scene.cluster.delete(Kind::DeviceClass, "parts");
    scene.settle();
    assert_eq!(charge(&scene, "job"), "1 vendor.example.org/card");
}

#[test]
fn a_class_brings_an_excluded_resource_back_even_without_mappings() {
    let mut scene = scene_with(Settings { excluded_resource_prefixes: vec!["vendor".into()], ..Settings::default() });
    submit(&mut scene, "before", 1, objects::pod(&[("cpu", 1000), (CARD, 1)]));
    class(&mut scene, "any", Some(CARD), 0);
    submit(&mut scene, "after", 1, objects::pod(&[(CARD, 1)]));
    assert_eq!([charge(&scene, "before"), charge(&scene, "after")], ["1000 cpu", "1 vendor.example.org/card"]);
}

#[test]
fn only_the_kinds_that_bear_on_a_charge_are_followed() {
    let wanted = |lifecycle: &Lifecycle| Kind::OF_DEVICES.map(|kind| lifecycle.wants(kind));
    let mut scene = scene_with(Settings::default());
    submit(&mut scene, "extended", 9, objects::pod(&[(CARD, 1)]));
    assert_eq!(wanted(&scene.lifecycle), [false; 3]);
    submit(&mut scene, "claimant", 1, claiming(&[]));
    assert_held(&scene, "claimant", "the Configuration has no resources.deviceClassMappings");
    assert_eq!(wanted(&scene.lifecycle), [true, false, false]);
    scene.finish("claimant");
    assert_eq!(wanted(&scene.lifecycle), [false; 3]);

    let mut counted = settings();
    counted.device_prices.remove("parts");
    let mut scene = scene_with(counted);
    assert_eq!(wanted(&scene.lifecycle), [true, true, false]);
    template(&mut scene, &[request("whole", 1, &[LARGE])]);
    assert_eq!([wanted(&scene.lifecycle), wanted(&Lifecycle::new(settings()))], [[true; 3]; 2]);
}

#[test]
fn nothing_is_said_before_a_list_and_a_list_that_fails_is_given_as_the_reason() {
    let mut scene = scene_with(settings());
    scene.lifecycle.unfollow(Kind::ClaimTemplate);
    submit(&mut scene, "job", 1, claiming(&[]));
    assert!(scene.lifecycle.awaits_devices() && scene.condition("job", ConditionType::QuotaReserved).is_none());
    scene.lifecycle.hindered(Kind::ClaimTemplate, "forbidden");
    scene.settle();
    assert_held(&scene, "job", "Kuota cannot list ResourceClaimTemplates: forbidden");
    assert!(!scene.lifecycle.awaits_devices());

    Kind::OF_DEVICES.into_iter().for_each(|kind| scene.lifecycle.uninstalled(kind));
    submit(&mut scene, "extended", 1, objects::pod(&[(CARD, 1)]));
    assert_held(&scene, "job", "the cluster does not serve resource.k8s.io/v1");
    assert_eq!(scene.running(), ["extended"]);
    let version = scene.cluster.version();
    scene.lifecycle.end_list(Kind::ClaimTemplate, version);
    template(&mut scene, &[request("whole", 1, &[])]);
    assert_eq!(charge(&scene, "job"), "1 example.org/gpu");
}
