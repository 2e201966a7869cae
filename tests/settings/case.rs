//! Start-up and the environment belong to a process, so each case runs in a child of its own.

use std::cell::Cell;
use std::ffi::OsString;

use offhand::{Executor, ExecutorBuilder, Guard, Settings, SettingsError};
use tempfile::TempDir;

use crate::support::{Outcome, child_command, run};

const CASE: &str = "SETTINGS_TEST_CASE";

thread_local!(static CASES: Cell<usize> = const { Cell::new(0) });

#[derive(Default)]
pub struct Case {
    file: Option<(String, Vec<u8>)>,
    files_beside: Vec<(String, String)>,
    variables: Vec<(String, OsString)>,
}

pub fn file(name: &str, content: impl AsRef<[u8]>) -> Case {
    Case { file: Some((name.to_owned(), content.as_ref().to_vec())), ..Case::default() }
}

pub fn properties(content: &str) -> Case {
    file("app.properties", content)
}

/// A line under `offhand.executors.<prefix>` for each part of `a=1;b=2`.
pub fn keys_under(prefix: &str, parts: &str) -> String {
    parts.split(';').map(|part| format!("offhand.executors.{prefix}{part}\n")).collect()
}

pub fn variable(name: &str, value: &str) -> Case {
    Case::default().variable(name, value)
}

impl Case {
    pub fn variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// Adds a file to the folder of the named one.
    pub fn beside(mut self, name: &str, content: &str) -> Self {
        self.files_beside.push((name.to_owned(), content.to_owned()));
        self
    }

    /// Reads the file in this process, for tests that need no executor.
    pub fn read(&self) -> Result<Settings, SettingsError> {
        let (name, _) = self.file.as_ref().unwrap();
        Settings::from_file(self.folder().path().join(name))
    }

    /// Runs `body` in a child process, and gives its output. The child goes through the same test
    /// and skips the cases before its own, for which it gets `None`.
    pub fn run(self, body: impl FnOnce()) -> Option<Outcome> {
        let number = CASES.replace(CASES.get() + 1).to_string();
        if std::env::var(CASE).is_ok_and(|wanted| wanted != number) {
            return None;
        }
        let mut command = child_command(body);
        let folder = self.folder();
        let outcome = run(command
            .current_dir(&folder)
            .env(CASE, number)
            .env("OFFHAND_CONFIG", self.file.as_ref().map_or("", |(name, _)| name))
            .env_remove("KUBERNETES_SERVICE_HOST")
            .envs(self.variables));
        outcome.assert_success().assert_stdout("running 1 test");
        Some(outcome)
    }

    /// Starts the usual executors and expects each `executor key=value`.
    pub fn gives(self, expected: &[&str]) {
        self.run(|| {
            let _guard = start();
            assert_effective(expected);
        });
    }

    /// Expects start-up to fail with each of `parts`, and never with the word `hunter2`.
    pub fn fails_with(self, parts: &[&str]) {
        self.run(|| {
            let Err(error) = offhand::builder().executor("mail", mail()).start() else { panic!("it started") };
            assert_says(&format!("{error}\n{error:?}"), parts);
        });
    }

    pub fn warns(self, parts: &[&str]) {
        if let Some(outcome) = self.run(|| drop(start())) {
            assert_says(&outcome.stderr, parts);
        }
    }

    fn folder(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        if let Some((name, content)) = &self.file {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        for (name, content) in &self.files_beside {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        folder
    }
}

/// Replaces a file in one step, so that a watch never sees a part of it.
pub fn replace_file(name: &str, content: &str) {
    std::fs::write("new", content).unwrap();
    std::fs::rename("new", name).unwrap();
}

pub fn mail() -> ExecutorBuilder {
    Executor::builder().core_size(2).max_size(10)
}

pub fn start() -> Guard {
    offhand::builder().executor("mail", mail()).start().unwrap()
}

pub fn assert_effective(expected: &[&str]) {
    let effective = offhand::settings::effective().unwrap();
    for line in expected {
        let (executor, setting) = line.split_once(' ').unwrap();
        let (key, value) = setting.split_once('=').unwrap();
        let found = effective.get(executor, key).map(|setting| setting.value.as_str());
        assert_eq!(found, Some(value), "{line} in\n{effective}");
    }
}

pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    assert!(!text.contains("hunter2"), "a secret is in:\n{text}");
}
