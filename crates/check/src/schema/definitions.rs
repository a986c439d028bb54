//! Kuota's own CRDs, with their CEL rules.

use std::cell::OnceCell;

use kube_cel::{CompiledSchema, ErrorKind, compile_schema, validate_compiled};
use kuota_api::crd;
use kuota_api::validation::Path;
use serde_json::Value;

use crate::Code;
use crate::fault::{Fault, Faults, is_within};
use crate::json::{items, text};

#[derive(Default)]
pub(crate) struct Definitions(OnceCell<Vec<Served>>);

/// One kind in one version.
pub(crate) struct Served {
    pub group: String,
    pub kind: String,
    pub version: String,
    pub is_namespaced: bool,
    pub schema: Value,
    rules: OnceCell<CompiledSchema>,
}

impl Definitions {
    pub fn all(&self) -> &[Served] {
        self.0.get_or_init(|| {
            let served = |spec: &Value, version: &Value| Served {
                group: text(&spec["group"]).to_owned(),
                kind: text(&spec["names"]["kind"]).to_owned(),
                version: text(&version["name"]).to_owned(),
                is_namespaced: spec["scope"] == "Namespaced",
                schema: version["schema"]["openAPIV3Schema"].clone(),
                rules: OnceCell::new(),
            };
            let definitions = [crd::definitions(), vec![crd::queue_policy_definition()]].concat();
            let specs = definitions.iter().map(|definition| &definition["spec"]);
            specs.flat_map(|spec| items(&spec["versions"]).iter().map(move |it| served(spec, it))).collect()
        })
    }

    pub fn find(&self, kind: &str, version: &str) -> Option<&Served> {
        self.all().iter().find(|served| served.kind == kind && served.version == version)
    }

    pub fn other_version(&self, of: &Served) -> Option<&Served> {
        self.all().iter().find(|served| served.kind == of.kind && served.version != of.version)
    }
}

impl Served {
    /// Rules come last, since a fault that is known inside a rule's field says the same more exactly.
    pub fn check_rules(&self, object: &Value, old: Option<&Value>, faults: &mut Faults) {
        let rules = self.rules.get_or_init(|| compile_schema(&self.schema));
        let code = if old.is_some() { Code::ImmutableField } else { Code::InvalidValue };
        let known = faults.0.len();
        for error in validate_compiled(rules, object, old).err().into_iter().flatten() {
            let path = Path::new(error.field_path.trim_start_matches('.'));
            let is_explained = |fault: &Fault| is_within(&fault.path, &path) || path.as_str().is_empty();
            if faults.0[..known].iter().any(is_explained) {
                continue;
            }
            match error.kind {
                ErrorKind::ValidationFailure => faults.add(code, path, error.message),
                _ => faults.add(code, path, format!("the rule {} cannot be applied: {}", error.rule, error.message)),
            }
        }
    }
}
