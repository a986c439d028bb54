//! Model workers behind a scene's manager. Nothing moves between them until it is asked for.

use std::collections::{BTreeMap, VecDeque};

use kuota_engine::{Name, Timestamp, Uid};
use kuota_lifecycle::record::{
    Body, Check, CheckParameters, CheckRule, Job, Kind, KubeconfigSource, MULTIKUEUE, ManagedBy, Meta, Remote,
    RemoteBody, RemoteJob, RemoteProgress, RemoteWorkload, ServedCheck, Version, WorkerCluster, Workload,
};
use kuota_lifecycle::{Answer, Errand, FleetSettings, Label, Place, Settings, Task, WorkerNews};
use kuota_simulator::cluster::{ENDED, JOB};

use crate::scene::{Scene, seconds};

pub const LOST_AFTER: u64 = 30;
const KINDS: [Kind; 2] = [Kind::Workload, JOB];

/// One MultiKueueCluster's connection.
pub struct Line {
    pub name: Name,
    pub site: usize,
    pub is_up: bool,
    /// By kind.
    feeds: [VecDeque<WorkerNews>; 2],
}

#[derive(Default)]
pub struct Site {
    pub objects: BTreeMap<Place, Remote>,
    /// Why it creates no object of that kind.
    pub refusal: Option<(Kind, &'static str)>,
}

pub struct Fleet {
    pub scene: Scene,
    pub sites: [Site; 2],
    pub lines: Vec<Line>,
    pub errands_sent: usize,
    /// Shown if the test fails.
    pub story: Vec<String>,
    version: u64,
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.story.iter().filter(|_| std::thread::panicking()).for_each(|line| println!("{line}"));
    }
}

impl Fleet {
    /// With a name and a site for each MultiKueueCluster, of which the check has the first `listed`.
    pub fn new(clusters: &[(&str, usize)], listed: usize) -> Self {
        let fleet =
            FleetSettings { lost_after: seconds(LOST_AFTER), collect_after: Some(seconds(5)), ..Default::default() };
        let mut scene = Scene::with(Settings { fleet, ..Settings::default() });
        for (name, _) in clusters {
            let source = KubeconfigSource::Secret((*name).into());
            scene
                .apply(name, Body::Worker(Box::new(WorkerCluster { source, condition: None, other_conditions: None })));
        }
        scene.apply("workers", Body::WorkerList(clusters[..listed].iter().map(|(name, _)| (*name).into()).collect()));
        let parameters =
            Some(CheckParameters { kind: "MultiKueueConfig".into(), ..CheckParameters::config("workers") });
        let served = Some(Box::new(ServedCheck { parameters, ..ServedCheck::default() }));
        scene.apply("workers", Body::Check(Check { controller: MULTIKUEUE.into(), active: false, served }));
        scene.edit_queue("main", |queue| {
            queue.checks = vec![CheckRule { check: "workers".into(), on_flavors: Vec::new() }]
        });
        let line = |(name, site): &(&str, usize)| Line {
            name: (*name).into(),
            site: *site,
            is_up: false,
            feeds: Default::default(),
        };
        let mut fleet = Self {
            scene,
            sites: Default::default(),
            lines: clusters.iter().map(line).collect(),
            errands_sent: 0,
            story: Vec::new(),
            version: 0,
        };
        (0..clusters.len()).for_each(|line| fleet.connect(line));
        fleet.settle();
        fleet
    }

    pub fn now(&self) -> Timestamp {
        self.scene.cluster.now
    }

    pub fn tell(&mut self, line: String) {
        self.story.push(format!("{:4} {line}", self.now().seconds() % 10_000));
    }

    pub fn submit(&mut self, name: &str, cpus: u32) {
        self.scene.submit_with(name, cpus, |job, _| job.managed_by = ManagedBy::MultiKueue);
    }

    pub fn hear(&mut self, line: usize, news: WorkerNews) {
        let now = self.now();
        self.tell(format!("{} says {news:?}", self.lines[line].name));
        self.scene.lifecycle.hear_from(&self.lines[line].name, news, now);
    }

