//! Makes the examples in the README and the manual doctests.
//!
//! `examples/postgres` does so for `docs/postgres.md`, because sqlx needs a later Rust than this package.

macro_rules! pages {
    ($($(#[$feature:meta])? $page:ident = $path:literal,)*) => {
        $($(#[$feature])? #[doc = include_str!(concat!("../", $path))] mod $page {})*
    };
}

pages! {
    readme = "README.md",
    annotations = "docs/annotations.md",
    errors = "docs/errors.md",
    executors = "docs/executors.md",
    retries = "docs/retries.md",
    #[cfg(feature = "cron")]
    schedules = "docs/schedules.md",
    shutdown = "docs/shutdown.md",
    spring = "docs/spring.md",
    #[cfg(feature = "tokio")]
    async_code = "docs/async.md",
    testing = "docs/testing.md",
    #[cfg(feature = "cron")]
    cron = "docs/cron.md",
    #[cfg(feature = "config")]
    settings = "docs/settings.md",
    #[cfg(feature = "metrics")]
    observing = "docs/observing.md",
    #[cfg(feature = "__remote")]
    remote = "docs/remote.md",
    #[cfg(feature = "amqp")]
    rabbitmq = "docs/rabbitmq.md",
}
