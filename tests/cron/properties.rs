//! Seeded random expressions. `CRON_ROUNDS` sets how many each test tries.

use croner::parser::{CronParser, Seconds};
use fastrand::Rng;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use offhand::Cron;

use crate::{recorded, time, timestamp};

fn seeds(default: u64) -> impl Iterator<Item = Rng> {
    (0..std::env::var("CRON_ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())).map(Rng::with_seed)
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn next(cron: &Cron, second: i64) -> i64 {
    timestamp(cron.next_after(at(second).try_into().unwrap()).unwrap()).as_second()
}

fn field(rng: &mut Rng, first: u8, last: u8) -> String {
    let start = rng.u8(first..last);
    let end = rng.u8(start + 1..=last);
    match rng.u8(..7) {
        0 | 1 => "*".into(),
        2 => format!("{start}"),
        3 => format!("{start},{end}"),
        4 => format!("{start}-{end}"),
        _ => format!("{start}-{end}/{}", rng.u8(1..6)),
    }
}

fn second_opinion(expression: &str) -> croner::Cron {
    CronParser::builder().seconds(Seconds::Required).dom_and_dow(true).build().parse(expression).unwrap()
}

#[test]
fn no_mutation_of_a_recorded_expression_panics() {
    let expressions: Vec<_> = recorded::cases().map(|[expression, ..]| expression).collect();
    let pieces: Vec<_> = "*|/|-|,|?|#|L|W|@| |\t|\0|0|1|7|31|64|128|99999999999999999999|SUN|é|+".split('|').collect();
    let start = time("2027-03-28T00:59:59Z");
    for mut rng in seeds(20_000) {
        let mut text: Vec<char> = rng.choice(&expressions).unwrap().chars().collect();
        for _ in 0..rng.u8(1..4) {
            let from = rng.usize(..=text.len());
            let to = text.len().min(from + rng.usize(..3));
            text.splice(from..to, if rng.bool() { rng.choice(&pieces).unwrap() } else { "" }.chars());
        }
        let text = String::from_iter(text);
        match Cron::new(&text, "Europe/Berlin") {
            Ok(cron) => assert!(cron.next_after(start) > Some(start), "{text:?}"),
            Err(error) => assert!(error.to_string().contains("write"), "{text:?}: {error}"),
        }
    }
}

/// The expressions keep to the syntax that croner reads as Spring does.
#[test]
fn the_next_time_is_later_matches_and_is_the_first() {
    for mut rng in seeds(1_000) {
        let day = match rng.u8(..8) {
            0 => "L".into(),
            1 => format!("{}W", rng.u8(1..28)),
            _ => field(&mut rng, 1, 31),
        };
        let weekday = match rng.u8(..8) {
            0 => format!("{}L", rng.u8(..7)),
            1 => format!("{}#{}", rng.u8(..7), rng.u8(1..=5)),
            _ => field(&mut rng, 0, 6),
        };
        let [second, minute, hour, month] = [(0, 59), (0, 59), (0, 23), (1, 12)].map(|(a, b)| field(&mut rng, a, b));
        let expression = format!("{second} {minute} {hour} {day} {month} {weekday}");
        let other = second_opinion(&expression);
        let start = rng.i64(0..5_000_000_000);
        let reading = |second| TimeZone::UTC.to_datetime(at(second));

        let Ok(cron) = Cron::new(&expression, "UTC") else {
            // croner's own search takes long to give up, and 28 years hold every kind of month.
            let dates = second_opinion(&format!("0 0 0 {day} {month} {weekday}"));
            assert!(!(0..28 * 366).any(|day| dates.is_time_matching(&reading(day * 86_400)).unwrap()), "{expression}");
            continue;
        };
        let found = next(&cron, start);
        assert!(found > start && other.is_time_matching(&reading(found)).unwrap(), "{expression}");
        let first = other.find_next_occurrence(&reading(start), false).unwrap();
        assert_eq!(reading(found), first, "{expression} after {}", at(start));
    }
}

/// Watches the wall clock minute by minute around a change, and applies the documented rules to what it shows.
#[test]
fn no_run_is_skipped_or_doubled_around_a_change_of_offset() {
    let names = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Antarctica/Troll"];
    for mut rng in seeds(100) {
        let name = rng.choice(names).unwrap();
        let zone = TimeZone::get(name).unwrap();
        let change = zone.following(at(rng.i64(1_000_000_000..4_000_000_000))).next().unwrap().timestamp().as_second();
        let hours = if rng.bool() { field(&mut rng, 0, 23) } else { field(&mut rng, 0, 4) + ",23" };
        let expression = format!("0 {} {hours} * * *", field(&mut rng, 0, 59));
        let (cron, other) = (Cron::new(&expression, name).unwrap(), second_opinion(&expression));
        let matches = |reading: DateTime| other.is_time_matching(&reading).unwrap();
        let by_hour = second_opinion(&format!("0 0 {hours} * * *"));
        let every_hour =
            (0..24).all(|hour| by_hour.is_time_matching(&TimeZone::UTC.to_datetime(at(hour * 3600))).unwrap());

        let minutes = (change - 4 * 3600..change + 4 * 3600).step_by(60);
        let reading = |second: i64| second + i64::from(zone.to_offset(at(second)).seconds());
        let mut reached = reading(change - 4 * 3600) - 60;
        let mut expected = Vec::new();
        for now in minutes.clone() {
            let first = if every_hour { reading(now) } else { reached + 60 };
            if (first..=reading(now)).step_by(60).any(|passed| matches(TimeZone::UTC.to_datetime(at(passed)))) {
                expected.push(now);
            }
            reached = reached.max(reading(now));
        }

        for start in minutes.flat_map(|minute| [minute - 1, minute]) {
            let found = Some(next(&cron, start)).filter(|&found| found < change + 4 * 3600);
            assert_eq!(found, expected.iter().copied().find(|&run| run > start), "{cron} after {}", at(start));
        }
    }
}
