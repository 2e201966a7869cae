//! The `metrics` feature, as the real Prometheus exporter renders it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use offhand::{Executor, ExecutorBuilder, RejectionPolicy, Task};

use crate::subject::{BODIES, Way};
use crate::support::{DropCounter, GIVE_UP, Gate, alone, eventually, eventually_eq, in_child};

struct Prometheus(PrometheusHandle);

/// Each series, such as `executor_queued_tasks{name="mail"}`, with its value.
struct Scrape(BTreeMap<String, f64>);

impl Prometheus {
    fn enable() -> Self {
        Self::enable_with(PrometheusBuilder::new())
    }

    fn enable_with(exporter: PrometheusBuilder) -> Self {
        let handle = exporter.install_recorder().unwrap();
        offhand::metrics::enable();
        Self(handle)
    }

    /// What an exporter with a listener of its own would serve.
    fn scrape_unrefreshed(&self) -> Scrape {
        let text = self.0.render();
        let samples = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
        Scrape(samples.map(|(series, value)| (series.into(), value.parse().unwrap())).collect())
    }

    fn scrape(&self) -> Scrape {
        offhand::metrics::refresh();
        self.scrape_unrefreshed()
    }
}

impl Scrape {
    fn get(&self, meter: &str, name: &str) -> Option<f64> {
        self.0.get(&format!("executor_{meter}{{name=\"{name}\"}}")).copied()
    }

    #[track_caller]
    fn assert(&self, name: &str, expected: &[(&str, u32)]) {
        for (meter, value) in expected {
            assert_eq!(self.get(meter, name), Some(f64::from(*value)), "{meter} in {:#?}", self.0);
        }
    }

    fn names(&self) -> BTreeSet<&str> {
        self.0.keys().filter(|series| !series.contains("quantile=")).filter_map(|key| key.split('{').next()).collect()
    }
}

fn pool(name: &str, threads: usize) -> Executor {
    ExecutorBuilder::fixed(threads).name(name).build().unwrap()
}

fn run_calls(executor: &Executor, calls: usize) {
    (0..calls).for_each(|_| executor.execute(|| ()).join().unwrap());
}

const MICROMETERS: [&str; 13] = [
    "executor_completed_tasks_total",
    "executor_active_threads",
    "executor_queued_tasks",
    "executor_queue_remaining_tasks",
    "executor_pool_size_threads",
    "executor_pool_core_threads",
    "executor_pool_max_threads",
    "executor_seconds_count",
    "executor_seconds_sum",
    "executor_seconds_max",
    "executor_idle_seconds_count",
    "executor_idle_seconds_sum",
    "executor_idle_seconds_max",
];

const OURS: [&str; 16] = [
    "executor_awaiting_key_tasks",
    "executor_awaiting_retry_tasks",
    "executor_delayed_tasks",
    "executor_retried_tasks_total",
    "executor_failed_tasks_total",
    "executor_rejected_tasks_total",
    "executor_discarded_tasks_total",
    "executor_cancelled_tasks_total",
    "executor_ran_on_caller_tasks_total",
    "executor_pool_largest_threads",
    "executor_function_seconds_count",
    "executor_function_seconds_sum",
    "executor_function_seconds_max",
    "executor_function_idle_seconds_count",
    "executor_function_idle_seconds_sum",
    "executor_function_idle_seconds_max",
];

fn assert_names_with(exporter: PrometheusBuilder) {
    let prometheus = Prometheus::enable_with(exporter);
    run_calls(&pool("mail", 1), 1);
    assert_eq!(prometheus.scrape().names(), MICROMETERS.into_iter().chain(OURS).collect());
    let text = prometheus.0.render();
    assert_eq!(text.matches("# HELP").count(), text.matches("# TYPE").count());
}

#[test]
fn the_names_are_micrometers_and_ours() {
    alone(|| assert_names_with(PrometheusBuilder::new()));
}

#[test]
fn an_exporter_that_adds_suffixes_shows_the_same_names() {
    alone(|| assert_names_with(PrometheusBuilder::new().with_recommended_naming(true)));
}

