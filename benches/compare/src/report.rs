//! Results as Markdown tables, and as the README's chart.

use std::fmt::Write;

use crate::pools::{BareChannel, Pool};
use crate::rows::{Row, Table, Target};

/// A row with the median of each contender.
pub struct Measured {
    pub row: Row,
    pub medians: Vec<f64>,
}

impl Measured {
    /// The fastest published peer; the bare channel only where it is the one peer.
    fn best_peer(&self) -> Option<(&'static str, f64)> {
        let peers = self.row.contenders.iter().map(|(name, _)| *name).zip(self.medians.iter().copied()).skip(1);
        peers
            .filter(|(name, _)| *name != BareChannel::NAME || self.medians.len() == 2)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn ratio(&self) -> Option<f64> {
        self.best_peer().map(|(_, best)| best / self.medians[0])
    }

    /// The cells "Ratio" and "Target".
    fn verdict(&self) -> String {
        let mark = |met| if met { "" } else { ", **missed**" };
        let ratio =
            self.ratio().map_or_else(String::new, |ratio| format!("{ratio:.*}x", if ratio < 0.1 { 3 } else { 2 }));
        match self.row.target {
            Target::None => format!("{ratio} |"),
            Target::Ratio(target) => format!("{ratio} | {target}x{}", mark(self.ratio() >= Some(target))),
            Target::AtMost(limit) => format!("| at most {limit}{}", mark(self.medians[0] <= limit)),
        }
    }

    pub fn line(&self) -> String {
        let Row { name, about, .. } = self.row;
        let figures = match (self.row.table, self.best_peer()) {
            (Table::Headline, _) => self.medians.iter().map(|median| figure(*median)).collect::<Vec<_>>().join(" | "),
            (Table::Wide, Some((peer, best))) => format!("{} | {} ({peer})", figure(self.medians[0]), figure(best)),
            (Table::Wide, None) => format!("{} |", figure(self.medians[0])),
        };
        format!("| `{name}`: {about} | {figures} | {} |", self.verdict())
    }
}

fn figure(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

pub fn heading(row: &Row) -> String {
    let columns = match row.table {
        Table::Headline => row.contenders.iter().map(|(name, _)| *name).collect(),
        Table::Wide => vec!["offhand", "Best peer"],
    };
    format!("| Workload | {} | Ratio | Target |\n|---|{}---|", columns.join(" | "), "--:|".repeat(columns.len() + 1))
}

/// Puts the rows of `table` between its two marker comments in `page`.
pub fn splice(page: &str, table: Table, results: &[Measured]) -> String {
    let marker = if table == Table::Headline { "<!-- headline -->" } else { "<!-- wide -->" };
    let [before, _, after] = page.splitn(3, marker).collect::<Vec<_>>()[..] else {
        panic!("the page lacks two {marker}")
    };
    let rows: Vec<_> = results.iter().filter(|result| result.row.table == table).collect();
    let lines: Vec<_> = rows.iter().map(|result| result.line()).collect();
    format!("{before}{marker}\n{}\n{}\n{marker}{after}", heading(&rows[0].row), lines.join("\n"))
}

/// For each workload that has a ratio above one as its target: our time beside the best peer's.
pub fn chart(results: &[Measured]) -> String {
    const FULL_BAR: f64 = 330.0;
    let shown = results.iter().filter(|result| matches!(result.row.target, Target::Ratio(target) if target > 1.0));
    let (mut body, mut top) = (String::new(), 48);
    for result in shown {
        let (Some((peer, best)), Some(ratio), ours) = (result.best_peer(), result.ratio(), result.medians[0]) else {
            continue;
        };
        let (name, middle) = (result.row.name, top + 24);
        writeln!(body, r#"<text x="16" y="{middle}" font-weight="bold">{name}</text>"#).unwrap();
        writeln!(
            body,
            r#"<text x="704" y="{middle}" font-size="20" font-weight="bold" text-anchor="end">{ratio:.1}x</text>"#
        )
        .unwrap();
        for (y, who, nanos, colour) in [(top, "offhand", ours, "#d9480f"), (top + 20, peer, best, "#adb5bd")] {
            let width = (FULL_BAR * nanos / best.max(ours)).max(1.0);
            writeln!(body, r#"<rect x="100" y="{y}" width="{width:.0}" height="17" fill="{colour}"/>"#).unwrap();
            writeln!(body, r#"<text x="{:.0}" y="{}">{nanos:.0} ns, {who}</text>"#, width + 106.0, y + 13).unwrap();
        }
        top += 52;
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{top}" font-family="sans-serif" font-size="13" fill="#212529">
<rect width="100%" height="100%" fill="white"/>
<text x="16" y="28" font-size="15">Time a call, beside the fastest published pool (shorter is better)</text>
{body}</svg>
"##
    )
}
