//! Remote calls against a bare lapin publisher and consumer, and four workers against one.
//!
//! ```text
//! scripts/rabbitmq.sh start
//! cargo bench -p offhand-broker-tests -- "$(scripts/rabbitmq.sh url)" [ROUNDS]
//! ```
//!
//! Each measurement runs in fresh processes of this program, on a fresh queue.

mod bare;
mod library;

use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fmt::Display};

use offhand::BoxError;

const CALLS: u32 = 20_000;
const PAYLOAD_BYTES: usize = 100;
/// The pool's size, and the bare consumer's prefetch.
const THREADS: u16 = 32;

const SLOW_CALLS: u32 = 2_000;
const SLOW_TASK: Duration = Duration::from_millis(10);
const THREADS_PER_WORKER: u16 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Results {
    Awaited,
    Dropped,
}

fn main() -> Result<(), BoxError> {
    let args: Vec<_> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let elapsed = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bare-awaited"] => bare::run(Results::Awaited)?,
        ["bare-dropped"] => bare::run(Results::Dropped)?,
        ["library-awaited"] => library::run(Results::Awaited)?,
        ["library-dropped"] => library::run(Results::Dropped)?,
        ["slow-caller"] => library::call_slow_tasks()?,
        ["slow-worker"] => return library::work(),
        [url] => return compare(url, 5),
        [url, rounds] => return compare(url, rounds.parse()?),
        _ => return Err("give the broker's URL: see the top of benches/rabbitmq/main.rs".into()),
    };
    println!("{}", elapsed.as_secs_f64());
    Ok(())
}

fn compare(url: &str, rounds: usize) -> Result<(), BoxError> {
    for results in ["awaited", "dropped"] {
        let rate = |side: &str| Trial::new(url).rate(&format!("{side}-{results}"), "both", THREADS, CALLS);
        let title = format!("results {results}: bare lapin, offhand");
        report(title, rounds, || Ok([rate("bare")?, rate("library")?]))?;
    }
    report("10 ms tasks: one worker, four", rounds, || Ok([scale(url, 1)?, scale(url, 4)?]))
}

/// The two sides take turns, so that a change in the machine's load meets both.
fn report(
    title: impl Display,
    rounds: usize,
    measure: impl Fn() -> Result<[f64; 2], BoxError>,
) -> Result<(), BoxError> {
    let pairs = (0..rounds.max(1)).map(|_| measure()).collect::<Result<Vec<_>, _>>()?;
    let [first, second] = [0, 1].map(|side| {
        let mut rates: Vec<f64> = pairs.iter().map(|pair| pair[side]).collect();
        rates.sort_by(f64::total_cmp);
        rates[rates.len() / 2]
    });
    println!("{title}: {first:.0} and {second:.0} calls/s, {:.2}x", second / first);
    println!("  rounds: {pairs:.0?}");
    Ok(())
}

fn scale(url: &str, workers: u32) -> Result<f64, BoxError> {
    let trial = Trial::new(url);
    let start = |_| trial.command("slow-worker", "worker", THREADS_PER_WORKER).spawn();
    let running: Vec<Child> = (0..workers).map(start).collect::<Result<_, _>>()?;
    bare::await_consumers(url, &trial.queue, workers)?;
    let rate = trial.rate("slow-caller", "caller", 1, SLOW_CALLS);
    for mut worker in running {
        // Closes its input, which tells it to end.
        worker.wait()?;
    }
    rate
}

struct Trial<'a> {
    url: &'a str,
    queue: String,
}

impl<'a> Trial<'a> {
    fn new(url: &'a str) -> Self {
        Self { url, queue: format!("bench.{}", uuid::Uuid::new_v4().simple()) }
    }

    fn command(&self, part: &str, role: &str, threads: u16) -> Command {
        let mut command = Command::new(env::current_exe().expect("this program has a path"));
        let threads = threads.to_string();
        let settings = [("BROKER", self.url), ("QUEUE", &self.queue), ("ROLE", role), ("CORE_SIZE", &threads)];
        command.envs(settings.map(|(key, value)| (setting(key), value)));
        command.arg(part).stdin(Stdio::piped()).stderr(Stdio::inherit());
        command
    }

    fn rate(&self, part: &str, role: &str, threads: u16, calls: u32) -> Result<f64, BoxError> {
        let output = self.command(part, role, threads).output()?;
        let seconds: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
        Ok(f64::from(calls) / seconds)
    }
}

fn setting(key: &str) -> String {
    format!("OFFHAND_EXECUTORS_BENCH_{key}")
}
