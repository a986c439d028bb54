//! Everything at once and in any order, as one seed has it.

use std::collections::{BTreeMap, BTreeSet};

use kuota_engine::{Timestamp, Uid};
use kuota_lifecycle::record::{Body, Job, Kind, RemoteProgress, Workload};
use kuota_lifecycle::{Answer, Errand};
use kuota_simulator::cluster::{JOB, Key};
use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::model::{Fleet, LOST_AFTER};
use crate::scene::{key, seconds};

struct Storm {
    fleet: Fleet,
    dice: ChaCha8Rng,
    /// With their line, and with their answer once they have been run.
    errands: Vec<(usize, Errand, Option<Answer>)>,
    /// By line, since when the manager has not stored that it is connected.
    outages: BTreeMap<usize, Timestamp>,
    /// By UID, since when each job has been told to stop.
    stops: BTreeMap<Uid, Timestamp>,
    /// The jobs in workers that the manager may have given up on.
    excused: BTreeSet<Uid>,
    /// Otherwise Workloads are deleted. Both together may run a job twice, as the manual says.
    has_crashes: bool,
}

#[test]
fn no_job_is_doubled_or_lost() {
    let seeds = std::env::var("KUOTA_SEEDS").map_or(60, |count| count.parse().unwrap());
    let mut restarted = 0;
    for seed in 0..seeds {
        let clusters = [("east", 0), ("west", 1), ("alias", 0)];
        let (count, listed) = [(2, 2), (3, 2), (3, 3)][(seed % 3) as usize];
        let (fleet, dice) = (Fleet::new(&clusters[..count], listed), ChaCha8Rng::seed_from_u64(seed));
        let (errands, outages, stops, excused) = Default::default();
        let mut storm = Storm { fleet, dice, errands, outages, stops, excused, has_crashes: seed % 2 == 0 };
        storm.fleet.tell(format!("seed {seed}"));
        for _ in 0..1500 {
            storm.step();
            storm.audit();
        }
        storm.calm();
        restarted +=
            storm.fleet.scene.cluster.all::<Workload>().filter(|(_, it)| !it.status.evictions.is_empty()).count();
    }
    assert!(restarted as u64 > seeds / 2, "the storms were too mild");
}

impl Storm {
    fn step(&mut self) {
        let (line, site) = (self.dice.random_range(0..self.fleet.lines.len()), self.dice.random_range(0..2));
        let [copy, job] =
            [Kind::Workload, JOB].map(|kind| self.fleet.places(site, kind).into_iter().choose(&mut self.dice));
        match self.dice.random_range(0..200) {
            0..45 => self.write_at_home(),
            45..85 => _ = self.fleet.deliver(line, site),
            85..115 => self.errands.extend(self.fleet.next_errand(line).map(|errand| (line, errand, None))),
            115..155 => self.advance_errand(),
            155..167 => copy.iter().for_each(|copy| self.fleet.admit(site, copy)),
            167..171 => job.iter().for_each(|job| self.fleet.end(site, job)),
            171 => {
                let is_admitted = |it: &RemoteProgress| matches!(it, RemoteProgress::Admitted(_));
                copy.map(|copy| {
                    self.fleet.progress(site, &copy, is_admitted, RemoteProgress::Evicted("preempted".into()))
                });
            }
            172..177 => self.act_as_user(),
            177 => self.cut(line),
            178..182 if !self.fleet.lines[line].is_up => self.fleet.connect(line),
            182 if self.has_crashes => self.crash(),
            _ => self.fleet.scene.cluster.now = self.fleet.now().plus(seconds(self.dice.random_range(0..3))),
        }
    }

    fn write_at_home(&mut self) {
        let (now, scene) = (self.fleet.now(), &mut self.fleet.scene);
        scene.observe();
        if let Some(request) = scene.lifecycle.next_request(now) {
            let outcome = scene.cluster.execute(&request);
            scene.reply(&request, outcome);
            self.fleet.tell(format!("{}: {:?}", request.target.name, request.action));
        }
    }

