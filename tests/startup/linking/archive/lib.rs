//! A static library, from which a C linker takes only the objects that it needs.

#[path = "../probe.rs"]
mod probe;

use pools as _;

#[unsafe(no_mangle)]
extern "C" fn run() {
    probe::call("archive");
}
