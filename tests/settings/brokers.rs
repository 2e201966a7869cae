//! The keys that concern one broker. A mistake stops start-up before it connects, so no server is needed.

use crate::case::{Case, file, keys_under, properties, variable};

const POSTGRES: &str = "postgres://ann:hunter2@127.0.0.1:1/shop";
const RABBITMQ: &str = "amqp://ann:hunter2@127.0.0.1:1";

/// The broker is on line 1, and the other keys follow.
fn on(broker: &str, keys: &str) -> Case {
    properties(&keys_under("mail.", &format!("broker={broker};{keys}")))
}

#[test]
fn the_keys_of_postgres_are_read_from_files_and_variables() {
    let expected = ["mail lease=90s", "mail poll-interval=50ms", "mail notify=false"];
    properties(&keys_under("mail.", "lease=PT1M30S;pollInterval=50ms;notify=off")).gives(&expected);
    file("app.toml", "[offhand.executors.mail]\nlease = '90s'\npoll_interval = '50ms'\nnotify = false")
        .gives(&expected);
    variable("OFFHAND_EXECUTORS_MAIL_LEASE", "90s")
        .variable("OFFHAND_EXECUTORS_MAIL_POLL_INTERVAL", "50ms")
        .variable("OFFHAND_EXECUTORS_MAIL_NOTIFY", "0")
        .gives(&expected);
}

#[test]
fn a_bad_value_is_named_with_its_line() {
    properties(&keys_under("mail.", "lease=30;poll-interval=often;notify=maybe;poll-intervall=1s")).fails_with(&[
        "app.properties:1:",
        "found `30`",
        "app.properties:2:",
        "found `often`",
        "app.properties:3:",
        "expected true or false",
        "the nearest known key is `offhand.executors.mail.poll-interval`",
    ]);
}

#[cfg(feature = "postgres")]
#[test]
fn a_duration_of_zero_is_refused() {
    on(POSTGRES, "lease=0s").fails_with(&["`lease` must be between 1 ms and 10 years"]);
    on(POSTGRES, "poll-interval=0s").fails_with(&["`poll-interval` must be between 1 ms and 10 years"]);
}

#[test]
fn a_key_of_the_other_broker_is_an_error() {
    on(POSTGRES, "ack-timeout=1h").fails_with(&["app.properties:2:", "`ack-timeout` has no effect on PostgreSQL"]);
    for (key, value) in [("lease", "1m"), ("poll-interval", "1s"), ("notify", "false")] {
        on(RABBITMQ, &format!("{key}={value}"))
            .fails_with(&["app.properties:2:", &format!("`{key}` has no effect on RabbitMQ")]);
    }
}

#[test]
fn an_unknown_scheme_is_told_the_known_ones() {
    on("mysql://ann:hunter2@127.0.0.1:1/shop", "role=both").fails_with(&["postgres://, amqp:// or amqps://"]);
}

#[cfg(not(feature = "amqp"))]
#[test]
fn rabbitmq_needs_its_feature() {
    variable("OFFHAND_EXECUTORS_MAIL_BROKER", RABBITMQ)
        .fails_with(&["variable OFFHAND_EXECUTORS_MAIL_BROKER", "`amqp` feature"]);
}

#[cfg(not(feature = "postgres"))]
#[test]
fn postgres_needs_its_feature() {
    for url in [POSTGRES, "PostgreSQL://ann:hunter2@127.0.0.1:1/shop"] {
        on(url, "role=both").fails_with(&["app.properties:1:", "`postgres` feature"]);
    }
}

#[cfg(feature = "postgres")]
#[test]
fn postgres_refuses_what_it_could_not_work_with() {
    on(POSTGRES, "lease=99ms").fails_with(&["executor `mail`", "`lease` must be 100ms or longer"]);
    on(POSTGRES, "queue-capacity=0").fails_with(&["executor `mail`", "`queue-capacity` of 0"]);
    on(&format!("{POSTGRES}?pasword=hunter2"), "role=both").fails_with(&["unknown parameter"]);
}
