//! Running a program, and watching its output.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fmt};

use super::waiting::comes_true;
use super::{Background, GIVE_UP, Record, background};

/// Runs a program to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    Process::spawn(command).finish()
}

/// Builds one of `examples/`, which costs nothing after a plain `cargo test`, and gives its command.
pub fn example(name: &str) -> Command {
    example_with_features(name, "")
}

/// As [`example`], with a comma-separated list of further features.
pub fn example_with_features(name: &str, features: &str) -> Command {
    let test_binary = env::current_exe().unwrap();
    let profile_folder = test_binary.ancestors().nth(2).unwrap();
    let profile = profile_folder.file_name().unwrap();
    let built = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["build", "--quiet", "--example", name, "--features", features, "--profile"])
        .arg(if profile == "debug" { "dev".as_ref() } else { profile })
        .arg("--target-dir")
        .arg(profile_folder.parent().unwrap())
        .output()
        .unwrap();
    assert!(built.status.success(), "cannot build {name}:\n{}", String::from_utf8_lossy(&built.stderr));
    Command::new(profile_folder.join("examples").join(name))
}

/// A running program. Dropping it kills the program.
pub struct Process {
    child: Child,
    stdout: Record<String>,
    stderr: Record<String>,
    readers: Vec<Background<()>>,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (Record::new(), Record::new());
        let readers = vec![
            read_lines(child.stdout.take().unwrap(), stdout.clone()),
            read_lines(child.stderr.take().unwrap(), stderr.clone()),
        ];
        Self { child, stdout, stderr, readers }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Ends the program's input, which lets go a thread that waits on it.
    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Sends a signal, such as `"TERM"`.
    #[track_caller]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// The first line of stdout that contains `text`, once there is one.
    #[track_caller]
    pub fn await_stdout(&self, text: &str) -> String {
        self.await_line(&self.stdout, text)
    }

    /// The first line of stderr that contains `text`, once there is one.
    #[track_caller]
    pub fn await_stderr(&self, text: &str) -> String {
        self.await_line(&self.stderr, text)
    }

    #[track_caller]
    fn await_line(&self, lines: &Record<String>, text: &str) -> String {
        let find = || lines.entries().into_iter().find(|line| line.contains(text));
        assert!(comes_true(GIVE_UP, || find().is_some()), "gave up waiting for {text:?}\n{self}");
        find().unwrap()
    }

    /// Waits for the program to end.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        // Longer than the waits inside a child, whose own failure says more.
        self.finish_within(3 * GIVE_UP)
    }

    #[track_caller]
    pub fn finish_within(mut self, limit: Duration) -> Outcome {
        assert!(comes_true(limit, || !self.is_running()), "gave up waiting for the program to end\n{self}");
        self.readers.drain(..).for_each(Background::join);
        Outcome { status: self.child.wait().unwrap(), stdout: text_of(&self.stdout), stderr: text_of(&self.stderr) }
    }
}

fn read_lines(pipe: impl Read + Send + 'static, lines: Record<String>) -> Background<()> {
    background(move || BufReader::new(pipe).lines().for_each(|line| lines.push(line.unwrap())))
}

fn text_of(lines: &Record<String>) -> String {
    lines.entries().into_iter().map(|line| line + "\n").collect()
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- stdout\n{}--- stderr\n{}", text_of(&self.stdout), text_of(&self.stderr))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How a program ended. Each assertion shows all its output when it fails.
#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        self.assert_code(0)
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn assert_stdout(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_stderr(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}\n{self}");
        self
    }

    /// Asserts that neither stdout nor stderr contains `text`.
    #[track_caller]
    pub fn assert_never_says(&self, text: &str) -> &Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "the output has {text:?}\n{self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--- {}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
