//! The first call starts the executors if nothing has, and settings that come later are never ignored.

use std::sync::{Arc, Barrier};

use offhand::Executor;

use crate::builder::Renamer;
use crate::support::*;
use crate::{on_default, on_mail};

#[test]
fn calls_work_with_no_start_up_at_all() {
    alone(|| assert_eq!([on_mail(), on_default()].map(|call| call.join().unwrap()), ["mail-1", "task-1"]));
}

#[test]
fn racing_first_calls_share_one_executor() {
    alone(|| {
        let start = Arc::new(Barrier::new(8));
        let callers =
            [(); 8].map(|()| start.clone()).map(|start| background(move || (start.wait(), on_mail().join()).1));
        callers.into_iter().for_each(|caller| assert_eq!(caller.join().unwrap(), "mail-1"));
        assert_eq!(Executor::named("mail").unwrap().stats().completed, 8);
    });
}

#[test]
fn starting_after_a_call_names_that_call() {
    alone(|| {
        on_mail();
        let error = offhand::builder().configurer(Renamer).start().unwrap_err();
        assert_mentions(error, &["already set up", "startup::on_mail", "main.rs:"]);
    });
}

#[test]
fn starting_twice_names_the_first_start_and_leaves_it_running() {
    alone(|| {
        let (_guard, line) = (offhand::builder().start().unwrap(), line!());
        let error = offhand::builder().configurer(Renamer).start().unwrap_err();
        assert_mentions(error, &["already set up", &format!("{}:{line}", file!())]);
        assert_eq!(on_default().join().unwrap(), "task-1");
    });
}

#[test]
fn a_configurer_that_races_with_a_call_takes_effect_or_is_refused() {
    for _ in 0..20 {
        alone(|| {
            let start = Arc::new(Barrier::new(2));
            let theirs = start.clone();
            let caller = background(move || (theirs.wait(), on_default().join()).1);
            start.wait();
            let started = offhand::builder().configurer(Renamer).start();
            assert_eq!(caller.join().unwrap(), if started.is_ok() { "Custom-1" } else { "task-1" });
            if let Err(error) = started {
                assert_mentions(error, &["startup::on_default"]);
            }
        });
    }
}
