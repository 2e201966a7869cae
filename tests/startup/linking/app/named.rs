//! Follows the hint that `listed` gets.

#[path = "../probe.rs"]
mod probe;

use pools as _;

#[offhand::enable_async]
fn main() {
    probe::call("named");
}
