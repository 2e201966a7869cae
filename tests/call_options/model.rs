//! Random calls, failures, cancels, aborts, pauses and shutdowns, with all five features at once.
//!
//! The clock moves only in whole hours and while nothing runs, so each attempt's hour is exact.
//! `MODEL_SEEDS` sets the number of rounds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use offhand::{Executor, ExecutorBuilder, RateLimit, RejectionPolicy, TaskErrorKind, TaskHandle, TestScope};
use offhand::{after, async_task, executor, test_scope};

use crate::subject::HOUR;
use crate::support::{Record, eventually};

const MAX_ATTEMPTS: usize = 3;
const RATE_PERIOD: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Succeeds,
    Fails,
    FailsForGood,
    Hangs,
    Panics,
}

#[derive(Clone, Copy, Debug)]
struct Call {
    number: usize,
    key: u8,
    made_at: u32,
    delay: Option<u32>,
    script: [Step; MAX_ATTEMPTS],
}

impl Call {
    fn due(&self) -> u32 {
        self.made_at + self.delay.unwrap_or(0)
    }

    /// How many attempts the call has, and how it ends, if nothing disturbs it.
    fn expected(&self) -> (usize, Result<(), TaskErrorKind>) {
        let is_final = |step: &Step| !matches!(step, Step::Fails | Step::Hangs);
        let last = self.script.iter().position(is_final).unwrap_or(MAX_ATTEMPTS - 1);
        let outcome = match self.script[last] {
            Step::Succeeds => Ok(()),
            Step::Fails | Step::FailsForGood => Err(TaskErrorKind::Failed),
            Step::Hangs => Err(TaskErrorKind::TimedOut),
            Step::Panics => Err(TaskErrorKind::Panicked),
        };
        (last + 1, outcome)
    }
}

#[derive(Clone, Copy, Debug)]
struct Attempt {
    call: Call,
    number: u32,
    hour: u32,
}

#[derive(Default)]
struct World {
    hour: AtomicU32,
    attempts: Record<Attempt>,
    running_by_key: [AtomicU32; 4],
    overlaps: AtomicU32,
}

async fn run(world: Arc<World>, call: Call) -> Result<(), Step> {
    struct Running<'a>(&'a AtomicU32);
    impl Drop for Running<'_> {
        fn drop(&mut self) {
            self.0.fetch_sub(1, SeqCst);
        }
    }
    let (number, running) = (offhand::attempt(), Running(&world.running_by_key[usize::from(call.key)]));
    world.overlaps.fetch_add(running.0.fetch_add(1, SeqCst), SeqCst);
    world.attempts.push(Attempt { call, number, hour: world.hour.load(SeqCst) });
    match call.script[number as usize - 1] {
        Step::Succeeds => Ok(()),
        Step::Hangs => std::future::pending().await,
        Step::Panics => std::panic::resume_unwind(Box::new("broken")),
        step => Err(step),
    }
}

type Function = fn(Arc<World>, Call) -> TaskHandle<(), Step>;

macro_rules! function {
    ($name:literal = $builder:expr) => {{
        #[executor($name)]
        fn define() -> ExecutorBuilder {
            $builder.max_size(2).queue_capacity(12).rejection_policy(RejectionPolicy::Abort)
        }
        #[async_task($name, retry(max_retries = 2, delay = "1h", multiplier = 2, when = |step| *step == Step::Fails), timeout = "200us", key = call.key)]
        async fn function(world: Arc<World>, call: Call) -> Result<(), Step> {
            run(world, call).await
        }
        ($name, function)
    }};
}

const KINDS: [(&str, Function); 3] = [
    function!("model-pool" = Executor::builder().core_size(1)),
    function!("model-threads" = ExecutorBuilder::thread_per_task()),
    function!("model-lightweight" = ExecutorBuilder::lightweight()),
];

struct Round {
    world: Arc<World>,
    executor: Executor,
    calls: Vec<(Call, TaskHandle<(), Step>)>,
    /// The calls that were cancelled, aborted or refused, or that a shutdown may have cut short.
    disturbed: Vec<usize>,
    scope: TestScope,
}

