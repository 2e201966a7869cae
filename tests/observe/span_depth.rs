//! The spans of a task that calls itself do not pile up.

use offhand::async_task;
use tracing::subscriber::set_global_default;
use tracing::{info, instrument};
use tracing_subscriber::layer::SubscriberExt;

use crate::capture::Capture;
use crate::spans::only_the_tests_spans;
use crate::support::alone;

#[async_task]
#[instrument(skip_all)]
fn refresh(runs_left: u32, logs: bool) {
    if logs {
        info!("refreshed");
    }
    if runs_left > 1 {
        refresh(runs_left - 1, logs);
    }
}

/// The most spans called `name` that were around one event.
fn deepest(capture: &Capture, name: &str) -> Option<usize> {
    capture.spans_of_events().iter().map(|spans| spans.matches(name).count()).max()
}

#[test]
fn after_32_calls_a_new_root_follows_from_the_last_span() {
    alone(|| {
        let capture = Capture::global();
        refresh(100, true);
        offhand::drain();
        assert_eq!(deepest(&capture, "task"), Some(32));
        assert_eq!(capture.spans_of_events()[33], "task/refresh");
        assert_eq!(capture.links.entries(), [["task", "refresh"]; 3]);
        assert_eq!(capture.closed_spans.len(), capture.new_spans.len());
    });
}

#[test]
fn the_depth_is_bounded_also_where_our_span_is_turned_off() {
    alone(|| {
        let capture = Capture::default();
        set_global_default(capture.subscriber().with(only_the_tests_spans())).unwrap();
        refresh(100, true);
        offhand::drain();
        assert_eq!(deepest(&capture, "refresh"), Some(33));
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn a_long_chain_takes_flat_memory_and_ends_cleanly() {
    alone(|| {
        tracing_subscriber::fmt().init();
        crate::support::assert_flat_memory(if cfg!(debug_assertions) { 100_000 } else { 1_000_000 }, |runs| {
            refresh(runs, false);
            offhand::drain();
        });
    });
}
