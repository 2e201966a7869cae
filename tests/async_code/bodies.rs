//! Bodies see the library's runtime, whoever called them and however late they run.

use std::time::Duration;

use offhand::{Executor, ExecutorBuilder, TaskHandle, async_task, executor, is_shutting_down};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::callers::Caller;
use crate::echo::use_tokio;
use crate::support::{Gate, eventually, in_child, thread_name, watchdog};

#[executor("fibers")]
fn fibers() -> ExecutorBuilder {
    ExecutorBuilder::lightweight()
}

#[executor("threads")]
fn threads() -> ExecutorBuilder {
    ExecutorBuilder::thread_per_task()
}

#[executor("foreign")]
fn foreign() -> ExecutorBuilder {
    ExecutorBuilder::adapter(|job| drop(std::thread::spawn(|| job.run())))
}

/// Holds a body back until some moment has come.
type Hold = Box<dyn FnOnce() + Send>;

macro_rules! tokio_users {
    ($($name:ident on $executor:literal),*) => {
        $(#[async_task($executor)]
        async fn $name(hold: Hold) -> u32 {
            hold();
            announce(use_tokio(7).await)
        })*
        const USERS: [fn(Hold) -> TaskHandle<u32>; 5] = [plain, $($name),*];
    };
}

tokio_users!(on_pool on "default", on_fibers on "fibers", on_threads on "threads", on_foreign on "foreign");

#[async_task]
fn plain(hold: Hold) -> u32 {
    hold();
    announce(Handle::current().block_on(use_tokio(7)))
}

fn announce(number: u32) -> u32 {
    println!("used tokio");
    number
}

#[test]
fn bodies_use_tokio_while_their_caller_is_blocked() {
    for caller in Caller::ALL {
        caller.run(async { USERS.iter().for_each(|call| assert_eq!(call(Box::new(|| ())).join().unwrap(), 7)) });
    }
}

#[test]
fn bodies_use_tokio_after_their_callers_runtime_is_gone() {
    for caller in Caller::ALL {
        let gate = Gate::new();
        let held = gate.clone();
        let handles = caller.run(async move { USERS.map(|call| call(Box::new(held.task()))) });
        gate.open();
        watchdog(|| handles.into_iter().for_each(|handle| assert_eq!(handle.join().unwrap(), 7)));
    }
}

fn call_all_for_the_drain() {
    for call in USERS {
        call(Box::new(|| eventually("the drain begins", is_shutting_down)));
    }
}

#[test]
fn bodies_use_tokio_during_the_exit_drain() {
    let outcome = in_child(|| {
        let guard = offhand::builder().start().unwrap();
        Caller::CurrentThreadMain.run(async { call_all_for_the_drain() });
        drop(guard);
        println!("drained");
    });
    outcome.assert_success().assert_stdout(&("used tokio\n".repeat(USERS.len()) + "drained"));
}

#[test]
fn bodies_use_tokio_in_the_exit_hook() {
    let outcome = in_child(|| {
        Caller::CurrentThreadTask.run(async {
            call_all_for_the_drain();
            std::process::exit(3)
        })
    });
    outcome.assert_code(3).assert_stdout(&"used tokio\n".repeat(USERS.len()));
}

#[test]
fn the_runtime_can_start_in_the_exit_hook() {
    let outcome = in_child(|| {
        offhand::Executor::named("default").unwrap().pause();
        on_pool(Box::new(|| ()));
    });
    outcome.assert_success().assert_stdout("used tokio");
}

#[async_task]
async fn where_it_runs() -> (String, RuntimeFlavor, String) {
    tokio::time::sleep(Duration::from_millis(1)).await;
    let spawned = tokio::spawn(async { thread_name() }).await.unwrap();
    (thread_name(), Handle::current().runtime_flavor(), spawned)
}

#[tokio::test]
async fn a_body_stays_on_its_worker_and_spawns_on_the_librarys_runtime() {
    let (body, flavor, spawned) = where_it_runs().await.unwrap();
    assert!(body.starts_with("task-"), "{body}");
    assert_eq!((flavor, &*spawned), (RuntimeFlavor::MultiThread, "offhand-tokio"));
}

#[async_task]
fn spawn_for_ever() {
    tokio::spawn(std::future::pending::<()>());
}

#[test]
fn what_a_body_spawns_does_not_hold_up_the_exit() {
    in_child(|| spawn_for_ever().join().unwrap()).assert_success().assert_never_says("waiting for");
}

/// Without optimisation each move of a future is a copy on the stack.
#[test]
fn a_body_that_holds_half_a_mebibyte_across_an_await_runs() {
    #[async_task]
    async fn checksum() -> Result<u8, ()> {
        let buffer = [1_u8; 512 << 10];
        tokio::task::yield_now().await;
        Ok(std::hint::black_box(&buffer)[7])
    }
    crate::support::alone(|| {
        let caller = std::thread::Builder::new().stack_size(2 << 20).spawn(|| {
            assert_eq!(checksum().join().unwrap(), 1);
            spawn_a_large_future();
        });
        caller.unwrap().join().unwrap();
    });
}

fn spawn_a_large_future() {
    let call = Executor::named("default").unwrap().spawn(async {
        let buffer = [1_u8; 512 << 10];
        tokio::task::yield_now().await;
        std::hint::black_box(&buffer);
    });
    call.join().unwrap();
}

/// Threads with the default stack cannot start while the address space is this tight.
#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code, reason = "std cannot set resource limits")]
fn a_worker_gets_the_runtime_once_its_threads_can_start() {
    fn limit_address_space(bytes: libc::rlim_t) {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the pointer is to a valid value.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) }, 0);
    }
    crate::support::alone(|| {
        let pool = ExecutorBuilder::fixed(1).stack_size(256 << 10).build().unwrap();
        let nap = || pool.spawn(async { tokio::time::sleep(Duration::from_millis(1)).await }).join();
        limit_address_space((crate::support::process_status("VmSize:") as libc::rlim_t + 1500) << 10);
        assert_eq!(nap().unwrap_err().kind(), offhand::TaskErrorKind::Unavailable);
        limit_address_space(libc::RLIM_INFINITY);
        crate::support::eventually("a body has its timers", || nap().is_ok());
        assert_eq!(pool.stats().largest_pool_size, 1);
    });
}
