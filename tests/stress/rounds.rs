//! The ledger run. Each round has fresh executors and a fresh ledger, so memory stays bounded.
//!
//! `STRESS_CALLS` sets the number of calls, and `STRESS_SEED` the first round's seed. A seed fixes
//! the settings and each call's plot, but not the order in which threads run.

use std::collections::VecDeque;
use std::ops::{Add, Sub};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock, Weak};

use fastrand::Rng;
use offhand::{AsyncConfigurer, Cause, Executor, RejectionPolicy, TaskFailure};
use tokio::runtime::Builder;

use crate::calls::{FAILURE_MARK, Pending, World, panic_quietly};
use crate::ledger::{Ledger, Totals, Witness};
use crate::meddling::Meddler;
use crate::support::{Background, GIVE_UP, background, block_on, eventually, watchdog};

const CALLS_PER_ROUND: u64 = 10_000;

static CURRENT: RwLock<Weak<World>> = RwLock::new(Weak::new());

struct Bookkeeper;

impl AsyncConfigurer for Bookkeeper {
    fn on_failure(&self, failure: &TaskFailure) {
        let world = CURRENT.read().unwrap().upgrade().expect("a failure came after its round");
        match (failure.cause().to_string().split_once(FAILURE_MARK), failure.cause()) {
            (Some((_, number)), _) => {
                let number: usize = number.parse().unwrap();
                world.ledger.lines[number].failure_reports.fetch_add(1, Relaxed);
                // Seldom, as each of these failures then goes to stderr.
                if number.is_multiple_of(499) && world.seed.is_multiple_of(16) {
                    panic_quietly("the handler".into());
                }
            }
            (None, Cause::Task(error)) => world.ledger.note_refusal(error, Witness::Handler),
            (None, cause) => unreachable!("{cause}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Caller {
    Thread,
    MultiThreadTask,
    CurrentThreadTask,
}

const CALLERS: [Caller; 6] = {
    use Caller::*;
    [Thread, Thread, Thread, MultiThreadTask, MultiThreadTask, CurrentThreadTask]
};

impl Caller {
    fn run(self, world: Arc<World>, random: Rng) {
        let calls = self.make_calls(world, random);
        let mut runtime = match self {
            // It never awaits anything that is not ready.
            Self::Thread => return block_on(calls),
            Self::MultiThreadTask => Builder::new_multi_thread(),
            Self::CurrentThreadTask => Builder::new_current_thread(),
        };
        runtime.worker_threads(1).build().unwrap().block_on(async { tokio::spawn(calls).await.unwrap() });
    }

    async fn make_calls(self, world: Arc<World>, mut random: Rng) {
        let (window, mut pending) = (random.choice([0, 8, 64, 512, 2048]).unwrap(), VecDeque::new());
        while let Some(call) = Pending::call(&world, 0) {
            pending.push_back(call);
            if pending.len() > window {
                let call = if random.u8(..32) == 0 { pending.pop_back() } else { pending.pop_front() };
                self.settle(call.unwrap(), &mut random).await;
            }
        }
        for call in pending {
            self.settle(call, &mut random).await;
        }
    }

    async fn settle(self, call: Pending, random: &mut Rng) {
        if self == Self::Thread { call.settle(random) } else { call.settle_async(random).await }
    }
}

/// Says which round failed.
struct Postmortem(Arc<World>);

impl Drop for Postmortem {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("STRESS_SEED={} failed, with {:#?}", self.0.seed, self.0.executors);
        }
    }
}

fn totals_of<'a>(executors: impl IntoIterator<Item = &'a Executor>) -> Totals {
    executors.into_iter().map(Executor::stats).fold(Totals::default(), |sum, stats| {
        assert_eq!((stats.active, stats.queued, stats.delayed + stats.awaiting_retry + stats.awaiting_key), (0, 0, 0));
        sum.combine(Totals::of(&stats), u64::add)
    })
}

fn round(seed: u64, fibers: &Executor) -> Totals {
    let options = Executor::named("options").unwrap();
    let mut random = Rng::with_seed(seed);
    let may_discard = random.bool();
    let mut meddler = Meddler { random: random.fork(), may_discard };
    let ledger = Ledger::new(CALLS_PER_ROUND as usize);
    let for_helpers = Executor::builder().build().unwrap();
    let world = Arc::new(World { ledger, executors: meddler.executors(), for_helpers, seed });
    *CURRENT.write().unwrap() = Arc::downgrade(&world);
    let _postmortem = Postmortem(world.clone());
    fibers.set_rejection_policy(RejectionPolicy::Block).unwrap();
    let before = totals_of([fibers, &options]);

    let caller = |caller: Caller| {
        let (world, random) = (world.clone(), random.fork());
        background(move || caller.run(world, random))
    };
    let mut threads: Vec<_> = CALLERS.map(caller).into();
    let (meddled, lasting) = (world.clone(), fibers.clone());
    threads.push(background(move || meddler.meddle(&meddled, &lasting)));
    threads.into_iter().for_each(Background::join);
    // A drain waits neither for helpers nor for delayed calls. The bodies of those make no further calls.
    eventually("the round ends", || {
        watchdog(offhand::drain);
        Arc::strong_count(&world.ledger.helpers) == 1 && options.stats().delayed == 0
    });
    watchdog(offhand::drain);

    let counted =
        totals_of(world.executors.iter().chain([fibers, &options, &world.for_helpers])).combine(before, u64::sub);
    world.ledger.audit(counted, may_discard);
    world.executors.iter().for_each(Executor::shutdown);
    assert!(world.executors.iter().all(|executor| executor.await_termination(GIVE_UP)));
    counted
}

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn every_call_is_accounted_for() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
    // A failed round may be stuck, and the guard would wait for it.
    std::mem::forget(offhand::builder().configurer(Bookkeeper).start().unwrap());
    let fibers = Executor::named("fibers").unwrap();
    let (first, rounds) = (setting("STRESS_SEED", 0), setting("STRESS_CALLS", 100_000).div_ceil(CALLS_PER_ROUND));
    let totals = (first..first + rounds).map(|seed| round(seed, &fibers));
    let totals = totals.fold(Totals::default(), |sum, round| sum.combine(round, u64::add));
    println!("{} calls: {totals:?}", rounds * CALLS_PER_ROUND);
}
