//! Where the default handler writes, and what.

use offhand::{ExecutorBuilder, RejectionPolicy, async_task};

use crate::support::{Outcome, in_child};

const PASSWORD: &str = "hunter2";

const LOG_IN_LINE: u32 = line!() + 2;
#[async_task]
fn log_in(password: &str) -> Result<(), String> {
    Err(format!("{} characters are too few", password.len()))
}

fn fail_once() {
    log_in(PASSWORD);
    offhand::drain();
}

fn assert_names_the_call(line: &str) {
    let place = format!("{}:{LOG_IN_LINE}", file!());
    for part in ["`observe::failure_log::log_in`", &place, "executor `default`", "7 characters are too few"] {
        assert!(line.contains(part), "{line:?} lacks {part:?}");
    }
    assert!(!line.contains(PASSWORD), "{line}");
}

fn assert_logged_once_on_stderr(outcome: &Outcome) {
    outcome.assert_success().assert_never_says(PASSWORD);
    let lines: Vec<_> = outcome.stderr.lines().filter(|line| line.starts_with("offhand:")).collect();
    assert_eq!(lines.len(), 1, "{outcome}");
    assert_names_the_call(lines[0]);
}

#[test]
fn without_a_subscriber_it_goes_to_stderr() {
    assert_logged_once_on_stderr(&in_child(fail_once));
}

#[test]
fn a_rejection_names_function_line_and_executor() {
    let line = line!() + 5;
    let outcome = in_child(|| {
        let builder = ExecutorBuilder::fixed(1).name("full").queue_capacity(0);
        let pool = builder.rejection_policy(RejectionPolicy::Abort).build().unwrap();
        pool.pause();
        pool.execute(|| println!("{PASSWORD}"));
    });
    outcome.assert_success().assert_never_says(PASSWORD);
    outcome.assert_stderr(&format!(
        "`observe::failure_log::a_rejection_names_function_line_and_executor` ({}:{line}) failed on executor `full`: \
         the call was rejected",
        file!()
    ));
}

#[test]
fn an_error_cannot_forge_a_log_line() {
    let outcome = in_child(|| {
        struct Raw;
        impl std::fmt::Debug for Raw {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("one\noffhand: two")
            }
        }
        ExecutorBuilder::inline().build().unwrap().execute(|| Err::<(), _>(Raw));
    });
    assert_eq!(outcome.assert_stderr(r"one\noffhand: two").stderr.lines().count(), 1);
}

#[cfg(feature = "tracing")]
mod with_a_subscriber {
    use tracing::subscriber::set_global_default;
    use tracing::{Event, Level, Subscriber};
    use tracing_subscriber::filter::Targets;
    use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

    use super::{assert_logged_once_on_stderr, assert_names_the_call, fail_once};
    use crate::capture::Capture;
    use crate::support::in_child;

    #[test]
    fn it_is_an_error_event_and_stderr_stays_empty() {
        let outcome = in_child(|| {
            let capture = Capture::global();
            fail_once();
            let [event] = &capture.events.entries()[..] else { panic!("not one event") };
            assert_eq!(event.level, Level::ERROR);
            assert_names_the_call(&event.fields);
            assert!(event.fields.ends_with(r#"function="observe::failure_log::log_in" executor="default""#));
        });
        assert_eq!(outcome.assert_success().stderr, "");
    }

    fn only_our_own_events() -> Targets {
        Targets::new().with_target("observe", Level::TRACE)
    }

    #[test]
    fn that_filters_it_out_it_goes_to_stderr() {
        assert_logged_once_on_stderr(&in_child(|| {
            set_global_default(Capture::default().subscriber().with(only_our_own_events())).unwrap();
            fail_once();
        }));
    }

    #[test]
    fn whose_only_layer_filters_it_out_it_goes_to_stderr() {
        assert_logged_once_on_stderr(&in_child(|| {
            let layer = Capture::default().with_filter(only_our_own_events());
            set_global_default(tracing_subscriber::registry().with(layer)).unwrap();
            fail_once();
        }));
    }

    #[test]
    fn whose_only_printing_layer_filters_it_out_it_goes_to_stderr() {
        struct Silent;
        impl<S: Subscriber> Layer<S> for Silent {}
        assert_logged_once_on_stderr(&in_child(|| {
            let printing = tracing_subscriber::fmt::layer().with_filter(only_our_own_events());
            set_global_default(tracing_subscriber::registry().with(printing).with(Silent)).unwrap();
            fail_once();
        }));
    }

    #[test]
    fn that_panics_it_goes_to_stderr() {
        struct Faulty;
        impl<S: Subscriber> Layer<S> for Faulty {
            fn on_event(&self, _: &Event<'_>, _: Context<'_, S>) {
                panic!("in the subscriber");
            }
        }
        assert_logged_once_on_stderr(&in_child(|| {
            set_global_default(tracing_subscriber::registry().with(Faulty)).unwrap();
            fail_once();
        }));
    }
}
