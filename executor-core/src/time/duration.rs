//! Durations as Spring Boot spells them: `500ms`, `60s`, `PT1M30S`.

use std::time::Duration;

const SECOND: u128 = 1_000_000_000;
/// Nanoseconds in each unit, largest first.
const UNITS: [(&str, u128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// Refuses a bare number and a negative duration.
pub fn parse(text: &str) -> Option<Duration> {
    let text = text.strip_prefix('+').unwrap_or(text).to_ascii_lowercase();
    let nanos = match text.strip_prefix('p') {
        Some(iso) => iso_nanos(iso)?,
        None => {
            let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            whole(count)? * unit_nanos(unit)?
        }
    };
    Some(Duration::new((nanos / SECOND).try_into().ok()?, (nanos % SECOND) as u32))
}

/// The shortest spelling that `parse` reads back.
pub fn show(duration: &Duration) -> String {
    let nanos = duration.as_nanos();
    match UNITS.iter().find(|(_, size)| nanos > 0 && nanos.is_multiple_of(*size)) {
        Some((unit, size)) => format!("{}{unit}", nanos / size),
        None => "0s".to_owned(),
    }
}

fn iso_nanos(iso: &str) -> Option<u128> {
    if iso.is_empty() || iso.ends_with('t') {
        return None;
    }
    let (date, mut time) = iso.split_once('t').unwrap_or((iso, ""));
    let mut nanos = match date {
        "" => 0,
        _ => whole(date.strip_suffix('d')?)? * unit_nanos("d")?,
    };
    for unit in ["h", "m"] {
        if let Some((count, rest)) = time.split_once(unit) {
            nanos += whole(count)? * unit_nanos(unit)?;
            time = rest;
        }
    }
    if !time.is_empty() {
        let seconds = time.strip_suffix('s')?;
        let (seconds, fraction) = seconds.split_once(['.', ',']).unwrap_or((seconds, ""));
        nanos += whole(seconds)? * SECOND + whole(&format!("{fraction:0<9}")).filter(|_| fraction.len() <= 9)?;
    }
    Some(nanos)
}

/// At most 64 bits, so that no product with a unit overflows.
fn whole(digits: &str) -> Option<u128> {
    digits.parse::<u64>().ok().map(u128::from)
}

fn unit_nanos(unit: &str) -> Option<u128> {
    UNITS.iter().find(|(name, _)| *name == unit).map(|(_, nanos)| *nanos)
}
