//! What the executors are doing: `/metrics` for Prometheus, and a live page that polls `/executors`.

use std::time::Duration;

use axum::http::header;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusBuilder;
use offhand::{BoxError, ExecutorSnapshot};
use serde_json::{Value, json};

pub fn routes() -> Result<Router, BoxError> {
    let prometheus = PrometheusBuilder::new().install_recorder()?;
    offhand::metrics::enable();
    // Without upkeep, the timings pile up in memory for as long as nobody scrapes.
    let upkept = prometheus.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            upkept.run_upkeep();
        }
    });
    let metrics = async move || {
        offhand::metrics::refresh();
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], prometheus.render())
    };

    Ok(Router::new()
        .route("/", get(Html(include_str!("page.html"))))
        .route("/executors", get(executors))
        .route("/metrics", get(metrics)))
}

/// The default executor is left out, as this service gives it nothing to do.
async fn executors() -> Json<Value> {
    Json(offhand::snapshot().iter().filter(|executor| executor.name != "default").map(describe).collect())
}

fn describe(ExecutorSnapshot { name, config, stats, .. }: &ExecutorSnapshot) -> Value {
    json!({
        "name": name,
        "core": config.core_size,
        "max": config.max_size,
        "capacity": config.queue_capacity.limit(),
        "threads": stats.pool_size,
        "active": stats.active,
        "queued": stats.queued,
        "completed": stats.completed,
        "rejected": stats.rejected,
    })
}
