//! The notices that are about particular objects, and so come and go with them.

use kuota_engine::Name;
use kuota_install::unsupported::FEATURES;
use kuota_lifecycle::record::{Body, Kind};
use serde_json::Value;

use crate::apply::text;
use crate::{Notice, Snapshot, Topic};

impl Snapshot {
    /// Takes in an object of a cluster, in place of the one of its name.
    pub fn put_stored(&mut self, kind: Kind, object: Value) {
        let [namespace, name] = ["namespace", "name"].map(|field| Name::from(text(&object["metadata"][field])));
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let is_finished = conditions.any(|condition| condition["type"] == "Finished" && condition["status"] == "True");
        let plural = self.catalog.resource(kind).plural;
        let is_used = |at: &usize| FEATURES[*at].plural == plural && (FEATURES[*at].is_used_by)(&object);
        let features: Vec<_> = (0..FEATURES.len()).filter(|at| !is_finished && is_used(at)).collect();
        if features.is_empty() {
            self.unmodelled.remove(&(kind, namespace, name));
        } else {
            self.unmodelled.insert((kind, namespace, name), features);
        }
        self.put(kind, object);
    }

    pub(crate) fn remove(&mut self, kind: Kind, namespace: Name, name: Name) {
        if kind == Kind::Workload {
            self.workloads.remove(&(namespace.clone(), name.clone()));
        }
        let key = (kind, namespace, name);
        self.objects.remove(&key);
        self.unmodelled.remove(&key);
    }

    /// `listed` holds only objects of `kind`.
    pub(crate) fn replace_all(&mut self, kind: Kind, listed: Self) {
        if kind == Kind::Workload {
            self.workloads = listed.workloads;
        }
        self.objects.retain(|(own, ..), _| *own != kind);
        self.objects.extend(listed.objects);
        self.unmodelled.retain(|(own, ..), _| *own != kind);
        self.unmodelled.extend(listed.unmodelled);
    }

    pub(crate) fn add_remarks(&mut self) {
        for ((kind, _, name), object) in &self.objects {
            let problem = match &object.record.body {
                Body::Unreadable { problem, .. } => Some(problem),
                Body::Logbook(logbook) => logbook.as_ref().as_ref().err(),
                _ => None,
            };
            if let Some(problem) = problem {
                let kind = self.catalog.resource(*kind).kind;
                let message = format!("{kind} {name} cannot be read, and is left out: {problem}");
                self.notices.push(Notice { topic: Topic::Unread, message });
            }
        }
        if self.lacks(Kind::Logbook) && self.has_budgets() {
            let namespace = &self.config.namespace;
            let message = format!("you may not list the configmaps of {namespace}, so budgets are taken to be unspent");
            self.notices.push(Notice { topic: Topic::Unread, message });
        }
        for (at, feature) in FEATURES.iter().enumerate() {
            let mut users = self.unmodelled.iter().filter(|(_, features)| features.contains(&at));
            let Some(((_, namespace, name), _)) = users.next() else { continue };
            let first = if namespace.is_empty() { name.to_string() } else { format!("{namespace}/{name}") };
            let more = match users.count() {
                0 => String::new(),
                others => format!(" and {others} more"),
            };
            let (name, plural) = (feature.name, feature.plural);
            let message = format!("Kuota does not model {name} ({plural} {first}{more}), so answers may differ there");
            self.notices.push(Notice { topic: Topic::Unmodelled, message });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(spec: &Value) -> Value {
        let metadata = json!({"name": "one", "uid": "00000000-0000-0000-0000-000000000001", "resourceVersion": "1"});
        json!({"metadata": metadata, "spec": spec})
    }

    fn remarks(snapshot: &Snapshot) -> String {
        let mut snapshot = snapshot.clone();
        snapshot.add_remarks();
        snapshot.notices().iter().map(|notice| notice.message.as_str()).collect()
    }

    #[test]
    fn a_remark_lasts_as_long_as_its_cause() {
        let flavor = json!({"name": "a", "resources": [{"name": "cpu", "nominalQuota": "plenty"}]});
        let causes = [
            (Kind::Check, json!({"controllerName": "kueue.x-k8s.io/multikueue"}), "(admissionchecks one)"),
            (Kind::Cohort, json!({"resourceGroups": [{"flavors": [flavor]}]}), "Cohort one cannot be read"),
        ];
        let empty = Snapshot::empty(Default::default(), Default::default());
        for (kind, spec, remark) in causes {
            let cures: [&dyn Fn(&mut Snapshot); 3] = [
                &|snapshot| snapshot.put_stored(kind, object(&json!({}))),
                &|snapshot| snapshot.remove(kind, Name::default(), "one".into()),
                &|snapshot| snapshot.replace_all(kind, empty.clone()),
            ];
            let mut listed = empty.clone();
            listed.put_stored(kind, object(&spec));
            for cure in cures {
                let mut snapshot = empty.clone();
                snapshot.replace_all(kind, listed.clone());
                snapshot.replace_all(Kind::Workload, empty.clone());
                assert!(remarks(&snapshot).contains(remark), "{remark} is not in {:?}", remarks(&snapshot));
                cure(&mut snapshot);
                assert_eq!(remarks(&snapshot), "");
            }
        }
    }
}
