//! Has `pools` in Cargo.toml only, so it is not linked.

#[path = "../probe.rs"]
mod probe;

#[offhand::enable_async]
fn main() {
    probe::call("listed");
}
