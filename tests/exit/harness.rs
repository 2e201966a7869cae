//! Runs each case twice: here to judge, and in a child, where its program is the real `main`.

use std::cell::Cell;
use std::env;
use std::panic::{catch_unwind, resume_unwind};
use std::process::{Command, ExitCode, Termination};

use libtest_mimic::{Arguments, Trial};

use crate::support::{Outcome, Process};

const CASE_TO_PLAY: &str = "EXIT_CASE";

pub struct Case {
    pub path: &'static str,
    pub run: fn(),
    pub is_ignored: bool,
}

/// Lists functions in `CASES`. One that is left out draws a dead-code warning.
macro_rules! cases {
    (ignored: $is_ignored:literal; $($(#[$attribute:meta])* $name:ident,)*) => {
        pub const CASES: &[$crate::harness::Case] = &[$(
            $(#[$attribute])*
            $crate::harness::Case {
                path: concat!(module_path!(), "::", stringify!($name)),
                run: $name,
                is_ignored: $is_ignored,
            }
        ),*];
    };
}
pub(crate) use cases;

thread_local!(static CURRENT: Cell<&'static str> = const { Cell::new("") });

pub fn main(lists: &[&'static [Case]]) -> ExitCode {
    let mut cases = lists.iter().copied().flatten();
    if let Ok(path) = env::var(CASE_TO_PLAY) {
        let case = cases.find(|case| case.path == path).unwrap();
        return *catch_unwind(case.run).unwrap_err().downcast().unwrap_or_else(|panic| resume_unwind(panic));
    }
    // A shell's background job ignores SIGINT, and so would our children. A handler is not inherited.
    #[cfg(unix)]
    signal_hook::flag::register_conditional_default(libc::SIGINT, std::sync::Arc::new(true.into())).unwrap();
    let trial = |case: &'static Case| {
        let run = || {
            CURRENT.set(case.path);
            (case.run)();
            Ok(())
        };
        Trial::test(case.path.trim_start_matches("exit::"), run).with_ignored_flag(case.is_ignored)
    };
    libtest_mimic::run(&Arguments::from_args(), cases.map(trial).collect()).exit_code()
}

/// The command that runs `program` under `launcher`. The child gets no further than this call.
pub fn command<T: Termination>(launcher: &[&str], program: fn() -> T) -> Command {
    if env::var_os(CASE_TO_PLAY).is_some() {
        resume_unwind(Box::new(program().report()));
    }
    let mut command = Command::new("env");
    command.args(launcher).arg(env::current_exe().unwrap());
    command.env(CASE_TO_PLAY, CURRENT.get()).env("RUST_BACKTRACE", "0");
    command
}

pub fn start<T: Termination>(program: fn() -> T) -> Process {
    Process::spawn(&mut command(&[], program))
}

pub fn run<T: Termination>(program: fn() -> T) -> Outcome {
    start(program).finish()
}
