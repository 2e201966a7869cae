//! Any body can use tokio, whoever called it.

use std::time::Duration;

use tokio::runtime::Builder;

use crate::subject::{Body, Way, run_future};

in_every_way!(tokio_works_for_a_plain_caller, tokio_works_for_a_caller_on_tokio);

async fn use_tokio_from_both_bodies() {
    let sleeper = run_future(Box::pin(async { tokio::time::sleep(Duration::from_millis(1)).await }));
    sleeper.await.unwrap();
    let spawned = Body::Closure.call(|| tokio::spawn(async { 7 })).await.unwrap();
    assert_eq!(spawned.await.unwrap(), 7);
}

fn tokio_works_for_a_plain_caller(way: Way) {
    let _subject = way.start();
    crate::support::block_on(use_tokio_from_both_bodies());
    assert!(tokio::runtime::Handle::try_current().is_err());
}

fn tokio_works_for_a_caller_on_tokio(way: Way) {
    let _subject = way.start();
    // It has no timers, so a body that saw this runtime would panic.
    let callers = Builder::new_current_thread().build().unwrap();
    callers.block_on(async {
        use_tokio_from_both_bodies().await;
        assert_eq!(tokio::runtime::Handle::current().runtime_flavor(), callers.handle().runtime_flavor());
    });
}