impl Round {
    fn call(&mut self, function: Function, random: &mut Rng) {
        use Step::*;
        let step = |_| {
            random.choice([Succeeds, Succeeds, Succeeds, Fails, Fails, Fails, FailsForGood, Hangs, Panics]).unwrap()
        };
        let script = std::array::from_fn(step);
        let (number, made_at) = (self.calls.len(), self.world.hour.load(SeqCst));
        let call = Call {
            number,
            key: random.u8(..4),
            made_at,
            delay: (random.u8(..4) == 0).then(|| random.u32(1..6)),
            script,
        };
        let make = || function(self.world.clone(), call);
        self.calls.push((call, call.delay.map_or_else(make, |hours| after(hours * HOUR, make))));
    }

    fn advance(&mut self) {
        self.executor.pause();
        eventually("nothing runs", || self.executor.stats().active == 0);
        self.world.hour.fetch_add(1, SeqCst);
        self.scope.advance(HOUR);
        self.executor.resume();
    }

    fn disturb(&mut self, random: &mut Rng) {
        if let Some((call, handle)) = random.choice(&self.calls) {
            self.disturbed.push(call.number);
            if random.bool() { _ = handle.cancel() } else { handle.abort() }
        }
    }

    fn check(self, rate: u32) {
        let attempts = self.world.attempts.entries();
        assert_eq!(self.world.overlaps.load(SeqCst), 0, "two calls with one key ran at once");
        for pair in attempts.iter().zip(attempts.iter().skip(rate as usize)) {
            assert!(pair.1.hour - pair.0.hour >= RATE_PERIOD, "the rate was exceeded: {pair:?}");
        }
        for key in 0..4 {
            let line: Vec<_> = attempts.iter().filter(|attempt| attempt.call.key == key).collect();
            for pair in line.windows(2) {
                let (earlier, later) = (pair[0], pair[1]);
                if later.number > 1 {
                    assert_eq!((earlier.call.number, earlier.number + 1), (later.call.number, later.number));
                    assert!(later.hour >= earlier.hour + earlier.number, "a retry came early: {pair:?}");
                }
            }
            let undelayed = line.iter().filter(|attempt| attempt.call.delay.is_none());
            assert!(undelayed.map(|attempt| attempt.call.number).is_sorted(), "out of order: {line:?}");
        }
        assert!(attempts.iter().all(|attempt| attempt.hour >= attempt.call.due()), "a call ran early");

        let count = self.calls.len() as u64;
        for (call, handle) in self.calls {
            let own_attempts = attempts.iter().filter(|attempt| attempt.call.number == call.number).count();
            match (own_attempts, handle.join().map_err(|error| error.kind())) {
                (0, Err(TaskErrorKind::Rejected)) => assert!(call.delay.is_none()),
                _ if self.disturbed.contains(&call.number) => assert!(own_attempts <= call.expected().0),
                outcome => assert_eq!(outcome, call.expected(), "{call:?}"),
            }
        }
        let stats = self.executor.stats();
        assert_eq!(stats.completed + stats.rejected + stats.discarded + stats.cancelled, count, "{stats:?}");
        assert_eq!(stats.retried as usize, attempts.iter().filter(|attempt| attempt.number > 1).count());
    }
}

#[test]
fn order_rates_and_delays_hold_and_every_handle_resolves() {
    for seed in 0..std::env::var("MODEL_SEEDS").map_or(90, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let (mut random, scope) = (Rng::with_seed(seed), test_scope());
        let ((name, function), rate) = (random.choice(KINDS).unwrap(), random.u32(2..20));
        let executor = Executor::named(name).unwrap();
        executor.set_rate_limit(Some(RateLimit { calls: rate, period: RATE_PERIOD * HOUR })).unwrap();
        let mut round = Round { world: Arc::default(), executor, calls: Vec::new(), disturbed: Vec::new(), scope };
        for _ in 0..150 {
            match random.u8(..20) {
                0..8 => round.call(function, &mut random),
                8..13 => round.advance(),
                13 => round.disturb(&mut random),
                14 => round.executor.pause(),
                _ => std::thread::sleep(Duration::from_micros(random.u64(..200))),
            }
        }
        let are_finished = |round: &Round| round.calls.iter().all(|(_, handle)| handle.is_finished());
        if random.u8(..3) == 0 {
            round
                .disturbed
                .extend(round.calls.iter().filter(|(_, handle)| !handle.is_finished()).map(|(call, _)| call.number));
            round.executor.shutdown_now();
            eventually("every handle resolves", || are_finished(&round));
        }
        eventually("every handle resolves", || {
            round.advance();
            are_finished(&round)
        });
        offhand::drain();
        round.check(rate);
    }
}
