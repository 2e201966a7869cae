//! Programs that take part in their own end: `shutdown_signal`, `shutdown` and `serve`.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use libc::SIGTERM;
use offhand::{Executor, async_task, enable_async, is_shutting_down, shutdown_signal};
use tokio::io::AsyncWriteExt;

use crate::harness::{cases, command, run, start};
use crate::signals::{assert_died_of, outwait_the_duplicate_window, ready, signal_when_ready};
use crate::support::{Process, block_on};
use crate::tasks::*;

cases! {
    ignored: false;
    a_signal_completes_the_future_and_the_drain_waits_for_main,
    the_future_needs_no_runtime_and_no_attribute,
    a_later_signal_ends_a_program_that_does_not_return,
    serve_drains_and_ends_on_a_signal_even_after_shutdown_signal,
    serve_in_async_code_drains_for_a_signal_that_came_before_it,
    shutdown_async_ends_a_polling_loop_before_main_closes_its_pool,
    shutdown_reports_what_it_did_not_wait_for,
    a_deadline_drops_an_async_body,
    a_file_that_a_body_wrote_last_is_whole,
    a_first_signal_does_not_cut_the_wait_for_blocking_work_short,
}

fn a_signal_completes_the_future_and_the_drain_waits_for_main() {
    #[enable_async]
    #[tokio::main]
    async fn main() -> ExitCode {
        let signal = shutdown_signal();
        ready();
        signal.await;
        assert!(is_shutting_down());
        // A drain that began by mistake has had time to end the process.
        tokio::time::sleep(Duration::from_millis(200)).await;
        queue_jobs();
        ExitCode::from(7)
    }
    for signal in ["TERM", "INT"] {
        assert_jobs_done(signal_when_ready(start(main), signal).finish().assert_code(7));
    }
}

fn the_future_needs_no_runtime_and_no_attribute() {
    fn main() {
        let signals = [shutdown_signal(), shutdown_signal()];
        ready();
        signals.into_iter().for_each(block_on);
        block_on(shutdown_signal());
        queue_jobs();
    }
    assert_jobs_done(signal_when_ready(start(main), "TERM").finish().assert_success());
}

fn a_later_signal_ends_a_program_that_does_not_return() {
    #[enable_async]
    fn main() {
        let signal = shutdown_signal();
        keep(stuck(pool("mail")));
        ready();
        block_on(signal);
        println!("notified");
        forever();
    }
    let program = signal_when_ready(start(main), "TERM");
    program.await_stdout("notified");
    outwait_the_duplicate_window();
    program.signal("TERM");
    assert_died_of(&program.finish(), SIGTERM).assert_stderr("abandoning executor `mail`: 2 queued, 1 running");
}

fn serve_drains_and_ends_on_a_signal_even_after_shutdown_signal() {
    #[enable_async]
    fn main() {
        let _signal = shutdown_signal();
        queue_jobs();
        ready();
        offhand::serve()
    }
    assert_jobs_done(assert_died_of(&signal_when_ready(start(main), "TERM").finish(), SIGTERM));
}

fn shutdown_async_ends_a_polling_loop_before_main_closes_its_pool() {
    static POOL_IS_OPEN: AtomicBool = AtomicBool::new(true);
    #[async_task]
    async fn poll_until_shutdown() {
        while !is_shutting_down() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
    #[async_task("single")]
    fn query() {
        await_drain();
        println!("the pool is open: {}", POOL_IS_OPEN.load(SeqCst));
    }
    #[enable_async]
    #[tokio::main]
    async fn main() {
        poll_until_shutdown();
        (0..JOBS).for_each(|_| drop(query()));
        assert!(offhand::shutdown_async().await.is_complete());
        POOL_IS_OPEN.store(false, SeqCst);
    }
    let outcome = run(main);
    assert_eq!(outcome.assert_success().stdout.matches("the pool is open: true").count(), JOBS, "{outcome}");
    assert_eq!(outcome.stderr, "");
}

fn shutdown_reports_what_it_did_not_wait_for() {
    #[enable_async]
    fn main() {
        keep(stuck(pool("mail").shutdown_timeout(Duration::from_millis(200))));
        queue_jobs();
        let report = offhand::shutdown();
        let [mail] = report.unfinished() else { panic!("{report}") };
        assert_eq!((mail.name.as_str(), mail.stats.queued, mail.running.len()), ("mail", 2, 1));
        assert!(!report.is_complete() && Executor::named("single").unwrap().is_shut_down());
        println!("left: {report}");
    }
    let outcome = run(main);
    outcome.assert_success().assert_stdout(&format!("job {} done\nleft: ", JOBS - 1)).assert_stdout("`mail`");
    assert_eq!(outcome.stderr.matches(GIVING_UP).count(), 1, "{outcome}");
}

fn a_deadline_drops_an_async_body() {
    struct Connection;
    impl Drop for Connection {
        fn drop(&mut self) {
            println!("closed");
        }
    }
    #[enable_async]
    fn main() {
        pool("partner").shutdown_timeout(Duration::from_millis(200)).build().unwrap().spawn(async {
            let _connection = Connection;
            std::future::pending::<()>().await;
        });
    }
    run(main).assert_success().assert_stdout("closed").assert_stderr("failed on executor `partner`");
}

/// `write_all` returns once one of tokio's blocking threads has been asked to do the write. The
/// file here is a pipe, so that write cannot end before the judge reads it.
fn a_file_that_a_body_wrote_last_is_whole() {
    const BYTES: usize = 1 << 20;
    #[async_task]
    async fn write_report() -> std::io::Result<()> {
        let mut file = tokio::fs::File::create(std::env::var("REPORT").unwrap()).await?;
        file.write_all(&vec![b'x'; BYTES]).await
    }
    #[enable_async]
    fn main() {
        write_report().join().unwrap();
        ready();
    }
    let mut command = command(&[], main);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let program = Process::spawn(command.env("REPORT", &path));
    let mut report = std::fs::File::open(path).unwrap();
    program.await_stdout("ready");
    // A process that does not wait has had time to end.
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(std::io::copy(&mut report, &mut std::io::sink()).unwrap(), BYTES as u64);
    program.finish().assert_success();
}

fn a_first_signal_does_not_cut_the_wait_for_blocking_work_short() {
    #[async_task]
    async fn leave_blocking_work() {
        // The sender drops with its future, when the library's runtime shuts down.
        let (sender, runtime_ends) = std::sync::mpsc::channel::<()>();
        tokio::spawn(async move {
            let _sender = sender;
            std::future::pending::<()>().await;
        });
        let (begin, has_begun) = tokio::sync::oneshot::channel();
        tokio::task::spawn_blocking(move || {
            begin.send(()).unwrap();
            runtime_ends.recv().unwrap_err();
            signal_hook::low_level::raise(SIGTERM).unwrap();
            flush_slowly();
        });
        has_begun.await.unwrap();
    }
    #[enable_async]
    fn main() {
        leave_blocking_work();
    }
    assert_died_of(&run(main), SIGTERM).assert_stdout("flushed");
}

fn serve_in_async_code_drains_for_a_signal_that_came_before_it() {
    #[enable_async]
    #[tokio::main]
    async fn main() {
        let signal = shutdown_signal();
        ready();
        signal.await;
        queue_jobs();
        offhand::serve()
    }
    let outcome = signal_when_ready(start(main), "TERM").finish();
    assert_jobs_done(assert_died_of(&outcome, SIGTERM).assert_never_says("panicked"));
}
