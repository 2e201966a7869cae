//! Every way in which a process ends. Each case holds a program, which runs as a child process.

#[path = "../support/mod.rs"]
mod support;

mod deadlines;
mod exit_call;
mod harness;
mod returning;
#[cfg(unix)]
mod signals;
mod stalls;
mod tasks;

fn main() -> std::process::ExitCode {
    harness::main(&[
        returning::CASES,
        deadlines::CASES,
        exit_call::CASES,
        #[cfg(unix)]
        signals::CASES,
        stalls::CASES,
    ])
}
