//! The notices that are about particular objects, and so come and go with them.

use kuota_engine::Name;
use kuota_lifecycle::record::{Body, Kind};

use crate::{Notice, Snapshot, Topic};

impl Snapshot {
    pub(crate) fn remove(&mut self, kind: Kind, namespace: Name, name: Name) {
        if kind == Kind::Workload {
            self.workloads.remove(&(namespace.clone(), name.clone()));
        }
        self.objects.remove(&(kind, namespace, name));
    }

    /// `listed` holds only objects of `kind`.
    pub(crate) fn replace_all(&mut self, kind: Kind, listed: Self) {
        if kind == Kind::Workload {
            self.workloads = listed.workloads;
        }
        self.objects.retain(|(own, ..), _| *own != kind);
        self.objects.extend(listed.objects);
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
        if self.records(Kind::Check).any(|record| matches!(&record.body, Body::Check(check) if check.dispatches())) {
            let message = "the room of worker clusters is not known, so a job that is sent to one is taken to start as \
                soon as it has quota here";
            self.notices.push(Notice { topic: Topic::Prediction, message: message.to_owned() });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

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
            (Kind::Check, json!({"controllerName": "kueue.x-k8s.io/multikueue"}), "the room of worker clusters"),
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
