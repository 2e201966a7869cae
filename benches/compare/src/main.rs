//! Times offhand beside other Rust pools, on Linux. `docs/performance.md` has the method.
//!
//! `cargo run --release -p offhand-bench -- [--runs N] [--write] [headline | WORKLOAD...]`

mod call_options;
mod features;
mod meters;
mod pools;
mod report;
mod rows;
mod service;
mod workloads;

use std::path::Path;
use std::process::{Command, Stdio};

use offhand::BoxError;
use report::Measured;
use rows::{Row, Table};

fn main() -> Result<(), BoxError> {
    let (mut runs, mut write, mut chosen) = (5, false, Vec::new());
    let mut arguments = std::env::args().skip(1);
    let mut rows = rows::all();
    while let Some(argument) = arguments.next() {
        let mut number = || {
            arguments.next().and_then(|number| number.parse::<usize>().ok()).ok_or(format!("{argument} takes a number"))
        };
        match argument.as_str() {
            "--runs" => runs = number()?.max(1),
            "--write" => write = true,
            "--one" => {
                let (_, workload) = rows[number()?].contenders[number()?];
                println!("{}", workload());
                return Ok(());
            }
            "headline" => chosen.extend(rows.iter().filter(|row| row.table == Table::Headline).map(|row| row.name)),
            name => chosen.push(
                rows.iter()
                    .map(|row| row.name)
                    .find(|known| *known == name)
                    .ok_or(format!("no workload is called {name}"))?,
            ),
        }
    }
    if write && !chosen.is_empty() {
        return Err("--write needs every workload; name none".into());
    }

    let mut results: Vec<Measured> = Vec::new();
    for (index, row) in rows.drain(..).enumerate().filter(|(_, row)| chosen.is_empty() || chosen.contains(&row.name)) {
        if results.last().is_none_or(|last| last.row.table != row.table) {
            println!("\n{}", report::heading(&row));
        }
        let result = measure(index, row, runs)?;
        println!("{}", result.line());
        results.push(result);
    }
    if write {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
        let page = std::fs::read_to_string(docs.join("performance.md"))?;
        let page = report::splice(&report::splice(&page, Table::Headline, &results), Table::Wide, &results);
        std::fs::write(docs.join("performance.md"), page)?;
        std::fs::write(docs.join("images/speed.svg"), report::chart(&results))?;
    }
    Ok(())
}

/// Each run is a process of its own, and the contenders take turns.
fn measure(index: usize, row: Row, runs: usize) -> Result<Measured, BoxError> {
    let mut samples = vec![Vec::new(); row.contenders.len()];
    for _ in 0..runs {
        for (contender, samples) in samples.iter_mut().enumerate() {
            let mut child = Command::new(std::env::current_exe()?);
            let output =
                child.args(["--one", &index.to_string(), &contender.to_string()]).stderr(Stdio::inherit()).output()?;
            let figure = String::from_utf8(output.stdout)?.trim().parse::<f64>();
            samples.push(figure.map_err(|_| format!("{} failed at {}", row.contenders[contender].0, row.name))?);
        }
    }
    let median = |mut samples: Vec<f64>| {
        samples.sort_by(f64::total_cmp);
        samples[runs / 2]
    };
    Ok(Measured { row, medians: samples.into_iter().map(median).collect() })
}
