//! Publishes every executor through the [`metrics`](https://docs.rs/metrics/0.25) crate, under the
//! names that Micrometer gives Spring's executors in Prometheus.
//!
//! ```
//! use metrics_exporter_prometheus::PrometheusBuilder;
//!
//! let prometheus = PrometheusBuilder::new().install_recorder()?;
//! offhand::metrics::enable();
//!
//! let mail = offhand::Executor::builder().name("mail").build()?;
//! mail.submit(|| ()).join()?;
//!
//! offhand::metrics::refresh();
//! assert!(prometheus.render().contains(r#"executor_completed_tasks_total{name="mail"} 1"#));
//! # Ok::<(), offhand::BoxError>(())
//! ```

mod group;
mod meters;
mod publisher;
mod recent_max;
mod timers;

use offhand_core::hooks;

/// Starts publishing all executors, present and future, and timing their calls. Call it after
/// installing the global recorder. Calling it again does no harm.
///
/// Times are recorded as each call ends. Gauges and counts follow within a second, from a thread
/// that sleeps while nothing changes.
pub fn enable() {
    // The crate has no way to ask; its stand-in for a missing recorder is one that holds no state.
    if ::metrics::with_recorder(|recorder| size_of_val(recorder) == 0) {
        hooks::warn(format_args!(
            "metrics are enabled, but there seems to be no recorder; install one first, from an exporter that is built \
             on version 0.25 of the `metrics` crate"
        ));
    }
    meters::describe();
    publisher::start();
    refresh();
}

/// Brings the gauges and counts up to this moment: call it before you render them yourself.
/// It does nothing before [`enable`].
pub fn refresh() {
    publisher::publish();
}
