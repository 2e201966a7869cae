//! An `async fn` that needs no runtime runs, with the `tokio` feature or without it.

use futures::channel::oneshot;
use offhand::{ExecutorBuilder, TaskHandle, async_task, executor};

use crate::support::{background, block_on};

/// Pending at first, and woken from another thread.
async fn answer_from_a_thread() -> u32 {
    let (answer, mut answered) = oneshot::channel();
    assert!(futures::future::poll_immediate(&mut answered).await.is_none());
    background(|| answer.send(42));
    answered.await.unwrap()
}

macro_rules! calls {
    ($($name:ident on $executor:literal = $builder:expr),*) => {
        [$({
            #[executor($executor)]
            fn define() -> ExecutorBuilder {
                $builder
            }

            #[async_task($executor)]
            async fn $name() -> (u32, bool) {
                (answer_from_a_thread().await, tokio::runtime::Handle::try_current().is_ok())
            }
            $name as fn() -> TaskHandle<(u32, bool)>
        }),*]
    };
}

#[test]
fn it_runs_on_every_kind_and_sees_tokio_only_with_the_feature() {
    let calls = calls! {
        on_pool on "bare-pool" = ExecutorBuilder::fixed(1),
        on_thread on "bare-threads" = ExecutorBuilder::thread_per_task(),
        on_caller on "bare-inline" = ExecutorBuilder::inline(),
        on_rayon on "bare-rayon" = crate::adapter::on_rayon(1),
        on_fiber on "bare-fibers" = ExecutorBuilder::lightweight()
    };
    for call in calls {
        assert_eq!(block_on(call()).unwrap(), (42, cfg!(feature = "tokio")));
    }
}
