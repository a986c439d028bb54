//! Has the linker put the controller's functions side by side.
//!
//! The kernel maps code in blocks of 64 KiB or more, so functions that lie scattered among those of the other commands
//! keep nearly all of the binary resident. The busiest come first, so that a waking touches few pages. The list needs
//! the symbol names that `.cargo/config.toml` asks for. Without them, or if it is stale, only memory and time are lost.

use std::env;

/// These do not take such a script.
const OTHER_LINKERS: [&str; 4] = ["mold", "gold", "wild", "zig"];

fn main() {
    println!("cargo::rerun-if-changed=controller.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    let linking = setting("RUSTC_LINKER") + &setting("CARGO_ENCODED_RUSTFLAGS");
    let has_other_linker = OTHER_LINKERS.iter().any(|linker| linking.contains(linker));
    if setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" && !has_other_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/controller.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
