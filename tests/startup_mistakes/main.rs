//! Mistakes in the attributes. They hold for a whole binary, so they have this one to themselves.

#[path = "../support/mod.rs"]
mod support;

mod program;

use offhand::{Executor, TaskErrorKind};
use support::*;

/// How a problem cites the item whose signature contains `name`.
fn citation(name: &str) -> String {
    let declares = |line: &str| line.contains(&format!("fn {name}(")) || line.contains(&format!("for {name} "));
    let line = include_str!("program.rs").lines().position(declares).unwrap() + 1;
    format!("program::{name}` ({}:{line})", file!().replace("main.rs", "program.rs"))
}

#[test]
fn enable_async_stops_before_main_with_every_problem() {
    let outcome = in_child(program::main);
    outcome.assert_code(1).assert_never_says("a body ran").assert_stderr("cannot start: 6 problems");
    for (cause, items) in [
        ("there is no `emial`. Did you mean `email`?", &["mistyped"][..]),
        ("`twin` is defined twice", &["first_twin", "second_twin"]),
        ("core_size 9 is above max_size 3", &["inverted"]),
        ("invalid digit", &["failing"]),
        ("it panicked: no size", &["panicking"]),
        ("there are 2 configurers", &["FirstConfigurer", "SecondConfigurer"]),
    ] {
        let problem = outcome.assert_stderr(cause).stderr.lines().find(|line| line.contains(cause)).unwrap();
        items.iter().for_each(|item| assert_mentions(problem, &[&citation(item)]));
    }
}

#[test]
fn the_builder_returns_the_same_problems() {
    alone(|| assert_eq!(offhand::builder().start().unwrap_err().problems().len(), 6));
}

#[test]
fn without_a_check_only_the_affected_executors_are_unavailable() {
    let outcome = in_child(|| {
        for _ in 0..2 {
            for (error, cause) in [
                (program::mistyped().accepted().unwrap_err(), "Did you mean `email`?"),
                (program::mistyped().join().unwrap_err(), &citation("mistyped")),
                (program::on_inverted().join().unwrap_err(), "core_size 9 is above max_size 3"),
                (program::on_default().join().unwrap_err(), "2 configurers"),
                (Executor::named("twin").unwrap_err(), "defined twice"),
                (Executor::named("failing").unwrap_err(), "invalid digit"),
                (Executor::named("panicking").unwrap_err(), "no size"),
            ] {
                assert_eq!(error.kind(), TaskErrorKind::Unavailable);
                assert_mentions(error, &[cause]);
            }
            assert_eq!(program::sound().join().unwrap(), "email-1");
        }
    });
    outcome.assert_success().assert_never_says("a body ran");
}

#[test]
fn an_unread_call_to_an_unknown_executor_is_reported_once() {
    let outcome = in_child(|| drop(program::mistyped()));
    outcome.assert_success().assert_never_says("a body ran").assert_stderr("use that_crate as _;");
    assert_eq!(outcome.stderr.matches("failed on executor `emial`").count(), 1, "{outcome}");
}
