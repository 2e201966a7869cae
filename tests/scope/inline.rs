//! `test_scope().inline()`.

use offhand::{Executor, Kind, test_scope};

use crate::program::{TENANT, register};
use crate::support::{Record, thread_name};

#[test]
fn a_call_and_its_follow_ups_have_run_on_this_thread_when_it_returns() {
    let (_scope, sent) = (test_scope().inline(), Record::new());
    assert!(register(sent.clone()).is_finished());
    assert_eq!(sent.entries(), [thread_name()]);
}

#[test]
fn every_named_executor_is_inline() {
    let _scope = test_scope().inline();
    for name in ["default", "mail", "feeds"] {
        assert_eq!(Executor::named(name).unwrap().config().kind, Kind::Inline);
    }
}

#[test]
fn decorators_still_apply() {
    let _scope = test_scope().inline();
    TENANT.set(1);
    assert_eq!(Executor::named("mail").unwrap().submit(|| TENANT.replace(2)).join().unwrap(), 1);
    assert_eq!(TENANT.take(), 1);
}
