//! A child of `fork` has none of its parent's threads.
#![allow(unsafe_code, reason = "std cannot fork")]

use std::process::exit;

use libc::SIGTERM;
use offhand::{Executor, TaskErrorKind, enable_async};

use crate::harness::{cases, run};
use crate::tasks::*;

cases! {
    ignored: false;
    a_child_whose_parent_made_no_call_drains_at_its_end,
    a_child_whose_parent_made_no_call_drains_on_a_signal,
    in_any_other_child_calls_are_unavailable_and_the_exit_does_not_hang,
    a_signal_ends_such_a_child_without_waiting_for_its_parents_calls,
}

/// Returns in the child. The parent says how the child ended, and exits.
fn continue_in_a_child() {
    // SAFETY: the programs below hold no lock when they fork.
    let child = unsafe { libc::fork() };
    if child != 0 {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result.
        assert_eq!(unsafe { libc::waitpid(child, &raw mut status, 0) }, child);
        println!("the child's status is {status}");
        exit(0);
    }
}

fn a_child_whose_parent_made_no_call_drains_at_its_end() {
    #[enable_async]
    fn main() {
        continue_in_a_child();
        queue_jobs();
    }
    assert_jobs_done(run(main).assert_stdout("the child's status is 0\n"));
}

fn a_child_whose_parent_made_no_call_drains_on_a_signal() {
    #[enable_async]
    fn main() {
        continue_in_a_child();
        queue_jobs();
        signal_hook::low_level::raise(SIGTERM).unwrap();
        forever();
    }
    assert_jobs_done(run(main).assert_stdout(&format!("the child's status is {SIGTERM}\n")));
}

fn in_any_other_child_calls_are_unavailable_and_the_exit_does_not_hang() {
    #[enable_async]
    fn main() {
        let used = Executor::named("single").unwrap();
        (0..3).for_each(|_| used.execute(|| ()).join().unwrap());
        continue_in_a_child();
        for executor in [used, pool("new").build().unwrap()] {
            let error = executor.execute(|| ()).join().unwrap_err();
            assert_eq!(error.kind(), TaskErrorKind::Unavailable);
            println!("{error}");
        }
        std::mem::forget(pool("held").build().unwrap().execute(|| ()));
        offhand::drain();
    }
    run(main).assert_stdout("the child's status is 0\n").assert_stdout("fork first").assert_stderr("`held`");
}

fn a_signal_ends_such_a_child_without_waiting_for_its_parents_calls() {
    fn main() {
        queue_jobs();
        continue_in_a_child();
        // SAFETY: it has no precondition. The alarm ends a child that hangs, which the judge cannot reach.
        unsafe { libc::alarm(20) };
        let signal = offhand::shutdown_signal();
        signal_hook::low_level::raise(SIGTERM).unwrap();
        // Until the signal has arrived, `serve` would refuse to start in such a child.
        futures::executor::block_on(signal);
        offhand::serve()
    }
    run(main).assert_stdout(&format!("the child's status is {SIGTERM}\n"));
}
