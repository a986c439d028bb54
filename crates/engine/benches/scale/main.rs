//! The engine at scale: `cargo bench -p kuota-engine --bench scale [-- [--json] [--quick] [PREFIX...]]`.
//!
//! Times are the CPU time of the thread. They include every call to the engine and leave out the making of its input.

mod admissions;
mod cluster;
mod events;
mod jobs;
mod memory;
mod meter;
mod preemptions;
mod report;
mod topology;

use std::process::ExitCode;

use report::Report;

const USAGE: &str = "usage: scale [--json] [--quick] [PREFIX...]
  --json   one JSON object for each figure, in place of tables
  --quick  small sizes, whose figures mean nothing
  PREFIX   only figures whose names begin so, such as memory, admissions, topology or event.plain";

/// How large the cases are.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Full,
    Quick,
}

impl Size {
    fn pick(self, full: usize, quick: usize) -> usize {
        if self == Self::Full { full } else { quick }
    }
}

fn main() -> ExitCode {
    let (flags, prefixes): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    // Only `cargo bench` passes `--bench`. Under `cargo test`, the flags are those of the test harness.
    let size = if has("--bench") && !has("--quick") { Size::Full } else { Size::Quick };
    let known = ["--bench", "--json", "--quick", memory::ALONE];
    if has("--bench") && flags.iter().any(|flag| !known.contains(&flag.as_str())) {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    if has(memory::ALONE) {
        match prefixes[0].as_str() {
            topology::MEMORY_CASE => topology::measure_memory(size),
            case => memory::measure_alone(case, size),
        }
        return ExitCode::SUCCESS;
    }
    let mut report = Report::new(has("--json"), prefixes);
    memory::run(&mut report, size);
    admissions::run(&mut report, size);
    preemptions::run(&mut report, size);
    events::run(&mut report, size);
    topology::run(&mut report, size);
    if has("--bench") && report.is_empty() {
        eprintln!("no figure has such a name\n{USAGE}");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}
