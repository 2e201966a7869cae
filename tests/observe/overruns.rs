//! `warn_after`.

use std::io::stdin;
use std::time::Duration;

use offhand::ExecutorBuilder;

use crate::subject::{Body, Way};
use crate::support::{Gate, Process, child_command, in_child};

const SHORT: Duration = Duration::from_millis(10);
const LONG: Duration = Duration::from_secs(3600);
const WARNING: &str = "has run for more than";

/// Returns when the parent process lets it.
fn overrun() {
    stdin().read_line(&mut String::new()).unwrap();
}

/// The child's one warning, which has to come while its task is held.
fn only_warning_of(case: impl FnOnce()) -> String {
    let mut child = Process::spawn(&mut child_command(case));
    let warning = child.await_stderr(WARNING);
    child.close_stdin();
    let outcome = child.finish();
    assert_eq!(outcome.assert_success().stderr.matches(WARNING).count(), 1, "{outcome}");
    warning
}

fn an_overrun_draws_one_warning_while_it_runs(way: Way, body: Body) {
    let warning = only_warning_of(|| {
        let _subject = way.start_with(|builder| builder.warn_after(SHORT));
        body.call(overrun).join().unwrap();
    });
    let function = match body {
        Body::Closure => "`observe::overruns::overrun`",
        Body::Future => "`observe::subject::run_future`",
    };
    for part in [function, "(tests/observe/subject.rs:", "more than 10ms on executor `subject`"] {
        assert!(warning.contains(part), "{warning:?} lacks {part:?}");
    }
}

mod of_a_closure {
    for_every_way!(|way| super::an_overrun_draws_one_warning_while_it_runs(way, super::Body::Closure));
}

mod of_a_future {
    for_every_way!(|way| super::an_overrun_draws_one_warning_while_it_runs(way, super::Body::Future));
}

#[test]
fn a_short_limit_is_kept_while_a_long_one_is_pending() {
    let line = line!() + 6;
    let warning = only_warning_of(|| {
        let (gate, patient) = (Gate::new(), ExecutorBuilder::fixed(1).warn_after(LONG).build().unwrap());
        patient.execute(gate.task());
        gate.await_arrivals(1);
        let strict = ExecutorBuilder::fixed(1).name("strict").warn_after(SHORT).build().unwrap();
        strict.execute(overrun).join().unwrap();
        gate.open();
    });
    let function = "observe::overruns::overrun";
    assert_eq!(warning, format!("offhand: `{function}` ({}:{line}) {WARNING} 10ms on executor `strict`", file!()));
}

#[test]
fn waiting_in_the_queue_is_no_overrun() {
    only_warning_of(|| {
        let pool = ExecutorBuilder::fixed(1).warn_after(SHORT).build().unwrap();
        pool.pause();
        let queued = pool.execute(|| ());
        ExecutorBuilder::inline().warn_after(2 * SHORT).build().unwrap().execute(overrun);
        assert!(queued.cancel());
    });
}

#[cfg(feature = "tracing")]
#[test]
fn each_of_many_overruns_draws_its_own_warning() {
    crate::support::alone(|| {
        let capture = crate::capture::Capture::global();
        let pool = ExecutorBuilder::fixed(4).warn_after(Duration::ZERO).build().unwrap();
        (0..500).for_each(|_| drop(pool.execute(std::thread::yield_now)));
        offhand::drain();
        // A drain does not wait for a warning that the watching thread is still writing.
        assert_eq!(capture.events.await_entries(500).len(), 500);
    });
}

#[test]
fn tasks_within_the_limit_draw_none() {
    let outcome = in_child(|| {
        for limit in [LONG, Duration::MAX] {
            let pool = ExecutorBuilder::fixed(2).warn_after(limit).build().unwrap();
            (0..100).for_each(|n| assert_eq!(pool.submit(move || n).join().unwrap(), n));
        }
    });
    assert_eq!(outcome.assert_success().stderr, "");
}