#[test]
fn gauges_and_counts_follow_a_pool_that_fills() {
    alone(|| {
        let (prometheus, gate) = (Prometheus::enable(), Gate::new());
        let builder = Executor::builder().name("mail").core_size(1).max_size(2).queue_capacity(3);
        let mail = builder.rejection_policy(RejectionPolicy::Abort).build().unwrap();
        prometheus.scrape().assert("mail", &[("seconds_count", 0), ("seconds_max", 0), ("rejected_tasks_total", 0)]);

        let calls: Vec<_> = (0..9).map(|_| mail.execute(gate.task())).collect();
        gate.await_arrivals(2);
        mail.set_rejection_policy(RejectionPolicy::Discard).unwrap();
        (0..3).for_each(|_| drop(mail.execute(|| ())));
        mail.set_rejection_policy(RejectionPolicy::CallerRuns).unwrap();
        (0..5).for_each(|_| drop(mail.execute(|| Err::<(), _>("no")).join()));
        assert!(calls[1].cancel());
        let full = prometheus.scrape();
        full.assert("mail", &[("active_threads", 2), ("queued_tasks", 2), ("queue_remaining_tasks", 1)]);
        full.assert("mail", &[("pool_size_threads", 2), ("pool_core_threads", 1), ("pool_max_threads", 2)]);
        full.assert("mail", &[("rejected_tasks_total", 4), ("discarded_tasks_total", 3), ("cancelled_tasks_total", 1)]);
        full.assert("mail", &[("ran_on_caller_tasks_total", 5), ("failed_tasks_total", 5)]);

        gate.open();
        offhand::drain();
        mail.resize(1, 1).unwrap();
        eventually_eq(|| mail.stats().pool_size, 1);
        let after = prometheus.scrape();
        after.assert("mail", &[("completed_tasks_total", 4), ("seconds_count", 9), ("idle_seconds_count", 9)]);
        after.assert("mail", &[("pool_size_threads", 1), ("pool_largest_threads", 2), ("pool_max_threads", 1)]);
    });
}

#[test]
fn what_has_no_limit_shows_javas_largest_int() {
    alone(|| {
        let prometheus = Prometheus::enable();
        let builder = ExecutorBuilder::thread_per_task().name("open").unbounded_queue();
        let open = builder.build().unwrap();
        open.pause();
        open.execute(|| ());
        let max = i32::MAX.cast_unsigned();
        prometheus.scrape().assert("open", &[("pool_max_threads", max), ("queue_remaining_tasks", max - 1)]);
    });
}

in_every_way!(each_call_is_timed_once_under_its_function);

fn each_call_is_timed_once_under_its_function(way: Way) {
    let _subject = way.start();
    let prometheus = Prometheus::enable();
    for body in BODIES {
        body.call(|| ()).join().unwrap();
        body.call(|| panic!("in the body")).join().unwrap_err();
    }
    let scrape = prometheus.scrape();
    scrape.assert("subject", &[("seconds_count", 4), ("idle_seconds_count", 4), ("failed_tasks_total", 2)]);
    for function in ["metrics::each_call_is_timed_once_under_its_function", "subject::run_future"] {
        let labels = format!(r#"subject",function="observe::{function}"#);
        scrape.assert(&labels, &[("function_seconds_count", 2), ("function_idle_seconds_count", 2)]);
    }
}

#[test]
fn waiting_and_running_are_told_apart() {
    const WAIT: Duration = Duration::from_millis(60);
    const RUN: Duration = Duration::from_millis(20);
    alone(|| {
        let (prometheus, mail) = (Prometheus::enable(), pool("mail", 1));
        mail.pause();
        let called = Instant::now();
        let call = mail.execute(|| std::thread::sleep(RUN));
        assert!(!call.wait_timeout(WAIT));
        mail.resume();
        call.join().unwrap();
        let (whole, scrape) = (called.elapsed(), prometheus.scrape());
        for (meter, least, other) in [("seconds", RUN, WAIT), ("idle_seconds", WAIT, RUN)] {
            let [sum, max] = ["sum", "max"].map(|part| scrape.get(&format!("{meter}_{part}"), "mail").unwrap());
            assert!((least..=whole - other).contains(&Duration::from_secs_f64(sum)), "{meter} is {sum}");
            assert!((max / sum - 1.0).abs() < 1e-6, "{max} is not {sum}");
        }
    });
}

#[test]
fn figures_arrive_without_a_refresh_and_then_the_thread_sleeps() {
    alone(|| {
        let (prometheus, gate, mail) = (Prometheus::enable(), Gate::new(), pool("mail", 1));
        let await_value = |meter, value| eventually_eq(|| prometheus.scrape_unrefreshed().get(meter, "mail"), value);
        mail.execute(gate.task());
        await_value("active_threads", Some(1.0));
        #[cfg(target_os = "linux")]
        crate::threads::assert_falls_asleep("offhand-metrics", Duration::from_millis(1200));
        mail.execute(|| ());
        await_value("queued_tasks", Some(1.0));
        gate.open();
        await_value("completed_tasks_total", Some(2.0));
        #[cfg(target_os = "linux")]
        crate::threads::assert_falls_asleep("offhand-metrics", Duration::from_millis(1200));
        mail.resize(0, 1).unwrap();
        mail.set_keep_alive(Duration::from_millis(1)).unwrap();
        await_value("pool_size_threads", Some(0.0));
    });
}

#[test]
fn a_terminated_executor_keeps_its_counts_and_no_gauge() {
    alone(|| {
        let (prometheus, mail) = (Prometheus::enable(), pool("mail", 2));
        run_calls(&mail, 3);
        prometheus.scrape().assert("mail", &[("pool_max_threads", 2)]);
        mail.shutdown();
        assert!(mail.await_termination(GIVE_UP));
        mail.execute(|| ()).join().unwrap_err();
        let scrape = prometheus.scrape();
        scrape.assert("mail", &[("completed_tasks_total", 3), ("rejected_tasks_total", 1)]);
        let gauges = scrape.0.iter().filter(|(key, _)| key.contains("_threads{") || key.contains("_tasks{"));
        assert_eq!(gauges.map(|(_, value)| *value).collect::<Vec<_>>(), [0.0; 10]);
    });
}

#[test]
fn held_calls_show_in_their_gauges() {
    #[offhand::async_task(key = "all", retry(max_retries = 2, delay = "1h", max_delay = "1h"))]
    fn refused() -> Result<(), &'static str> {
        Err("down")
    }
    alone(|| {
        let (prometheus, scope) = (Prometheus::enable(), offhand::test_scope());
        let hour = std::time::Duration::from_secs(3600);
        (0..3).for_each(|_| drop(refused()));
        let _delayed = offhand::after(24 * hour, refused);
        eventually_eq(|| prometheus.scrape().get("awaiting_retry_tasks", "default"), Some(1.0));
        prometheus
            .scrape()
            .assert("default", &[("awaiting_key_tasks", 2), ("delayed_tasks", 1), ("retried_tasks_total", 0)]);
        assert_eq!(scope.take_failures().len(), 3);
        prometheus
            .scrape()
            .assert("default", &[("awaiting_key_tasks", 0), ("awaiting_retry_tasks", 0), ("retried_tasks_total", 6)]);
    });
}

