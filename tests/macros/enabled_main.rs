//! `#[enable_async]` on each form of `main`. Each runs in a process of its own.

use std::num::ParseIntError;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use offhand::{async_task, enable_async};

use crate::support::{alone, eventually, in_child};

static FINISHED: AtomicBool = AtomicBool::new(false);

#[async_task]
fn finish_during_the_drain() {
    eventually("the drain has begun", offhand::is_shutting_down);
    FINISHED.store(true, SeqCst);
}

/// Shows that it was dropped before the drain, as a lock that tasks need must be.
struct Local;

impl Local {
    #[expect(clippy::unused_self)]
    fn parse(&self, text: &str) -> Result<u8, ParseIntError> {
        text.parse()
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        assert!(!FINISHED.load(SeqCst));
    }
}

#[test]
fn locals_and_temporaries_drop_before_the_drain() {
    #[enable_async]
    fn main() -> Result<u8, ParseIntError> {
        let _local = Local;
        finish_during_the_drain();
        Local.parse("7")
    }

    alone(|| assert_eq!((main(), FINISHED.load(SeqCst)), (Ok(7), true)));
}

#[test]
fn an_early_return_drains() {
    #[enable_async]
    fn main() -> Result<(), Box<dyn std::error::Error>> {
        finish_during_the_drain();
        Local.parse("seven")?;
        Ok(())
    }

    alone(|| assert!(main().is_err() && FINISHED.load(SeqCst)));
}

#[test]
fn a_main_that_never_returns_drains_when_it_panics() {
    #[enable_async]
    fn main() -> ! {
        finish_during_the_drain();
        panic!("in main")
    }

    alone(|| assert!(std::panic::catch_unwind(|| main()).is_err() && FINISHED.load(SeqCst)));
}

#[test]
fn above_tokio_main_the_drain_is_awaited() {
    #[async_task]
    fn ask_the_runtime(question: tokio::sync::oneshot::Sender<()>, answer: std::sync::mpsc::Receiver<bool>) {
        eventually("the drain has begun", offhand::is_shutting_down);
        question.send(()).unwrap();
        FINISHED.store(answer.recv().unwrap(), SeqCst);
    }

    #[enable_async]
    #[tokio::main(flavor = "current_thread")]
    async fn main() -> Result<(), Box<dyn std::error::Error>> {
        let (question, asked) = tokio::sync::oneshot::channel();
        let (answer, answered) = std::sync::mpsc::channel();
        tokio::spawn(async move { answer.send(asked.await.is_ok()) });
        ask_the_runtime(question, answered);
        Local.parse("7")?;
        Ok(())
    }

    alone(|| assert!(main().is_ok() && FINISHED.load(SeqCst)));
}

#[cfg(unix)]
#[test]
fn signals_false_lets_a_signal_end_the_process_at_once() {
    use std::os::unix::process::ExitStatusExt;

    #[async_task]
    fn announce_the_drain() {
        eventually("the drain has begun", offhand::is_shutting_down);
        println!("drained");
    }

    #[enable_async(signals = false)]
    fn main() {
        announce_the_drain();
        let kill_self = format!("kill -TERM {}", std::process::id());
        std::process::Command::new("sh").args(["-c", &kill_self]).status().unwrap();
        eventually("the signal has ended the process", || false);
    }

    let outcome = in_child(main);
    assert_eq!((outcome.status.signal(), outcome.stdout.contains("drained")), (Some(15), false));
}
