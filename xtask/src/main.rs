//! Chores for working on Kuota. Run them as `cargo xtask`.

mod bench;
mod deploy;
#[cfg(test)]
mod feature_table;
mod generate;
mod jsonnet;
mod order_code;
mod simulate_faults;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Chores for working on Kuota")]
enum Command {
    /// Measure Kuota on a real control plane, optionally beside Kueue
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Write the CRDs, roles and webhook configurations under deploy/ from the Rust types
    Generate,
    /// Print the linker script that orders the controller's code. Run .ci/order-code for this
    OrderCode(order_code::Arguments),
    /// Run the lifecycle against a model cluster with faults, one seed after another
    SimulateFaults(simulate_faults::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Bench { arguments } => bench::run(&arguments),
        Command::Generate => generate::run(),
        Command::OrderCode(arguments) => order_code::run(&arguments),
        Command::SimulateFaults(arguments) => simulate_faults::run(&arguments),
    }
}
