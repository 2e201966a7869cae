//! Works before any registration has run, as on a platform without constructors.

#[path = "../probe.rs"]
mod probe;

/// A priority puts it before every ordinary constructor.
#[used]
#[unsafe(link_section = ".init_array.00200")]
static EARLY: extern "C" fn() = early;

extern "C" fn early() {
    let setup = || offhand::builder().executor("io", offhand::ExecutorBuilder::fixed(1)).start().unwrap();
    let _guard = std::env::var_os("WITH_BUILDER").map(|_| setup());
    probe::call("early");
}

fn main() {}
