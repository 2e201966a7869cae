//! Which threads count as tokio's, and the burst that they may queue past the bound.

use std::time::{Duration, Instant};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, async_task, executor};
use tokio::task::coop::{consume_budget, has_budget_remaining};

use crate::callers::Caller;
use crate::echo::Echo;
use crate::support::in_child;

#[executor("narrow")]
fn narrow() -> ExecutorBuilder {
    ExecutorBuilder::fixed(1).queue_capacity(2)
}

#[async_task("narrow")]
async fn ask(echo: Echo, number: u32) -> u32 {
    echo.round_trip(number).await
}

#[test]
fn calls_that_need_the_callers_socket_queue_past_the_bound() {
    let outcome = in_child(|| {
        for caller in Caller::DRIVERS {
            let answers = caller.run(async {
                let echo = Echo::open().await;
                let handles: Vec<_> = (0..20).map(|number| ask(echo.clone(), number)).collect();
                assert!(Executor::named("narrow").unwrap().stats().queued >= 19);
                futures::future::try_join_all(handles).await
            });
            assert_eq!(answers.unwrap(), Vec::from_iter(0..20));
        }
    });
    assert_eq!(outcome.assert_success().stderr, "");
}

fn always_full(policy: RejectionPolicy) -> Executor {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(0).rejection_policy(policy).build().unwrap();
    pool.pause();
    pool
}

#[test]
fn threads_that_drive_nothing_wait_like_any_other() {
    fn produce() {
        let pool = ExecutorBuilder::fixed(1).queue_capacity(0).build().unwrap();
        for _ in 0..20 {
            pool.execute(|| std::thread::sleep(Duration::from_millis(1)));
            assert_eq!(pool.stats().queued, 0);
        }
    }
    Caller::MultiThreadMain.run(async { produce() });
    Caller::MultiThreadTask.run(async { tokio::task::block_in_place(produce) });
    for caller in Caller::DRIVERS {
        caller.run(async { tokio::task::spawn_blocking(produce).await }).unwrap();
    }
}

#[test]
fn a_tokio_task_is_recognised_whatever_its_budget_and_keeps_that() {
    let call = || always_full(RejectionPolicy::Block).execute(|| ()).accepted().map(drop).unwrap();
    for caller in Caller::DRIVERS {
        caller.run(tokio::task::unconstrained(async move { call() }));
    }
    Caller::LocalSetTask.run(async move {
        call();
        assert!(has_budget_remaining());
        while has_budget_remaining() {
            consume_budget().await;
        }
        call();
    });
}

#[test]
fn other_policies_apply_to_tokio_threads_as_written() {
    let wait = Duration::from_millis(20);
    for caller in Caller::DRIVERS {
        caller.run(async move {
            let error = |policy| always_full(policy).execute(|| ()).accepted().unwrap_err().kind();
            assert_eq!(error(RejectionPolicy::Abort), TaskErrorKind::Rejected);
            assert_eq!(error(RejectionPolicy::Discard), TaskErrorKind::Discarded);
            let began = Instant::now();
            assert_eq!(error(RejectionPolicy::BlockFor(wait)), TaskErrorKind::Rejected);
            assert!(began.elapsed() >= wait);
        });
    }
}
