//! Giving a test a process of its own: the test binary runs again, with only that test selected.
//!
//! Call these on the test's own thread, whose name says which test it is.

use std::env;
use std::process::{self, Command};

use super::{Outcome, run, thread_name};

const MARKER: &str = "TEST_CHILD";

/// Whether this process was started by [`child_command`].
pub fn is_child() -> bool {
    env::var_os(MARKER).is_some()
}

/// In the parent, the command that runs `case`. In the child, it runs `case` and then calls
/// `process::exit(0)`; a panic gives status 101. The child's stdout has libtest's heading first.
pub fn child_command(case: impl FnOnce()) -> Command {
    if is_child() {
        println!();
        case();
        process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &thread_name(), "--nocapture", "--include-ignored", "--test-threads=1"]);
    command.env(MARKER, "1").env("RUST_BACKTRACE", "0");
    command
}

/// Runs `case` in a child process, for the parent to judge how that ended.
#[track_caller]
pub fn in_child(case: impl FnOnce()) -> Outcome {
    let outcome = run(&mut child_command(case));
    outcome.assert_stdout("running 1 test");
    outcome
}

/// Runs a case that has its own assertions, and needs the process's global state to itself.
#[track_caller]
pub fn alone(case: impl FnOnce()) {
    in_child(case).assert_success();
}
