//! How keys meet what the code defines.

use offhand::{Executor, ExecutorBuilder};

use crate::case::{assert_effective, assert_says, file, keys_under, mail, properties};

fn over(code: ExecutorBuilder, lines: &str, expected: &[&str]) {
    properties(&keys_under("x.", lines)).run(|| {
        let _guard = offhand::builder().executor("x", code).start().unwrap();
        assert_effective(expected);
    });
}

#[test]
fn a_capacity_keeps_the_codes_growth_order() {
    over(mail(), "queue-capacity=5", &["x grow-first=true"]);
    over(mail().queue_capacity(9), "queue-capacity=5", &["x grow-first=false"]);
    over(mail(), "queue-capacity=5;grow-first=false", &["x grow-first=false"]);
    properties("offhand.executors.new.queue-capacity=5").gives(&["new grow-first=false"]);
    properties("offhand.executors.default.queue-capacity=5").gives(&["default grow-first=false"]);
}

#[test]
fn words_undo_what_the_code_set() {
    let code = mail()
        .stack_size(1 << 20)
        .shutdown_timeout(std::time::Duration::from_secs(1))
        .queue_capacity(5)
        .grow_first(true);
    over(
        code,
        "stack-size=std;shutdown-timeout=none;queue-capacity=UNBOUNDED;max-size=unlimited",
        &["x stack-size=std", "x shutdown-timeout=none", "x queue-capacity=unbounded", "x max-size=unlimited"],
    );
}

#[test]
fn values_have_several_spellings() {
    over(
        mail(),
        "stack-size=512 kb;rejection-policy=BLOCK_FOR(PT2S)",
        &["x stack-size=512KiB", "x rejection-policy=block-for 2s"],
    );
    over(
        mail(),
        "stack-size=1048576;rejection-policy=DiscardOldest",
        &["x stack-size=1MiB", "x rejection-policy=discard-oldest"],
    );
}

#[test]
fn a_no_break_space_in_a_value_is_a_blank() {
    over(
        mail(),
        "rejection-policy=block-for\u{a0}2s;core-size=\u{a0}3",
        &["x rejection-policy=block-for 2s", "x core-size=3"],
    );
}

#[test]
fn a_new_kind_drops_the_codes_settings_that_it_lacks() {
    over(mail().prestart(true), "kind=thread-per-task", &["x kind=thread-per-task", "x max-size=10"]);
    over(mail().queue_capacity(5).thread_name_prefix("x"), "kind=inline", &["x kind=inline"]);
    over(ExecutorBuilder::inline(), "core-size=2;kind=pool", &["x kind=pool", "x core-size=2"]);
    properties("offhand.executors.mail.core-size=2\noffhand.executors.mail.kind=inline")
        .fails_with(&["no effect", "app.properties:1"]);
}

#[test]
fn a_name_may_hold_dots() {
    properties("offhand.executors[a.b].core-size=3").gives(&["a.b core-size=3"]);
    file("app.toml", "[offhand.executors.\"a.b\"]\ncore-size = 3").run(|| {
        let _guard = offhand::builder().executor("a.b", mail()).start().unwrap();
        assert_effective(&["a.b core-size=3"]);
    });
}

#[test]
fn the_variable_overrides_the_file_named_in_code() {
    properties("offhand.executors.default.core-size=3").run(|| {
        let _guard = offhand::builder().config("absent.toml").start().unwrap();
        assert_effective(&["default core-size=3"]);
    });
    properties("offhand.executors.default.core-size=4").variable("OFFHAND_CONFIG", "").run(|| {
        let _guard = offhand::builder().config("app.properties").start().unwrap();
        assert_effective(&["default core-size=4"]);
    });
}

#[test]
fn a_test_scope_has_the_settings_too() {
    properties("offhand.executors.default.core-size=3").run(|| {
        let _scope = offhand::test_scope();
        assert_eq!(Executor::named("default").unwrap().config().core_size, 3);
    });
}

#[test]
fn an_empty_variable_turns_the_broker_off() {
    properties("offhand.executors.mail.broker=amqp://ann:hunter2@localhost")
        .variable("OFFHAND_EXECUTORS_MAIL_BROKER", "")
        .run(|| {
            let _guard = crate::case::start();
            assert_effective(&["mail broker=none"]);
            assert_says(&format!("{:?}", offhand::settings::effective()), &[]);
        });
}
