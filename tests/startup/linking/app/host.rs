//! Has `io`, and loads a plugin that has its own copy of offhand.

#[path = "../probe.rs"]
mod probe;

use std::ffi::{CString, c_char, c_int, c_void};

use pools as _;

const RTLD_NOW: c_int = 2;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn()>;
}

#[offhand::enable_async]
fn main() {
    probe::call("host");
    let path = CString::new(std::env::args().nth(1).unwrap()).unwrap();
    // SAFETY: both strings end in NUL, and the plugin's `run` has this signature.
    let run = unsafe { dlsym(dlopen(path.as_ptr(), RTLD_NOW), c"run".as_ptr()) };
    run.expect("the plugin exports `run`")();
}