    pub fn connect(&mut self, line: usize) {
        for kind in KINDS {
            let objects = self.sites[self.lines[line].site].objects.iter().filter(|(place, _)| place.kind == kind);
            let remotes = objects.map(|(_, remote)| remote.clone()).collect();
            self.hear(line, WorkerNews::Listed(kind, Version(self.version), remotes));
        }
        self.hear(line, WorkerNews::Up);
        (self.lines[line].is_up, self.lines[line].feeds) = (true, Default::default());
    }

    pub fn cut(&mut self, line: usize) {
        self.hear(line, WorkerNews::Down { reason: "ClientConnectionFailed", message: "no answer".to_owned() });
        self.forget(line);
    }

    /// The connection ends without a word.
    pub fn forget(&mut self, line: usize) {
        (self.lines[line].is_up, self.lines[line].feeds) = (false, Default::default());
    }

    /// Passes on the oldest news of one kind, if there is any.
    pub fn deliver(&mut self, line: usize, kind: usize) -> bool {
        self.lines[line].feeds[kind].pop_front().map(|news| self.hear(line, news)).is_some()
    }

    pub fn next_errand(&mut self, line: usize) -> Option<Errand> {
        self.scene.observe();
        let now = self.now();
        self.scene.lifecycle.next_errand(&self.lines[line].name, now).inspect(|_| self.errands_sent += 1)
    }

    pub fn resolve(&mut self, errand: Errand, answer: Answer) {
        let now = self.now();
        self.tell(format!("{errand:?} gives {answer:?}"));
        self.scene.lifecycle.resolve_errand(errand, answer, now);
    }

    /// Does all that the manager has to do without time passing.
    pub fn settle(&mut self) {
        for _ in 0..100_000 {
            self.scene.settle();
            let mut has_moved = false;
            for line in 0..self.lines.len() {
                has_moved |= self.deliver(line, 0) | self.deliver(line, 1);
                if let Some(errand) = self.next_errand(line) {
                    let answer = self.run(line, &errand);
                    self.resolve(errand, answer);
                    has_moved = true;
                }
            }
            if !has_moved {
                return;
            }
        }
        panic!("errands never come to an end");
    }

    /// `act` is what the workers do in each second.
    pub fn wait(&mut self, count: u64, mut act: impl FnMut(&mut Self)) {
        for _ in 0..count {
            act(self);
            self.settle();
            self.scene.wait(1);
        }
        self.settle();
    }

    pub fn run(&mut self, line: usize, Errand { place, task, .. }: &Errand) -> Answer {
        let site = self.lines[line].site;
        let (found, refusal) = (self.sites[site].objects.get(place).cloned(), self.sites[site].refusal);
        match (task, found, refusal) {
            (Task::Send { .. } | Task::Look, Some(found), _) => Answer::Stored(found),
            (Task::Send { .. }, _, Some((kind, why))) if kind == place.kind => Answer::Refused(why.to_owned()),
            (Task::Send { original, label }, ..) => {
                let Some(body) = self.copy_of(place, label) else { return Answer::Failed(None) };
                let (namespace, name) = (place.namespace.clone(), place.name.clone());
                let meta = Meta { uid: Uid::new(self.version.into()), namespace, name, ..Meta::default() };
                Answer::Stored(self.store(site, place, Remote { meta, original: Some(original.uid), body }))
            }
            (Task::Rehearse { .. }, ..) => Answer::Done,
            (Task::Remove { uid, after_its_pods }, Some(mut found), _) if found.meta.uid == *uid => {
                if *after_its_pods {
                    found.meta.deleting = true;
                    self.store(site, place, found);
                } else {
                    self.remove(site, place);
                }
                Answer::Done
            }
            (_, None, _) => Answer::Absent,
            _ => Answer::Failed(Some("a conflict".to_owned())),
        }
    }

