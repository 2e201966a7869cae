//! Reloading and watching the file.

use std::fs;
use std::sync::mpsc::channel;
use std::time::Duration;

use offhand::settings::{effective, reload, watch, watch_with};
use offhand::{Executor, ExecutorBuilder, Settings, SettingsError, TaskErrorKind};

use crate::case::{Case, assert_effective, assert_says, keys_under, properties, replace_file, start};
use crate::support::{GIVE_UP, Gate, eventually};

fn lines(lines: &str) -> String {
    keys_under("", lines)
}

fn save(text: &str) {
    replace_file("app.properties", text);
}

fn running(first: &str, body: impl FnOnce(Executor)) {
    properties(&lines(first)).run(|| {
        let _guard = start();
        body(Executor::named("mail").unwrap());
    });
}

#[test]
fn a_reload_resizes_a_busy_executor_and_loses_no_call() {
    running("mail.core-size=1;mail.max-size=1", |mail| {
        let gate = Gate::new();
        let calls: Vec<_> = (0..10).map(|_| mail.submit(gate.task())).collect();
        save(&lines("mail.core-size=3;mail.max-size=3;mail.queue-capacity=2;mail.rejection-policy=abort"));
        let reloaded = reload().unwrap();
        assert_says(&reloaded.to_string(), &["executor `mail`: core-size changed from 1 to 3 (app.properties:1)"]);
        assert_eq!((reloaded.changes.len(), reloaded.needs_restart.len()), (4, 0));
        gate.await_arrivals(3);
        assert_eq!(mail.submit(|| ()).join().unwrap_err().kind(), TaskErrorKind::Rejected);
        gate.open();
        calls.into_iter().for_each(|call| call.join().unwrap());
        assert!(reload().unwrap().is_empty());
    });
}

#[test]
fn a_bad_file_changes_no_executor() {
    running("default.core-size=1;mail.core-size=1", |_| {
        for (second, message) in
            [("core-size=many", "app.properties:2:"), ("core-size=11", "above"), ("size=1", "unknown key")]
        {
            save(&lines(&format!("default.core-size=4;mail.{second}")));
            assert_says(&reload().unwrap_err().to_string(), &[message]);
        }
        fs::remove_file("app.properties").unwrap();
        assert_says(&reload().unwrap_err().to_string(), &["cannot read"]);
        assert_effective(&["default core-size=1", "mail core-size=1"]);
    });
}

#[test]
fn a_file_that_lost_its_last_key_applies() {
    running("mail.core-size=1;mail.max-size=20", |_| {
        save(&lines("mail.core-size=1"));
        reload().unwrap();
        assert_effective(&["mail core-size=1", "mail max-size=10"]);
        save("");
        reload().unwrap();
        assert_effective(&["mail core-size=2"]);
    });
}

#[test]
fn a_file_without_a_final_line_break_applies() {
    running("mail.core-size=1", |_| {
        save(lines("mail.core-size=3").trim_end());
        reload().unwrap();
        assert_effective(&["mail core-size=3"]);
    });
}

#[test]
fn a_removed_key_goes_back_to_the_codes_value() {
    running("mail.core-size=5;mail.max-size=20", |_| {
        save(&lines("mail.max-size=20"));
        reload().unwrap();
        assert_effective(&["mail core-size=2"]);
        save(&format!("#{}", lines("mail.max-size=20")));
        reload().unwrap();
        assert_effective(&["mail max-size=10"]);
    });
}

#[test]
fn a_size_from_code_outlives_a_reload_about_something_else() {
    running("mail.max-size=20", |mail| {
        mail.resize(15, 25).unwrap();
        save(&lines("mail.max-size=20;mail.keep-alive=5s"));
        reload().unwrap();
        assert_effective(&["mail core-size=15", "mail max-size=25", "mail keep-alive=5s"]);
        save(&lines("default.core-size=1;mail.max-size=12;mail.keep-alive=6s"));
        assert_says(&reload().unwrap_err().to_string(), &["as it runs now"]);
        assert_eq!(effective().unwrap().get("default", "core-size").unwrap().origin.to_string(), "default");
    });
}

