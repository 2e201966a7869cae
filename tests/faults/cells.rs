//! Bodies and results of odd shapes, on every path by which a call ends. CI runs these under the
//! sanitizers too.

use std::cell::RefCell;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use offhand::{Executor, ExecutorBuilder, RejectionPolicy, TaskErrorKind, TaskHandle, async_task, executor};

use crate::fixtures::*;
use crate::support::{DropCounter, DropToken, GIVE_UP, PanicOnDrop, background, eventually_eq};

/// A value that counts itself, and checks its own bytes and address.
trait Shape: Send + Sized + 'static {
    fn new() -> Self;
    fn check(&self);
    fn alive() -> isize;
}

#[executor("odd-pool")]
fn odd_pool() -> ExecutorBuilder {
    ExecutorBuilder::fixed(2).stack_size(16 << 20)
}

#[executor("odd-fibers")]
fn odd_fibers() -> ExecutorBuilder {
    ExecutorBuilder::lightweight().stack_size(16 << 20)
}

/// Holds a borrow of `value` across a suspension, so that the future must not move.
async fn carry_across_a_wait<S: Shape + Sync>(value: S) -> S {
    let borrowed = &value;
    Executor::named("default").unwrap().execute(|| ()).await.unwrap();
    borrowed.check();
    value
}

#[async_task("odd-pool")]
async fn on_pool<S: Shape + Sync>(value: S) -> S {
    carry_across_a_wait(value).await
}

#[async_task("odd-fibers")]
async fn on_fiber<S: Shape + Sync>(value: S) -> S {
    carry_across_a_wait(value).await
}

fn echo<S: Shape>(executor: &Executor) -> TaskHandle<S> {
    let value = S::new();
    executor.submit(move || {
        value.check();
        value
    })
}

fn ends_cleanly_on_every_path<S: Shape + Sync>() {
    let pool = ExecutorBuilder::fixed(1).queue_capacity(2).rejection_policy(RejectionPolicy::DiscardOldest);
    let pool = pool.stack_size(16 << 20).build().unwrap();
    let kind = |handle: TaskHandle<S>| outcome(handle).err();

    outcome(echo::<S>(&pool)).unwrap().check();
    outcome(pool.submit(S::new)).unwrap().check();
    assert!(echo::<S>(&pool).wait_timeout(GIVE_UP));
    let (own, value) = (pool.clone(), S::new());
    assert_eq!(kind(pool.submit(move || echo(&own).join().unwrap())), None);
    let panics = move || {
        value.check();
        std::panic::resume_unwind(Box::new(value))
    };
    assert_eq!(kind(pool.submit(panics)), Some(TaskErrorKind::Panicked));

    let gate = occupy(&pool, 1);
    let [discarded, cancelled, unread] = [(); 3].map(|()| echo::<S>(&pool));
    assert!(cancelled.cancel());
    assert_eq!([discarded, cancelled].map(kind), [TaskErrorKind::Discarded, TaskErrorKind::Cancelled].map(Some));
    drop(unread);
    gate.open();
    outcome(pool.execute(|| ())).unwrap();

    pool.pause();
    let abandoned = echo::<S>(&pool);
    pool.shutdown_now();
    assert_eq!([abandoned, echo(&pool)].map(kind), [Some(TaskErrorKind::ShutDown); 2]);

    for call in [on_pool::<S>, on_fiber::<S>] {
        outcome(call(S::new())).unwrap().check();
        call(S::new()).cancel();
        drop(call(S::new()));
    }
    eventually_eq(S::alive, 0);
}

macro_rules! shapes {
    ($($test:ident: $bytes:literal bytes, aligned to $align:literal;)*) => {$(
        #[test]
        fn $test() {
            static ALIVE: AtomicIsize = AtomicIsize::new(0);
            #[repr(align($align))]
            struct Value([u8; $bytes]);
            impl Shape for Value {
                fn new() -> Self {
                    ALIVE.fetch_add(1, SeqCst);
                    Self([0xA5; $bytes])
                }
                fn check(&self) {
                    assert!(std::hint::black_box(std::ptr::from_ref(self)).is_aligned());
                    assert!(self.0 == [0xA5; $bytes]);
                }
                fn alive() -> isize {
                    ALIVE.load(SeqCst)
                }
            }
            impl Drop for Value {
                fn drop(&mut self) {
                    self.check();
                    ALIVE.fetch_sub(1, SeqCst);
                }
            }
            // Unoptimised code copies a big value many times.
            let caller = std::thread::Builder::new().stack_size(16 << 20);
            caller.spawn(ends_cleanly_on_every_path::<Value>).unwrap().join().unwrap();
        }
    )*};
}

shapes! {
    zero_sized: 0 bytes, aligned to 1;
    zero_sized_and_over_aligned: 0 bytes, aligned to 256;
    filling_the_smallest_cell: 24 bytes, aligned to 1;
    just_past_the_smallest_cell: 25 bytes, aligned to 1;
    aligned_to_a_cache_line: 64 bytes, aligned to 64;
    aligned_to_a_page: 8 bytes, aligned to 4096;
    of_64_kib: 65_536 bytes, aligned to 8;
}

#[test]
fn thread_local_destructors_drop_handles_and_make_calls() {
    struct Leftovers(Vec<TaskHandle<DropToken>>, Executor, DropCounter);
    impl Drop for Leftovers {
        fn drop(&mut self) {
            self.0.clear();
            let token = self.2.token();
            drop(self.1.submit(|| token).join().unwrap());
        }
    }
    thread_local!(static LEFTOVERS: RefCell<Option<Leftovers>> = const { RefCell::new(None) });

    let (pool, drops) = (fixed(2), DropCounter::new());
    // Destructors run in an order that depends on which thread-local was used first.
    for ours_first in [true, false] {
        let (pool, drops) = (pool.clone(), drops.clone());
        let thread = background(move || {
            if ours_first {
                LEFTOVERS.set(None);
            }
            let call = |token| pool.submit(|| token);
            call(drops.token()).join().unwrap();
            let handles = (0..198).map(|_| call(drops.token())).collect();
            LEFTOVERS.set(Some(Leftovers(handles, pool, drops)));
        });
        thread.join();
    }
    eventually_eq(|| drops.dropped(), 400);
}

#[test]
fn destructors_that_panic_leave_the_cell_whole() {
    let pool = fixed(1);
    let argument = PanicOnDrop;
    assert_eq!(outcome(pool.execute(|| drop(argument))), Err(TaskErrorKind::Panicked));
    assert!(pool.submit(|| PanicOnDrop).wait_timeout(GIVE_UP));
    pool.pause();
    let argument = PanicOnDrop;
    assert!(pool.execute(|| drop(argument)).cancel());
    drop(pool.submit(|| PanicOnDrop));
    pool.resume();
    assert_eq!(outcome(pool.submit(|| 1)), Ok(1));
}

#[test]
fn a_handle_races_with_the_worker() {
    let (pool, drops) = (fixed(2), DropCounter::new());
    for round in 0..3000 {
        let result = Box::new(drops.token());
        let handle = pool.submit(|| result);
        match round % 3 {
            0 => drop(handle),
            1 => drop(handle.cancel()),
            _ => drop(handle.join()),
        }
    }
    eventually_eq(|| drops.dropped(), 3000);
}
