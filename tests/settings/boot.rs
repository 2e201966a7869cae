//! Spring Boot's own keys.

use crate::case::{Case, file, properties, variable};

fn boot(lines: &[&str]) -> Case {
    properties(&lines.iter().map(|line| format!("spring.task.execution.{line}\n")).collect::<String>())
}

#[test]
fn boots_keys_set_the_default_executor() {
    boot(&[
        "pool.core-size=3",
        "pool.maxSize=#10",
        "pool.queue_capacity=1 000",
        "pool.allow-core-thread-timeout=on",
        "pool.keep-alive=1500",
        "shutdown.await-termination=false",
        "shutdown.await-termination-period=PT1M",
        "thread-name-prefix=app-",
    ])
    .gives(&[
        "default core-size=3",
        "default max-size=16",
        "default queue-capacity=1000",
        "default grow-first=false",
        "default allow-core-thread-timeout=true",
        "default keep-alive=1500ms",
        "default wait-for-tasks-on-shutdown=false",
        "default shutdown-timeout=1m",
        "default thread-name-prefix=app-",
        "mail core-size=2",
    ]);
}

#[test]
fn absent_and_blank_keys_keep_our_defaults() {
    boot(&["pool.max-size=20", "pool.keep-alive=", "thread-name-prefix= "]).gives(&[
        "default keep-alive=1m",
        "default thread-name-prefix=task-",
        "default grow-first=true",
        "default queue-capacity=65536",
        "default allow-core-thread-timeout=false",
    ]);
}

#[test]
fn boots_extreme_values_keep_their_meaning() {
    boot(&["pool.queue-capacity=-1"]).gives(&["default queue-capacity=0"]);
    boot(&["pool.queue-capacity=2147483647", "pool.max-size=2147483647"]).gives(&["default max-size=unlimited"]);
}

#[test]
fn variables_have_boots_spellings_and_order() {
    for name in [
        "SPRING_TASK_EXECUTION_POOL_CORESIZE",
        "SPRING_TASK_EXECUTION_POOL_CORE_SIZE",
        "spring_task_execution_pool_coresize",
    ] {
        variable(name, "3").gives(&["default core-size=3"]);
    }
    let both =
        || variable("SPRING_TASK_EXECUTION_POOL_CORESIZE", "3").variable("SPRING_TASK_EXECUTION_POOL_CORE_SIZE", "4");
    both().gives(&["default core-size=3"]);
    both().variable("OFFHAND_EXECUTORS_DEFAULT_CORE_SIZE", "5").gives(&["default core-size=5"]);
    let text = "offhand.executors.default.core-size=6\nspring.task.execution.pool.core-size=7\n";
    properties(text).gives(&["default core-size=6"]);
    properties(text).variable("SPRING_TASK_EXECUTION_POOL_CORESIZE", "3").gives(&["default core-size=3"]);
}

#[test]
fn simple_keys_apply_only_where_there_is_no_pool() {
    let simple = || {
        boot(&[
            "simple.concurrency-limit=50",
            "simple.reject-tasks-when-limit-reached=true",
            "simple.cancel-remaining-tasks-on-close=true",
            "pool.core-size=3",
        ])
    };
    simple().gives(&["default max-size=3", "default rejection-policy=block"]);
    simple().warns(&["app.properties:1: `spring.task.execution.simple.concurrency-limit`: has no effect"]);
    let per_task = || simple().variable("OFFHAND_EXECUTORS_DEFAULT_KIND", "thread-per-task");
    per_task().gives(&[
        "default max-size=50",
        "default rejection-policy=abort",
        "default wait-for-tasks-on-shutdown=false",
    ]);
    per_task().warns(&["app.properties:4:", "not a pool"]);
}

#[test]
fn keys_that_ask_for_the_impossible_warn() {
    boot(&["propagate-context=false", "pool.shutdown.accept-tasks-after-context-close=true"]).warns(&[
        "app.properties:1:",
        "app.properties:2:",
        "has no effect",
    ]);
}

#[test]
fn a_prefix_with_an_unset_placeholder_warns() {
    boot(&["thread-name-prefix=${absent}-"]).warns(&["app.properties:1:", "stays as text"]);
}

#[test]
fn wrong_values_are_errors() {
    boot(&["mode=sometimes", "pool.keep-alive=1.5s"]).fails_with(&["one of auto, force", "app.properties:2:"]);
}

#[test]
fn an_unknown_key_or_variable_draws_a_warning_with_the_nearest_one() {
    let case = || boot(&["pool.core-sise=3", "pool.max-size=20"]).variable("SPRING_TASK_EXECUTION_POOL_MAXSIZ", "1");
    case().gives(&["default max-size=20"]);
    case().warns(&[
        "app.properties:1: unknown key `spring.task.execution.pool.core-sise`",
        "`spring.task.execution.pool.core-size`",
        "variable SPRING_TASK_EXECUTION_POOL_MAXSIZ",
        "`SPRING_TASK_EXECUTION_POOL_MAX_SIZE`",
    ]);
}

#[test]
fn the_rest_of_a_real_file_is_left_alone() {
    let text = r#"
server: {port: "${PORT}", error.include-message: always}
spring:
  threads.virtual.enabled: true
  config.import: "optional:configserver:"
  datasource:
    password: ${random.uuid}
    url: ${spring.datasource.url}
  task:
    scheduling.pool.size: 99
    execution:
      thread-name-prefix: ${random.value}-
      pool: {core-size: 3}
    execution-log: true
banner: |
  offhand.executors.mail.core-size: 9
routes:
  - offhand: {executors: {mail: {core-size: 9}}}
  - {id: !!str 5, "[/a.b/**]": ~, chart: {{ name }}}
offhandish.executors.mail.core-size: 9
"#;
    file("application.yml", text).gives(&[
        "default core-size=3",
        "default thread-name-prefix=${random.value}-",
        "mail core-size=2",
    ]);
}

#[test]
fn each_of_boots_scheduling_keys_says_why_it_has_no_effect() {
    let keys = [
        "pool.size=1",
        "thread-name-prefix=cron-",
        "simple.concurrency-limit=2",
        "shutdown.await-termination=false",
        "shutdown.await-termination-period=5s",
    ];
    let lines =
        keys.map(|key| format!("spring.task.scheduling.{key}\n")).concat() + "spring.task.scheduling.pool.sise=1";
    let outcome = properties(&lines).variable("SPRING_TASK_SCHEDULING_POOL_SIZE", "2").run(|| {
        let _guard = crate::case::start();
        assert!(offhand::Executor::named("default").unwrap().config().max_size > 2);
    });
    let outcome = outcome.unwrap();
    assert_eq!(outcome.stderr.matches("has no effect, as ").count(), keys.len(), "{outcome}");
    outcome
        .assert_stderr("variable SPRING_TASK_SCHEDULING_POOL_SIZE")
        .assert_stderr("pool.sise")
        .assert_stderr("`spring.task.scheduling.pool.size`");
}