#[test]
fn the_environment_still_wins_after_a_reload() {
    properties(&lines("mail.core-size=1")).variable("OFFHAND_EXECUTORS_MAIL_CORE_SIZE", "4").run(|| {
        let _guard = start();
        save(&lines("mail.core-size=6"));
        assert!(reload().unwrap().is_empty());
        assert_effective(&["mail core-size=4"]);
    });
}

#[test]
fn what_cannot_change_live_says_so_until_the_restart() {
    running("old.core-size=1;mail.core-size=1", |_| {
        save(&lines("new.core-size=1;mail.core-size=3;mail.thread-name-prefix=smtp-"));
        for _ in 0..2 {
            let notes = reload().unwrap().needs_restart.join("\n");
            assert_says(
                &notes,
                &["thread-name-prefix cannot change live", "`new` needs a restart", "`old` needs a restart"],
            );
            assert_effective(&["mail core-size=3", "mail thread-name-prefix=mail-"]);
        }
    });
}

#[test]
fn a_reload_finds_the_file_after_a_change_of_directory() {
    running("mail.core-size=1", |_| {
        save(&(lines("mail.core-size=3") + "greeting=hi\n"));
        std::env::set_current_dir("..").unwrap();
        reload().unwrap();
        assert_effective(&["mail core-size=3"]);
        assert_eq!(offhand::settings::current().unwrap().get::<String>("greeting").unwrap(), "hi");
    });
}

#[test]
fn without_a_file_there_is_nothing_to_reload() {
    Case::default().run(|| {
        assert_says(&reload().unwrap_err().to_string(), &["no settings file"]);
        assert!(watch(Duration::from_secs(1)).is_err());
    });
}

#[test]
fn a_watch_applies_good_files_and_reports_bad_ones() {
    running("mail.core-size=1", |_| {
        let (sender, outcomes) = channel();
        let watch = watch_with(Duration::ZERO, move |outcome| sender.send(outcome).unwrap()).unwrap();
        save(&lines("mail.core-size=many"));
        assert!(outcomes.recv_timeout(GIVE_UP).unwrap().is_err());
        assert_effective(&["mail core-size=1"]);
        save(&lines("mail.core-size=3"));
        assert_eq!(outcomes.recv_timeout(GIVE_UP).unwrap().unwrap().changes[0].to, "3");
        drop(watch);
        assert_eq!(outcomes.try_recv().unwrap_err(), std::sync::mpsc::TryRecvError::Disconnected);
    });
}

#[test]
fn a_plain_watch_logs() {
    let outcome = properties(&lines("mail.core-size=1")).run(|| {
        let _guard = start();
        let _watch = watch(Duration::ZERO).unwrap();
        save(&lines("mail.core-size=3"));
        eventually("the size has changed", || Executor::named("mail").unwrap().config().core_size == 3);
    });
    outcome.unwrap().assert_stderr("settings reloaded: executor `mail`: core-size changed from 1 to 3");
}

#[offhand::executor("sized")]
fn sized(settings: &Settings) -> Result<ExecutorBuilder, SettingsError> {
    Ok(ExecutorBuilder::fixed(settings.get_or("sized.threads", 1)?))
}

#[test]
fn a_key_that_an_executor_function_read_needs_a_restart() {
    properties("sized.threads=3\nother=1\n").run(|| {
        let _guard = start();
        assert_eq!(offhand::settings::current().unwrap().get::<u8>("other").unwrap(), 1);
        save("sized.threads=4\nother=2\n");
        assert_eq!(reload().unwrap().needs_restart, ["`sized.threads` was read at start-up, and needs a restart"]);
        assert_effective(&["sized core-size=3"]);
    });
}
