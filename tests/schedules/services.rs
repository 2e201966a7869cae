//! Scheduled methods.

use std::sync::Arc;

use offhand::{async_task, provide, scheduled, start_background, test_scope};

use crate::harness::*;
use crate::support::{Record, assert_mentions};

#[derive(Default)]
struct Cache<T>(Record<T>);

#[offhand::service]
#[async_task]
impl Cache<&'static str> {
    #[scheduled(initial_delay = "${cache:-}")]
    fn shared(self: &Arc<Self>) {
        self.0.push("shared");
    }

    #[scheduled(initial_delay = "${cache:-}", retry)]
    async fn owned(self: Arc<Self>) -> Result<Arc<Self>, ()> {
        self.0.push("owned");
        Ok(self)
    }

    #[offhand::scheduled(initial_delay = "${cache:-}")]
    #[async_task(skip)]
    pub async fn borrowed(&self) {
        self.0.push("borrowed");
    }

    #[scheduled(initial_delay = "${cache:-}")]
    fn without_self() {
        println!("without self");
    }

    #[cfg(any())]
    #[scheduled(initial_delay = "0s")]
    fn absent(&self) {}

    pub fn lookup(self: &Arc<Self>) -> usize {
        self.0.len()
    }
}

trait Sweep {
    type Error;
    fn sweep(&self) -> Result<(), Self::Error>;
}

struct Sessions;

#[offhand::service]
impl Sweep for Sessions {
    type Error = &'static str;

    #[scheduled(initial_delay = "${sessions:-}")]
    fn sweep(&self) -> Result<(), Self::Error> {
        Err("locked")
    }
}

fn runs_of(cache: &Cache<&'static str>) -> Vec<&'static str> {
    offhand::drain();
    let mut runs = cache.0.entries();
    runs.sort();
    runs
}

#[test]
fn methods_are_called_on_the_value_that_their_scope_provides() {
    let outcome = with(&[("CACHE", "0s")], || {
        for _ in 0..2 {
            let (_scope, cache) = (test_scope(), Arc::new(Cache::default()));
            provide(cache.clone());
            start_background().unwrap();
            assert_eq!((runs_of(&cache), cache.lookup().join().unwrap()), (vec!["borrowed", "owned", "shared"], 3));
        }
        assert!(start_background().is_err(), "a scope's value outlived it");
    });
    assert_eq!(outcome.stdout.matches("without self").count(), 2);
}

#[test]
fn each_missing_receiver_is_named_and_nothing_starts_until_all_are_there() {
    let outcome = with(&[("CACHE", "0s"), ("SESSIONS", "0s")], || {
        assert_mentions(
            start_background().unwrap_err(),
            &["services::Cache<&str>`", "services::Sessions`", "offhand::provide"],
        );
        let cache = Arc::new(Cache::default());
        provide(cache.clone());
        assert_eq!(start_background().unwrap_err().problems().len(), 1);
        assert!(runs_of(&cache).is_empty());
        provide(Arc::new(Sessions));
        start_background().unwrap();
        assert_eq!(runs_of(&cache).len(), 3);
    });
    outcome
        .assert_stderr("`schedules::services::Sessions::sweep` (tests/schedules/services.rs:")
        .assert_stderr("locked");
}

#[test]
fn a_schedule_that_is_off_needs_no_receiver() {
    with(&[], || {
        start_background().unwrap();
        assert!(schedules().is_empty());
    });
}
