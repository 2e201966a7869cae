//! Runs the trials in turns, each in a child process.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, io, thread};

use anyhow::{Result, ensure};

use crate::database::Server;
use crate::options::{CHILD, CHILD_URL, Options};
use crate::plan::{Contestant, Named, Trial};
use crate::queues::library;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Figure(f64),
    OutOfTime,
    Failed,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Figure(figure) => write!(f, "{figure:.2}"),
            Self::OutOfTime => f.write_str("passed the time limit"),
            Self::Failed => f.write_str("failed"),
        }
    }
}

pub struct Run {
    pub round: usize,
    pub trial: Trial,
    pub outcome: Outcome,
}

impl Run {
    pub fn figure(&self) -> Option<f64> {
        if let Outcome::Figure(figure) = self.outcome { Some(figure) } else { None }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { round, trial, outcome } = self;
        write!(f, "round {round}, {}, {}: {outcome}", trial.row.name(), trial.contestant.name())
    }
}

pub struct Results(pub Vec<Run>);

impl Results {
    /// graphile_worker's local queue is known to stop fetching at times. Any other lost run is an error.
    pub fn are_sound(&self) -> bool {
        let is_known = |run: &Run| run.outcome == Outcome::OutOfTime && run.trial.contestant == Contestant::Graphile;
        self.0.iter().all(|run| run.figure().is_some() || is_known(run))
    }
}

/// Every round has every trial, so that a change in the machine's load meets all of them.
pub fn run(options: &Options) -> Result<Results> {
    let trials = trials(options);
    ensure!(!trials.is_empty(), "the peers do not run in the rows with keys");
    let mut server = Server::connect(&options.url)?;
    let mut runs = Vec::new();
    for round in 1..=options.rounds {
        for &trial in &trials {
            let outcome = server.with_fresh_database(|url| run_child(trial, options, url))?;
            let run = Run { round, trial, outcome };
            eprintln!("{run}");
            runs.push(run);
        }
    }
    Ok(Results(runs))
}

fn trials(options: &Options) -> Vec<Trial> {
    let mut trials = Vec::new();
    for row in &options.rows {
        for trial in options.contestants.iter().filter_map(|contestant| row.trial(*contestant)) {
            if !trials.contains(&trial) {
                trials.push(trial);
            }
        }
    }
    trials
}

fn run_child(trial: Trial, options: &Options, url: &str) -> Result<Outcome> {
    let mut child = Command::new(env::current_exe()?)
        .args([CHILD, trial.row.name(), trial.contestant.name(), options.size.name()])
        .env(CHILD_URL, url)
        .envs(library::broker_variable(trial.contestant).map(|variable| (variable, url)))
        .stdout(Stdio::piped())
        .spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > options.time_limit {
            child.kill()?;
            child.wait()?;
            return Ok(Outcome::OutOfTime);
        }
        thread::sleep(Duration::from_millis(100));
    }
    if !child.wait()?.success() {
        return Ok(Outcome::Failed);
    }
    let output = io::read_to_string(child.stdout.take().expect("the output is piped"))?;
    Ok(Outcome::Figure(output.trim().parse()?))
}
