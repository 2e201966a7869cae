//! Millions of calls stay under 32 MiB. Run these in a release build, with `--ignored`.

use offhand::{Executor, ExecutorBuilder, async_task};
use tokio::runtime::Builder;

use crate::support::{Gate, background, eventually_eq, in_child, peak_kibibytes};

const CALLS: u64 = 10_000_000;
const LIMIT_KIB: usize = 32 * 1024;

#[async_task]
fn record(number: u64) {
    std::hint::black_box(number);
}

/// Runs `case` in a process of its own, on the default executor with every worker at the gate.
fn stays_under_the_limit(case: fn(&Executor, &Gate)) {
    let outcome = in_child(|| {
        let (executor, gate) = (Executor::named("default").unwrap(), Gate::new());
        let workers = executor.config().max_size;
        (0..workers).for_each(|_| drop(executor.execute(gate.task())));
        gate.await_arrivals(workers);
        case(&executor, &gate);
        println!("peak resident memory: {} KiB", peak_kibibytes());
        assert!(peak_kibibytes() < LIMIT_KIB);
    });
    println!("{}", outcome.assert_success().stdout.lines().last().unwrap());
}

#[test]
#[ignore = "slow without optimisation"]
fn calls_to_an_executor_that_is_held_until_the_caller_blocks() {
    stays_under_the_limit(|executor, gate| {
        let (watched, held) = (executor.clone(), gate.clone());
        let releaser = background(move || {
            eventually_eq(|| watched.stats().remaining_capacity, Some(0));
            held.open();
        });
        (0..CALLS).for_each(|number| drop(record(number)));
        releaser.join();
        offhand::drain();
        assert_eq!(executor.stats().completed, CALLS + gate.arrivals() as u64);
    });
}

#[test]
#[ignore = "slow without optimisation"]
fn a_million_large_calls_from_a_tokio_task_to_a_slower_executor() {
    const CALLS: u64 = 1_000_000;
    stays_under_the_limit(|_, gate| {
        gate.open();
        for mut runtime in [Builder::new_multi_thread(), Builder::new_current_thread()] {
            let mail = ExecutorBuilder::fixed(2).queue_capacity(100).build().unwrap();
            let (runtime, called) = (runtime.build().unwrap(), mail.clone());
            let producer = runtime.spawn(async move {
                for _ in 0..CALLS {
                    let body = vec![1_u8; 4096];
                    called.execute(move || _ = body.iter().map(|byte| *std::hint::black_box(byte)).max());
                }
            });
            runtime.block_on(producer).unwrap();
            offhand::drain();
            assert_eq!(mail.stats().completed, CALLS);
        }
    });
}

#[test]
#[ignore = "slow without optimisation"]
fn calls_cancelled_while_queued_behind_held_workers() {
    stays_under_the_limit(|executor, gate| {
        let survivor = record(0);
        (0..CALLS).for_each(|number| assert!(record(number).cancel()));
        assert_eq!((executor.stats().cancelled, executor.stats().queued), (CALLS, 1));
        gate.open();
        survivor.join().unwrap();
    });
}
