//! Why an expression or a zone was refused, and what to write instead.

use std::error::Error;
use std::fmt;

use super::field::{Field, Flaw};

/// Why [`Cron::new`](super::Cron::new) failed. The message names the field at fault and says what to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CronError(Fault);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    TooLong { bytes: usize, limit: usize },
    Macro(String),
    FieldCount(usize),
    Unix { expression: String, has_both_days: bool },
    Item { field: Field, item: String, flaw: Flaw },
    NoSuchDay { day: String, month: String },
    NoSuchWeekday { day: String, month: String, weekday: String },
    Zone { name: String, similar: Option<String> },
}

impl From<Fault> for CronError {
    fn from(fault: Fault) -> CronError {
        CronError(fault)
    }
}

impl Error for CronError {}

impl fmt::Display for CronError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SIX: &str = "six fields (second, minute, hour, day, month, weekday)";
        match &self.0 {
            Fault::TooLong { bytes, limit } => {
                write!(f, "the cron expression has {bytes} bytes; write at most {limit}, using ranges and steps")
            }
            Fault::Macro(name) => write!(
                f,
                "`{}` is not a cron macro; write @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, \
                 or {SIX}",
                name.escape_debug()
            ),
            Fault::FieldCount(0) => {
                write!(f, "the cron expression is empty; write {SIX}, such as `0 30 9 * * MON-FRI`")
            }
            Fault::FieldCount(7) => write!(f, "the cron expression has 7 fields; write {SIX}, without a year"),
            Fault::FieldCount(count) => {
                write!(f, "a cron expression has {SIX}, not {count}; write one such as `0 30 9 * * MON-FRI`")
            }
            Fault::Unix { expression, has_both_days } => {
                let expression = expression.escape_debug();
                write!(
                    f,
                    "`{expression}` has five fields, as in Unix cron; put the second first and write `0 {expression}`"
                )?;
                if *has_both_days {
                    f.write_str(" (unlike in Unix cron, the day and the weekday must both match)")?;
                }
                Ok(())
            }
            Fault::Item { field, item, flaw } => {
                write!(f, "the {field} field cannot be `{}`; ", item.escape_debug())?;
                advise(f, *field, *flaw)
            }
            Fault::NoSuchDay { day, month } => write!(
                f,
                "the day field `{day}` can never match in the month `{month}`; write a day that the month has, or `L` \
                 for its last day"
            ),
            Fault::NoSuchWeekday { day, month, weekday } => write!(
                f,
                "the weekday field `{weekday}` can never match on the day `{day}` of the month `{month}`; both must \
                 match, so write `*` for the day or for the weekday"
            ),
            Fault::Zone { name, similar } => {
                write!(f, "there is no time zone `{}`; ", name.escape_debug())?;
                match similar {
                    Some(similar) => write!(f, "did you mean `{similar}`?"),
                    None => f.write_str("write an IANA name, such as `Europe/Berlin` or `UTC`"),
                }
            }
        }
    }
}

fn advise(f: &mut fmt::Formatter<'_>, field: Field, flaw: Flaw) -> fmt::Result {
    let (first, last) = field.all().into_inner();
    match (flaw, field) {
        (Flaw::Empty, _) => f.write_str("write a value on each side of every comma"),
        (Flaw::Step, _) => f.write_str("write a step of 1 or more after the slash, as in `*/2`"),
        (Flaw::QuestionMark, _) => f.write_str("write `*`, since `?` may only be the whole day or weekday field"),
        (Flaw::BeforeLast, _) => f.write_str("write `L` for the last day, or `L-1` to `L-30` for a day before it"),
        (Flaw::Nth, _) => f.write_str("write 1 to 5 after the `#`, as in `FRI#2`"),
        (Flaw::Backwards { start, end }, _) => {
            write!(f, "a range does not wrap around, so write `{start}-{last}")?;
            // A weekday range that ends in 0 is complete once it reaches 7.
            if end >= first {
                write!(f, ",{first}-{end}")?;
            }
            f.write_str("`")
        }
        (Flaw::Value, Field::Day) => f.write_str("write 1 to 31, `*`, a range, `L`, `L-3`, `LW` or `15W`"),
        (Flaw::Value, Field::Month) => f.write_str("write 1 to 12, JAN to DEC, `*` or a range"),
        (Flaw::Value, Field::Weekday) => f.write_str("write 0 to 7, MON to SUN, `*`, a range, `FRIL` or `FRI#2`"),
        (Flaw::Value, _) => write!(f, "write {first} to {last}, `*` or a range"),
    }
}
