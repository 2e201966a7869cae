//! `AsyncConfigurer::customize`, between the code and the settings.

use std::time::Duration;

use offhand::{AsyncConfigurer, Executor, ExecutorBuilder, Guard, SetupError, Task};

use crate::case::{Case, assert_effective, assert_says, keys_under, mail, properties, replace_file};
use crate::support::Record;

struct Customizer<F>(F);

impl<F: Fn(&str, ExecutorBuilder) -> ExecutorBuilder + Send + Sync + 'static> AsyncConfigurer for Customizer<F> {
    fn customize(&self, name: &str, builder: ExecutorBuilder) -> ExecutorBuilder {
        (self.0)(name, builder)
    }
}

fn start_with(
    customize: impl Fn(&str, ExecutorBuilder) -> ExecutorBuilder + Send + Sync + 'static,
) -> Result<Guard, SetupError> {
    offhand::builder().executor("mail", mail()).configurer(Customizer(customize)).start()
}

fn with_keys(keys: &str) -> Case {
    properties(&keys_under("", keys))
}

#[test]
fn every_named_executor_is_customized_once_and_a_built_one_is_not() {
    with_keys("reports.core-size=1").run(|| {
        let decorated = Record::<String>::default();
        let record = decorated.clone();
        let _guard = start_with(move |name, builder| {
            let (record, name) = (record.clone(), name.to_owned());
            builder.task_decorator(move || {
                record.push(name.clone());
                |task: Task| task.run()
            })
        })
        .unwrap();
        let names = ["default", "mail", "reports", "sized"];
        let named = names.map(|name| Executor::named(name).unwrap());
        for executor in named.into_iter().chain([ExecutorBuilder::fixed(1).build().unwrap()]) {
            executor.submit(|| ()).join().unwrap();
        }
        assert_eq!(decorated.entries(), names);
    });
}

#[test]
fn it_wins_over_the_code_and_loses_to_files_and_variables() {
    with_keys("reports.max-size=7").variable("OFFHAND_EXECUTORS_DEFAULT_MAX_SIZE", "6").run(|| {
        let _guard = start_with(|_, builder| builder.max_size(20)).unwrap();
        assert_effective(&["mail max-size=20", "mail core-size=2", "reports max-size=7", "default max-size=6"]);
    });
}

#[test]
fn a_removed_key_goes_back_to_the_customized_value() {
    with_keys("reports.core-size=1;reports.max-size=7").run(|| {
        let _guard = start_with(|_, builder| builder.max_size(20)).unwrap();
        assert!(offhand::settings::reload().unwrap().is_empty());
        replace_file("app.properties", &keys_under("", "reports.core-size=1"));
        offhand::settings::reload().unwrap();
        assert_effective(&["reports max-size=20"]);
    });
}

#[test]
fn an_unrelated_setting_leaves_the_growth_order_alone() {
    with_keys("reports.queue-capacity=5;default.queue-capacity=5;mail.queue-capacity=5").run(|| {
        let _guard = start_with(|_, builder| builder.timing(true)).unwrap();
        assert_effective(&["reports grow-first=false", "default grow-first=false", "mail grow-first=true"]);
    });
}

#[test]
fn a_kind_from_the_file_drops_the_customized_settings_that_it_lacks() {
    with_keys("reports.kind=thread-per-task").run(|| {
        let _guard = start_with(|_, builder| builder.keep_alive(Duration::from_secs(5))).unwrap();
        assert_effective(&["reports kind=thread-per-task", "mail keep-alive=5s"]);
    });
}

#[test]
fn a_test_scope_has_the_customized_executors() {
    Case::default().run(|| {
        let _guard = start_with(|_, builder| builder.max_size(20)).unwrap();
        let _scope = offhand::test_scope();
        assert_eq!(Executor::named("mail").unwrap().config().max_size, 20);
    });
}

#[test]
fn an_impossible_setting_or_a_panic_names_the_configurer() {
    Case::default().run(|| {
        let error = start_with(|name, builder| match name {
            "mail" => builder.max_size(1),
            "default" => panic!("no size"),
            _ => builder,
        })
        .unwrap_err();
        let [panic, impossible] = error.problems() else { panic!("{error}") };
        assert_says(&panic.to_string(), &["`default`", "Customizer", "no size"]);
        assert_says(&impossible.to_string(), &["`mail`", "customized by", "Customizer", "above max_size"]);
    });
}
