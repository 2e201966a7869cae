//! Every way in which a process ends. Each case holds a program, which runs as a child process.

#[path = "../support/mod.rs"]
mod support;

mod deadlines;
mod exit_call;
#[cfg(unix)]
mod fork;
#[cfg(unix)]
mod graceful;
mod harness;
#[cfg(unix)]
mod reports;
mod returning;
#[cfg(unix)]
mod signals;
mod stalls;
mod tasks;
#[cfg(unix)]
mod traffic;

fn main() -> std::process::ExitCode {
    harness::main(&[
        returning::CASES,
        deadlines::CASES,
        exit_call::CASES,
        #[cfg(unix)]
        signals::CASES,
        stalls::CASES,
        #[cfg(unix)]
        traffic::CASES,
        #[cfg(unix)]
        graceful::CASES,
        #[cfg(unix)]
        reports::CASES,
        #[cfg(unix)]
        fork::CASES,
    ])
}
