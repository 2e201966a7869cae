//! The command line.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::plan::{Contestant, Named, Row, Size, Trial};

pub const USAGE: &str = "\
usage: offhand-postgres-bench URL [OPTION...]

URL names a PostgreSQL server, and a role that may create databases.

  --row NAME          drain, flow, own-commit, latency, many-keys or one-key; may be repeated (all)
  --contestant NAME   threads, lightweight, apalis or graphile; may be repeated (all)
  --rounds N          how often each is measured (5, or 1 with --smoke)
  --time-limit S      the seconds after which a run is left out (60)
  --smoke             a few jobs only, to see that everything works";

/// Makes this program run one trial in its own process.
pub const CHILD: &str = "--child";
/// A child gets its URL here, since other users can read its arguments.
pub const CHILD_URL: &str = "BENCH_DATABASE_URL";

pub enum Mode {
    Help,
    Compare(Options),
    Child { trial: Trial, size: Size, url: String },
}

impl Mode {
    pub fn parse(args: impl Iterator<Item = String>) -> Result<Self> {
        let args: Vec<_> = args.collect();
        Ok(match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            args if args.contains(&"--help") => Self::Help,
            [CHILD, row, contestant, size] => Self::Child {
                trial: Trial { row: named(row)?, contestant: named(contestant)? },
                size: named(size)?,
                url: std::env::var(CHILD_URL).context(CHILD_URL)?,
            },
            args => Self::Compare(Options::parse(args)?),
        })
    }
}

pub struct Options {
    pub url: String,
    pub rows: Vec<Row>,
    pub contestants: Vec<Contestant>,
    pub rounds: usize,
    pub time_limit: Duration,
    pub size: Size,
}

impl Options {
    fn parse(args: &[&str]) -> Result<Self> {
        let (mut url, mut rows, mut contestants) = (None, Vec::new(), Vec::new());
        let (mut rounds, mut seconds, mut size) = (None, 60, Size::Full);
        let mut args = args.iter().copied();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("{arg} needs a value"));
            match arg {
                "--row" => rows.push(named(value()?)?),
                "--contestant" => contestants.push(named(value()?)?),
                "--rounds" => rounds = Some(value()?.parse::<NonZeroUsize>().context("--rounds")?.get()),
                "--time-limit" => seconds = value()?.parse().context("--time-limit")?,
                "--smoke" => size = Size::Smoke,
                _ if url.is_none() && !arg.starts_with('-') => url = Some(arg.to_owned()),
                _ => bail!("unexpected `{arg}`\n\n{USAGE}"),
            }
        }
        Ok(Self {
            url: url.with_context(|| format!("the URL is missing\n\n{USAGE}"))?,
            rows: chosen_or_all(&rows),
            contestants: chosen_or_all(&contestants),
            rounds: rounds.unwrap_or(if size == Size::Full { 5 } else { 1 }),
            time_limit: Duration::from_secs(seconds),
            size,
        })
    }
}

fn named<T: Named>(name: &str) -> Result<T> {
    let names = || T::ALL.iter().map(|choice| choice.name()).collect::<Vec<_>>().join(", ");
    let found = T::ALL.iter().copied().find(|choice| choice.name() == name);
    found.with_context(|| format!("`{name}` is not one of {}", names()))
}

fn chosen_or_all<T: Named + PartialEq>(chosen: &[T]) -> Vec<T> {
    T::ALL.iter().copied().filter(|choice| chosen.is_empty() || chosen.contains(choice)).collect()
}
