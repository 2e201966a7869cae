//! TOML.

use toml::de::{DeTable, DeValue};

use super::flatten::{Flattener, too_deep};
use super::{Document, Malformed};

pub(super) fn parse(text: &str) -> Result<Vec<Document>, Malformed> {
    let lines = Lines::of(text);
    // The error's own `Display` quotes the line, which may hold a secret.
    let table = DeTable::parse(text).map_err(|error| Malformed {
        line: error.span().map(|span| lines.at(span.start)),
        reason: match error.message() {
            message if message.contains("recurs") => too_deep(),
            message => format!("not valid TOML: {message}"),
        },
    })?;
    let mut flat = Flattener::default();
    walk(&DeValue::Table(table.into_inner()), 1, &lines, &mut flat)?;
    let mut document = flat.take_document();
    document.sort_by_key(|pair| pair.line);
    Ok(vec![document])
}

fn walk(value: &DeValue, line: usize, lines: &Lines, flat: &mut Flattener) -> Result<(), Malformed> {
    match value {
        DeValue::Table(table) if !table.is_empty() => table.iter().try_for_each(|(key, value)| {
            let line = lines.at(key.span().start);
            flat.under(key.get_ref(), line, |flat| walk(value.get_ref(), line, lines, flat))
        }),
        DeValue::Array(items) if !items.is_empty() => items.iter().enumerate().try_for_each(|(index, item)| {
            let line = lines.at(item.span().start);
            flat.under(&index.to_string(), line, |flat| walk(item.get_ref(), line, lines, flat))
        }),
        DeValue::Table(_) | DeValue::Array(_) => flat.value("", line),
        DeValue::String(text) => flat.value(text, line),
        DeValue::Integer(number) => match i128::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => flat.value(&number.to_string(), line),
            Err(_) => flat.value(&number.to_string(), line),
        },
        DeValue::Float(number) => flat.value(number.as_str(), line),
        DeValue::Boolean(flag) => flat.value(&flag.to_string(), line),
        DeValue::Datetime(moment) => flat.value(&moment.to_string(), line),
    }
}

/// The offsets of a text's line breaks.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}
