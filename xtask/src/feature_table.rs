//! Keeps the table of features in `docs/compatibility.md` complete, and its tests real.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::generate::root;

/// What stands in backticks in one column.
fn names_in(column: usize) -> BTreeSet<String> {
    let page = fs::read_to_string(root().join("docs/compatibility.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Features and gates")).unwrap();
    let cells = section.lines().filter_map(|line| line.strip_prefix('|')?.split('|').nth(column));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// The names of functions and of scenarios.
fn gather_tests(path: &Path, names: &mut BTreeSet<String>) {
    if path.is_dir() && !path.is_symlink() {
        fs::read_dir(path).unwrap().for_each(|entry| gather_tests(&entry.unwrap().path(), names));
    } else if let Ok(text) = fs::read_to_string(path) {
        let found = text.lines().filter_map(|line| line.strip_prefix("- name: ").or_else(|| line.split("fn ").nth(1)));
        names.extend(found.filter_map(|rest| rest.split('(').next()).map(str::to_owned));
    }
}

#[test]
fn it_names_every_gate_and_no_other() {
    let source = fs::read_to_string(root().join("crates/api/src/config/gates.rs")).unwrap();
    let lists = source.split("_BY_DEFAULT: &str = \"").skip(1).filter_map(|rest| rest.split('"').next());
    let gates: BTreeSet<_> = lists.flat_map(str::split_whitespace).map(str::to_owned).collect();
    assert_eq!(gates.len(), 89);
    assert_eq!(gates.symmetric_difference(&names_in(1)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_test_that_it_names_exists() {
    let mut tests = BTreeSet::new();
    ["crates", "testdata/scenarios"].iter().for_each(|folder| gather_tests(&root().join(folder), &mut tests));
    let mut missing = names_in(3);
    missing.retain(|name| !tests.contains(name) && !root().join(name).exists());
    assert_eq!(missing, BTreeSet::new());
}