#[test]
fn executors_with_one_name_add_up() {
    alone(|| {
        let (prometheus, first, second) = (Prometheus::enable(), pool("twin", 1), pool("twin", 2));
        run_calls(&first, 5);
        run_calls(&second, 2);
        prometheus.scrape().assert("twin", &[("completed_tasks_total", 7), ("pool_max_threads", 3)]);
        drop(first);
        eventually_eq(|| prometheus.scrape().get("pool_max_threads", "twin"), Some(2.0));
        (0..50).for_each(|_| run_calls(&pool("twin", 1), 1));
        run_calls(&second, 1);
        prometheus.scrape().assert("twin", &[("completed_tasks_total", 58), ("seconds_count", 58)]);
    });
}

#[test]
fn a_dropped_executor_is_freed_and_its_counts_stay() {
    alone(|| {
        let (prometheus, freed) = (Prometheus::enable(), DropCounter::new());
        let token = freed.token();
        let builder = ExecutorBuilder::fixed(1).name("brief").task_decorator(move || {
            let _owned = &token;
            |task: Task| task.run()
        });
        let brief = builder.build().unwrap();
        run_calls(&brief, 2);
        drop(brief);
        eventually("the executor is freed", || freed.dropped() == 1);
        run_calls(&pool("brief", 1), 1);
        prometheus.scrape().assert("brief", &[("completed_tasks_total", 3)]);
    });
}

#[test]
fn a_name_stays_text() {
    alone(|| {
        let prometheus = Prometheus::enable();
        run_calls(&pool("a\"} 1\nforged{b=\"\\", 1), 1);
        let scrape = prometheus.scrape();
        scrape.assert(r#"a\"} 1\nforged{b=\"\\"#, &[("completed_tasks_total", 1)]);
        assert!(scrape.names().iter().all(|name| name.starts_with("executor_")));
    });
}

#[test]
fn names_past_the_limit_share_their_series() {
    let outcome = in_child(|| {
        let prometheus = Prometheus::enable();
        (0..1_005).for_each(|_| run_calls(&ExecutorBuilder::inline().build().unwrap(), 1));
        prometheus.scrape().assert("(other)", &[("completed_tasks_total", 5)]);
    });
    assert_eq!(outcome.assert_success().stderr.matches("more than 1000 executor names").count(), 1);
}

#[test]
fn a_missing_recorder_draws_a_warning_and_a_late_one_catches_up() {
    let outcome = in_child(|| {
        offhand::metrics::enable();
        let mail = pool("mail", 1);
        run_calls(&mail, 2);
        let prometheus = Prometheus::enable();
        run_calls(&mail, 1);
        prometheus.scrape().assert("mail", &[("completed_tasks_total", 3), ("seconds_count", 1)]);
    });
    assert_eq!(outcome.assert_success().stderr.matches("no recorder").count(), 1);
}

#[test]
fn nothing_is_published_until_enabled() {
    alone(|| {
        let prometheus = Prometheus(PrometheusBuilder::new().install_recorder().unwrap());
        run_calls(&pool("mail", 1), 1);
        assert!(prometheus.scrape().0.is_empty());
    });
}
