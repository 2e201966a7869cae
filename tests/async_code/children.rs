//! Async bodies that await calls on their own executor, which has one place.

macro_rules! on_one_place {
    ($module:ident, $name:literal, $builder:expr) => {
        mod $module {
            use futures::StreamExt;
            use futures::stream::FuturesUnordered;
            use offhand::{Executor, ExecutorBuilder, TaskHandle, async_task, executor, test_scope};

            use super::{CHILDREN, Overlap};
            use crate::support::block_on;

            #[executor($name)]
            fn one_place() -> ExecutorBuilder {
                $builder
            }

            #[async_task($name)]
            async fn child(number: u32, overlap: Overlap) -> u32 {
                overlap.work().await;
                number
            }

            fn children(overlap: &Overlap) -> impl Iterator<Item = TaskHandle<u32>> {
                (0..CHILDREN).map(|number| child(number, overlap.clone()))
            }

            #[async_task($name)]
            async fn with_join_all(overlap: Overlap) -> Vec<u32> {
                futures::future::try_join_all(children(&overlap)).await.unwrap()
            }

            #[async_task($name)]
            async fn with_unordered(overlap: Overlap) -> Vec<u32> {
                children(&overlap).collect::<FuturesUnordered<_>>().map(Result::unwrap).collect().await
            }

            #[async_task($name)]
            async fn with_pacing(overlap: Overlap) -> Vec<u32> {
                let mut handles = Vec::new();
                for number in 0..CHILDREN {
                    Executor::named($name).unwrap().ready().await;
                    handles.push(child(number, overlap.clone()));
                }
                futures::future::try_join_all(handles).await.unwrap()
            }

            fn assert_all_run_in_turn(parent: fn(Overlap) -> TaskHandle<Vec<u32>>) {
                let _scope = test_scope();
                let overlap = Overlap::default();
                let mut numbers = block_on(parent(overlap.clone())).unwrap();
                numbers.sort_unstable();
                assert_eq!(numbers, Vec::from_iter(0..CHILDREN));
                assert_eq!(overlap.highest(), 1);
            }

            #[test]
            fn join_all_runs_the_children_in_turn() {
                assert_all_run_in_turn(with_join_all);
            }

            #[test]
            fn futures_unordered_runs_the_children_in_turn() {
                assert_all_run_in_turn(with_unordered);
            }

            #[test]
            fn waiting_for_room_that_only_the_waiter_could_make_ends() {
                assert_all_run_in_turn(with_pacing);
            }

            #[async_task($name)]
            async fn fibonacci(n: u32) -> u32 {
                if n < 2 {
                    return n;
                }
                let (a, b) = futures::future::try_join(fibonacci(n - 1), fibonacci(n - 2)).await.unwrap();
                a + b
            }

            #[test]
            fn recursion_ends() {
                let _scope = test_scope();
                assert_eq!(block_on(fibonacci(12)).unwrap(), 144);
            }

            #[async_task($name)]
            async fn take_the_first(overlap: Overlap) -> u32 {
                futures::future::select_all(children(&overlap)).await.0.unwrap()
            }

            #[test]
            fn children_that_the_parent_leaves_behind_still_run() {
                let _scope = test_scope();
                block_on(take_the_first(Overlap::default())).unwrap();
                block_on(offhand::drain_async());
                assert_eq!(Executor::named($name).unwrap().stats().completed, u64::from(CHILDREN) + 1);
            }
        }
    };
}

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Above 30, where `join_all` begins to poll only what woke it.
const CHILDREN: u32 = 50;

/// Counts the bodies that work at once.
#[derive(Clone, Default)]
struct Overlap {
    now: Arc<AtomicUsize>,
    highest: Arc<AtomicUsize>,
}

impl Overlap {
    async fn work(&self) {
        self.highest.fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::task::yield_now().await;
        self.now.fetch_sub(1, SeqCst);
    }

    fn highest(&self) -> usize {
        self.highest.load(SeqCst)
    }
}

on_one_place!(pool, "one-worker", ExecutorBuilder::fixed(1));
on_one_place!(short_queue, "short-queue", ExecutorBuilder::fixed(1).queue_capacity(2));
on_one_place!(thread_per_task, "one-thread", ExecutorBuilder::thread_per_task().max_size(1));
on_one_place!(lightweight, "one-fiber", ExecutorBuilder::lightweight().core_size(1).max_size(1));
