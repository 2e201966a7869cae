//! Rounds that end by SIGTERM in the middle of traffic. Their ledger is a file, which outlives the process.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, TaskFailure, TaskHandle};
use tokio::runtime::Builder;

use crate::rounds::setting;
use crate::support::{Process, background, child_command};

const EXECUTORS: [&str; 3] = ["small", "large", "lightweight"];

/// The letter that stands for each in the file.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Event {
    Made = b'm',
    Ran = b'r',
    Refused = b'x',
    FailureReported = b'f',
}

fn note(event: Event, number: u64) {
    static LEDGER: LazyLock<File> =
        LazyLock::new(|| File::options().append(true).open(std::env::var("LEDGER").unwrap()).unwrap());
    (&*LEDGER).write_all(format!("{}{number}\n", event as u8 as char).as_bytes()).unwrap();
}

fn fails(number: u64) -> bool {
    number.is_multiple_of(7)
}

/// Stands for a refused call that the end of the process reported, while its caller still had the handle.
const UNKNOWN: u64 = u64::MAX;

// A refusal does not say which call it concerns, but it is usually reported on the caller's thread.
thread_local!(static BEING_DROPPED: Cell<Option<u64>> = const { Cell::new(None) });

struct Bookkeeper;

impl AsyncConfigurer for Bookkeeper {
    fn on_failure(&self, failure: &TaskFailure) {
        match failure.cause().to_string().strip_prefix("it returned an error: ") {
            Some(number) => note(Event::FailureReported, number.parse().unwrap()),
            None => note(Event::Refused, BEING_DROPPED.get().unwrap_or(UNKNOWN)),
        }
    }
}

fn body(number: u64) -> Result<(), u64> {
    note(Event::Ran, number);
    if fails(number) { Err(number) } else { Ok(()) }
}

/// Makes one call. Some make a follow-up call, directly or through a helper.
fn call(may_follow_up: bool) -> Option<TaskHandle<(), u64>> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let number = NEXT.fetch_add(1, Relaxed);
    let mut random = Rng::with_seed(number);
    let executor = Executor::named(if may_follow_up { random.choice(EXECUTORS).unwrap() } else { "default" }).unwrap();
    let follow_up = || drop(call(false));
    let plot = random.u8(..if may_follow_up { 40 } else { 1 });
    let handle = executor.spawn(async move {
        match plot {
            1 => follow_up(),
            2 => std::thread::spawn(follow_up).join().unwrap(),
            3 => tokio::task::spawn_blocking(follow_up).await.unwrap(),
            4 => tokio::spawn(async move { follow_up() }).await.unwrap(),
            _ => {}
        }
        body(number)
    });
    let kept = if random.u8(..4) == 0 {
        handle.accepted().inspect_err(|_| note(Event::Refused, number)).ok()
    } else {
        BEING_DROPPED.set(Some(number));
        drop(handle);
        BEING_DROPPED.take().and(None)
    };
    note(Event::Made, number);
    kept
}

async fn make_calls_for_ever() {
    let mut kept = Vec::new();
    loop {
        kept.extend(call(true));
        tokio::task::yield_now().await;
    }
}

fn serve() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    let kinds = [
        ExecutorBuilder::fixed(2).queue_capacity(4),
        ExecutorBuilder::fixed(3).queue_capacity(500),
        ExecutorBuilder::lightweight().max_size(16).queue_capacity(64),
    ];
    let setup = offhand::builder().configurer(Bookkeeper);
    let _guard = EXECUTORS.into_iter().zip(kinds).fold(setup, |setup, (name, kind)| setup.executor(name, kind)).start();
    let traffic = || tracing::Instrument::instrument(make_calls_for_ever(), tracing::info_span!("request"));
    background(move || crate::support::block_on(traffic()));
    background(move || Builder::new_current_thread().build().unwrap().block_on(traffic()));
    let runtime = Builder::new_multi_thread().build().unwrap();
    (0..4).for_each(|_| drop(runtime.spawn(traffic())));
    println!("ready");
    runtime.block_on(std::future::pending::<()>());
}

#[test]
fn every_call_ran_or_was_reported_exactly_once() {
    let mut command = child_command(serve);
    for seed in 0..setting("STRESS_CALLS", 100_000).div_ceil(25_000) {
        let ledger = tempfile::NamedTempFile::new().unwrap();
        let service = Process::spawn(command.env("LEDGER", ledger.path()));
        service.await_stdout("ready");
        std::thread::sleep(Duration::from_millis(Rng::with_seed(seed).u64(20..200)));
        service.signal("TERM");
        let outcome = service.finish();
        assert_eq!(outcome.assert_never_says("panicked").status.signal(), Some(15), "{outcome}");

        let (text, mut calls) = (std::fs::read_to_string(ledger.path()).unwrap(), BTreeMap::<u64, Vec<u8>>::new());
        text.lines().for_each(|line| calls.entry(line[1..].parse().unwrap()).or_default().push(line.as_bytes()[0]));
        let mut unknown_refusals = calls.remove(&UNKNOWN).unwrap_or_default();
        assert!(!calls.is_empty());
        for (number, mut events) in calls {
            if events == [Event::Made as u8] {
                events.extend(unknown_refusals.pop());
            }
            let count = |event: Event| events.iter().filter(|letter| **letter == event as u8).count();
            // The process may end while a caller has the handle of a call that it has just made.
            let is_settled = count(Event::Made) == 1;
            let expected_reports = usize::from(fails(number) && count(Event::Ran) == 1);
            let reports = count(Event::FailureReported);
            assert!(
                count(Event::Ran) + count(Event::Refused) == 1
                    && (reports == expected_reports || !is_settled && reports == 0),
                "round {seed}, call {number}: {}\n{outcome}",
                String::from_utf8_lossy(&events),
            );
        }
    }
}