    fn copy_of(&self, place: &Place, label: &Label) -> Option<RemoteBody> {
        let key = crate::scene::key(&place.name);
        Some(match label {
            Label::Workload(workload) => {
                self.scene.cluster.get::<Job>(key)?;
                RemoteBody::Job(RemoteJob {
                    workload: workload.clone(),
                    status: Some(("runs".into(), 1)),
                    ..Default::default()
                })
            }
            Label::Reservation(mark) => {
                let (_, workload) = self.scene.cluster.get::<Workload>(key)?;
                RemoteBody::Workload(RemoteWorkload {
                    reservation: Some(*mark),
                    progress: RemoteProgress::Waiting(Name::default()),
                    priority: workload.priority.clone(),
                    counts: workload.pod_sets.iter().map(|set| (set.size.name.clone(), set.size.count)).collect(),
                    pods_ready: None,
                })
            }
        })
    }

    pub fn store(&mut self, site: usize, place: &Place, mut remote: Remote) -> Remote {
        self.version += 1;
        remote.meta.version = Version(self.version);
        self.tell(format!("site {site} stores {remote:?}"));
        self.sites[site].objects.insert(place.clone(), remote.clone());
        self.publish(site, place.kind, || WorkerNews::Stored(place.kind, remote.clone()));
        remote
    }

    pub fn remove(&mut self, site: usize, place: &Place) {
        let Some(Remote { meta, .. }) = self.sites[site].objects.remove(place) else { return };
        self.version += 1;
        let meta = Meta { version: Version(self.version), ..meta };
        self.publish(site, place.kind, || WorkerNews::Deleted(place.kind, meta.clone()));
    }

    fn publish(&mut self, site: usize, kind: Kind, news: impl Fn() -> WorkerNews) {
        let lines = self.lines.iter_mut().filter(|line| line.site == site && line.is_up);
        lines.for_each(|line| line.feeds[usize::from(kind == JOB)].push_back(news()));
    }

    pub fn places(&self, site: usize, kind: Kind) -> Vec<Place> {
        self.sites[site].objects.keys().filter(|place| place.kind == kind).cloned().collect()
    }

    /// Moves a copy on, if it is where `from` says.
    pub fn progress(
        &mut self,
        site: usize,
        place: &Place,
        from: fn(&RemoteProgress) -> bool,
        to: RemoteProgress,
    ) -> bool {
        let Some(mut remote) = self.sites[site].objects.get(place).cloned() else { return false };
        let RemoteBody::Workload(copy) = &mut remote.body else { return false };
        let applies = from(&std::mem::replace(&mut copy.progress, to));
        applies.then(|| self.store(site, place, remote)).is_some()
    }

    pub fn admit(&mut self, site: usize, place: &Place) {
        self.progress(site, place, |it| matches!(it, RemoteProgress::Waiting(_)), RemoteProgress::Admitted(self.now()));
    }

    pub fn admit_all(&mut self, site: usize) {
        self.places(site, Kind::Workload).iter().for_each(|place| self.admit(site, place));
    }

    /// A job that is being deleted goes, and one under an admitted Workload succeeds.
    pub fn end(&mut self, site: usize, place: &Place) {
        let Some(mut remote) = self.sites[site].objects.get(place).cloned() else { return };
        if remote.meta.deleting {
            return self.remove(site, place);
        }
        let RemoteBody::Job(job) = &mut remote.body else { return };
        let own = Place { kind: Kind::Workload, name: job.workload.clone(), ..place.clone() };
        let is_admitted = |it: &RemoteProgress| matches!(it, RemoteProgress::Admitted(_));
        let copy = self.sites[site].objects.get(&own).map(|copy| &copy.body);
        if !job.has_ended && matches!(copy, Some(RemoteBody::Workload(copy)) if is_admitted(&copy.progress)) {
            (job.has_ended, job.status) = (true, Some((ENDED.into(), 2)));
            self.store(site, place, remote);
            self.progress(site, &own, is_admitted, finished("Succeeded"));
        }
    }

    pub fn end_all(&mut self, site: usize) {
        self.places(site, JOB).iter().for_each(|place| self.end(site, place));
    }

    /// The jobs that may have pods there.
    pub fn live_jobs(&self, site: usize) -> impl Iterator<Item = &Remote> {
        self.sites[site].objects.values().filter(|it| matches!(&it.body, RemoteBody::Job(job) if !job.has_ended))
    }
}

pub fn finished(reason: &str) -> RemoteProgress {
    RemoteProgress::Finished { reason: reason.into(), message: Name::default() }
}
