//! The results as a Markdown table.

use crate::options::Options;
use crate::plan::{Contestant, Row, Size, Unit};
use crate::rounds::{Results, Run};
use crate::workloads::median;

pub fn print(options: &Options, results: &Results) {
    let titles: Vec<_> = options.contestants.iter().map(|contestant| contestant.title()).collect();
    let ours: Vec<_> = options.contestants.iter().copied().filter(|contestant| !contestant.is_peer()).collect();
    let ratios: String = ours.iter().map(|contestant| format!(" Ratio: {} |", contestant.title())).collect();
    println!("| Workload | {} | Target |{ratios}", titles.join(" | "));
    println!("|---|{}", "--:|".repeat(titles.len() + 1 + ours.len()));
    for &row in &options.rows {
        let line = Line { row, results };
        let mut cells = vec![format!("{}, {}", row.title(), unit_name(row.unit()))];
        cells.extend(options.contestants.iter().map(|contestant| line.summary(*contestant)));
        cells.push(row.target().map(|target| format!("{target}x")).unwrap_or_default());
        cells.extend(ours.iter().map(|contestant| line.verdict(*contestant, options).unwrap_or_default()));
        println!("| {} |", cells.join(" | "));
    }

    println!("\nRounds: {}. A cell has the median and the range.", options.rounds);
    println!("A ratio is against the best peer that has a figure, and above 1 offhand is better.");
    if options.size == Size::Smoke {
        println!("This was a smoke run, whose figures mean nothing.");
    }
    for run in results.0.iter().filter(|run| run.figure().is_none()) {
        println!("- Left out: {run}.");
    }
}

struct Line<'a> {
    row: Row,
    results: &'a Results,
}

impl Line<'_> {
    fn figures(&self, contestant: Contestant) -> Vec<f64> {
        let trial = self.row.trial(contestant);
        self.results.0.iter().filter(|run| Some(run.trial) == trial).filter_map(Run::figure).collect()
    }

    fn summary(&self, contestant: Contestant) -> String {
        let figures = self.figures(contestant);
        let (low, high) = (figures.iter().copied().reduce(f64::min), figures.iter().copied().reduce(f64::max));
        let [Some(median), Some(low), Some(high)] = [median(figures), low, high] else { return String::new() };
        let [median, low, high] = [median, low, high].map(|figure| format_figure(figure, self.row.unit()));
        format!("{median} ({low} to {high})")
    }

    fn verdict(&self, contestant: Contestant, options: &Options) -> Option<String> {
        let (target, ours) = (self.row.target()?, median(self.figures(contestant))?);
        let peers = options.contestants.iter().filter(|contestant| contestant.is_peer());
        let ratios = peers.filter_map(|peer| median(self.figures(*peer))).map(|theirs| match self.row.unit() {
            Unit::JobsPerSecond => ours / theirs,
            Unit::Milliseconds => theirs / ours,
        });
        let ratio = ratios.reduce(f64::min)?;
        Some(format!("{ratio:.2}x, {}", if ratio >= target { "met" } else { "**missed**" }))
    }
}

fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::JobsPerSecond => "jobs/s",
        Unit::Milliseconds => "ms",
    }
}

fn format_figure(figure: f64, unit: Unit) -> String {
    match (unit, figure.round() as u64) {
        (Unit::Milliseconds, _) => format!("{figure:.2}"),
        (Unit::JobsPerSecond, rate @ ..1_000) => rate.to_string(),
        (Unit::JobsPerSecond, rate) => format!("{},{:03}", rate / 1_000, rate % 1_000),
    }
}
