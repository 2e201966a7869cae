//! Calls an executor that only its host declares.

#[path = "../probe.rs"]
mod probe;

#[unsafe(no_mangle)]
extern "C" fn run() {
    probe::call("plugin");
}
