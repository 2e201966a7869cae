//! Scopes in `#[tokio::test]`.

use std::time::Duration;

use offhand::{async_task, drain_async, test_scope};

use crate::program::{fail, mail_stats, register, send};
use crate::support::Record;

#[async_task]
async fn send_soon(sent: Record<String>) {
    tokio::task::yield_now().await;
    tokio::time::sleep(Duration::from_millis(1)).await;
    send(sent);
}

async fn calls_and_follow_ups_are_in_the_scope() {
    let (_scope, sent) = (test_scope(), Record::new());
    send_soon(sent.clone());
    register(sent.clone());
    drain_async().await;
    assert_eq!((sent.len(), mail_stats().completed), (2, 2));
}

async fn inline_calls_have_ended_when_they_return() {
    let (_scope, sent) = (test_scope().inline(), Record::new());
    send_soon(sent.clone());
    register(sent.clone());
    assert_eq!((sent.len(), mail_stats().completed), (2, 2));
}

#[tokio::test]
async fn on_a_current_thread_runtime() {
    calls_and_follow_ups_are_in_the_scope().await;
    inline_calls_have_ended_when_they_return().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn on_a_multi_thread_runtime() {
    calls_and_follow_ups_are_in_the_scope().await;
    inline_calls_have_ended_when_they_return().await;
}

#[tokio::test]
async fn the_tasks_of_a_current_thread_runtime_are_in_the_scope() {
    let _scope = test_scope();
    tokio::spawn(async { send(Record::new()).await }).await.unwrap().unwrap();
    assert_eq!(mail_stats().completed, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tasks_of_a_multi_thread_runtime_are_in_the_scope() {
    let _scope = test_scope();
    tokio::spawn(async { send(Record::new()).await }).await.unwrap().unwrap();
    tokio::task::spawn_blocking(|| send(Record::new()).join()).await.unwrap().unwrap();
    assert_eq!(mail_stats().completed, 2);
}

#[tokio::test(flavor = "multi_thread")]
#[should_panic(expected = "from a handler")]
async fn a_failure_of_a_spawned_handlers_call_fails_the_test() {
    let _scope = test_scope();
    tokio::spawn(async { drop(fail("from a handler")) }).await.unwrap();
}

#[tokio::test]
async fn the_drop_waits_for_bodies_that_use_timers() {
    let (scope, sent) = (test_scope(), Record::new());
    send_soon(sent.clone());
    drop(scope);
    assert_eq!(sent.len(), 1);
}

#[tokio::test]
#[should_panic(expected = "unread in async")]
async fn an_unread_failure_fails_the_test() {
    let _scope = test_scope();
    fail("unread in async");
}
