//! offhand's PostgreSQL broker beside apalis-postgres and graphile_worker.
//!
//! ```text
//! cargo run --release --manifest-path benches/postgres/Cargo.toml -- "$(scripts/postgres.sh start)"
//! scripts/postgres.sh stop
//! ```
//!
//! `--help` lists the options. Each measurement runs in a fresh process of this program, on a fresh database.

mod child;
mod database;
mod job;
mod ledger;
mod options;
mod plan;
mod queues;
mod report;
mod rounds;
mod workloads;

use anyhow::{Result, ensure};

use crate::options::{Mode, USAGE};

fn main() -> Result<()> {
    match Mode::parse(std::env::args().skip(1))? {
        Mode::Help => println!("{USAGE}"),
        Mode::Child { trial, size, url } => println!("{}", child::measure(trial, size, &url)?),
        Mode::Compare(options) => {
            let results = rounds::run(&options)?;
            report::print(&options, &results);
            ensure!(results.are_sound(), "some runs failed; their errors are above the table");
        }
    }
    Ok(())
}