    fn advance_errand(&mut self) {
        let Some(at) = (0..self.errands.len()).choose(&mut self.dice) else { return };
        match self.errands.swap_remove(at) {
            (line, errand, None) => {
                let answer = self.fleet.run(line, &errand);
                self.errands.push((line, errand, Some(answer)));
            }
            (_, errand, _) if self.dice.random_ratio(1, 10) => {
                self.fleet.resolve(errand, Answer::Failed(Some("timeout".into())))
            }
            (_, errand, Some(answer)) => self.fleet.resolve(errand, answer),
        }
    }

    fn act_as_user(&mut self) {
        let (name, cluster) = (format!("job-{}", self.dice.random_range(0..5)), &mut self.fleet.scene.cluster);
        let Some((_, job)) = cluster.get::<Job>(key(&name)) else { return self.fleet.submit(&name, 1) };
        let (workload, has_ended) = (key(&job.workload_name), job.ending.is_some());
        match self.dice.random_range(0..6) {
            0 if !self.has_crashes => cluster.delete(Kind::Workload, workload),
            1 | 2 => _ = cluster.edit(workload, |it: &mut Workload| it.deactivated = !it.deactivated),
            turn if turn == 3 || has_ended => {
                cluster.delete(JOB, key(&name));
                cluster.collect_garbage(&workload);
            }
            _ => {}
        }
    }

    fn cut(&mut self, line: usize) {
        for (_, errand, _) in self.errands.extract_if(.., |(own, ..)| *own == line) {
            self.fleet.resolve(errand, Answer::Failed(None));
        }
        self.fleet.cut(line);
        self.outages.entry(line).or_insert(self.fleet.now());
    }

    fn crash(&mut self) {
        self.errands.clear();
        self.fleet.tell("the manager crashes".to_owned());
        self.fleet.scene.restart();
        (0..self.fleet.lines.len()).for_each(|line| self.fleet.forget(line));
    }

    fn audit(&mut self) {
        let (fleet, now) = (&self.fleet, self.fleet.now());
        // Stored times are whole seconds.
        let is_overdue = |since: &Timestamp| since.plus(seconds(LOST_AFTER - 1)) <= now;
        self.outages.retain(|line, _| {
            let stored = fleet.scene.cluster.record(Kind::Worker, &fleet.lines[*line].name).map(|record| &record.body);
            let is_active = matches!(stored, Some(Body::Worker(it)) if it.condition.as_ref().is_some_and(|it| it.holds == Some(true)));
            !(fleet.lines[*line].is_up && is_active)
        });
        let lost = self.outages.iter().filter(|(_, since)| is_overdue(since)).map(|(line, _)| fleet.lines[*line].site);
        self.excused.extend(lost.flat_map(|site| fleet.live_jobs(site)).map(|job| job.meta.uid));
        let mut originals = BTreeSet::new();
        for job in (0..2).flat_map(|site| fleet.live_jobs(site)) {
            let is_stuck = job.meta.deleting && is_overdue(self.stops.entry(job.meta.uid).or_insert(now));
            assert!(
                is_stuck || self.excused.contains(&job.meta.uid) || originals.insert(job.original),
                "{} is doubled",
                job.meta.name
            );
        }
    }

    fn calm(&mut self) {
        for line in 0..self.fleet.lines.len() {
            self.cut(line);
            self.fleet.connect(line);
        }
        let cluster = &mut self.fleet.scene.cluster;
        for workload in cluster.all::<Workload>().map(|(meta, _)| Key::from(meta)).collect::<Vec<_>>() {
            cluster.edit(&workload, |it: &mut Workload| it.deactivated = false).expect("it is accepted");
        }
        let work = |fleet: &mut Fleet| {
            for site in 0..2 {
                fleet.end_all(site);
                fleet.admit_all(site);
            }
        };
        self.fleet.wait(60, work);
        self.fleet.submit("last", 1);
        self.fleet.wait(5, work);
        let scene = &self.fleet.scene;
        for (meta, job) in scene.cluster.all::<Job>() {
            assert!(job.ending.is_some(), "{} is lost: {:?}", meta.name, scene.workload(&meta.name).status);
        }
        assert!(scene.workload("last").status.evictions.is_empty());
        assert_eq!(scene.cpu_charged("main"), 0);
        assert_eq!(self.fleet.sites.iter().flat_map(|site| site.objects.keys()).next(), None);
    }
}
