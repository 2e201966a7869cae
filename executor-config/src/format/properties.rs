//! Java's `.properties`, with Spring Boot's `#---` between documents.

use jprop::{Element, ParserError, ParserPosition, PropertyHandler};

use super::{Document, Malformed, Pair};

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

pub(super) fn parse(text: &str) -> Result<Vec<Document>, Malformed> {
    let text = text.replace("\r\n", "\n");
    let lines: Vec<_> = text.split(['\n', '\r']).collect();
    let mut strict = String::with_capacity(text.len());
    lines.iter().for_each(|line| push_strict(line, &mut strict));

    let mut collector = Collector { lines: &lines, next_line: 0, documents: Vec::new(), current: Vec::new() };
    match jprop::parse_str(&strict, &mut collector) {
        Ok(_) => {
            collector.documents.push(collector.current);
            Ok(collector.documents)
        }
        Err(error) => Err(Malformed {
            line: match error {
                ParserError::InvalidUnicodeEscapeCharacter(at, _)
                | ParserError::InvalidUnicodeValue(at, _)
                | ParserError::InvalidUnicodeSurrogateValue(at, ..) => Some(at.line as usize + 1),
                _ => None,
            },
            reason: r"`\u` needs the four hex digits of a character; write `\\` for a backslash".to_owned(),
        }),
    }
}

/// Copies a line without the things that Java skips but `jprop` does not: an indent of tabs, and a backslash
/// that escapes nothing, as in `\d`. Blanks at the end of the line are dropped too, because nobody can see them.
fn push_strict(line: &str, strict: &mut String) {
    let mut chars = line.trim_start_matches(BLANKS).chars();
    let mut visible = strict.len();
    while let Some(c) = chars.next() {
        if c == '\\' {
            let escaped = chars.next();
            if escaped.is_none_or(|escaped| r"tnrfu\=:#! ".contains(escaped)) {
                strict.push('\\');
            }
            strict.extend(escaped);
        } else {
            strict.push(c);
        }
        if !BLANKS.contains(&c) {
            visible = strict.len();
        }
    }
    strict.truncate(visible);
    strict.push('\n');
}

struct Collector<'a> {
    lines: &'a [&'a str],
    /// The index of the line on which the next element starts. The parser tells only where one ends.
    next_line: usize,
    documents: Vec<Document>,
    current: Document,
}

impl Collector<'_> {
    /// Boot's rule: no indent, exactly three hyphens, and no comment of the same kind next to it.
    fn is_separator(&self, index: usize) -> bool {
        let line = |index: Option<usize>| index.and_then(|index| self.lines.get(index)).copied().unwrap_or("");
        let own = line(Some(index)).trim_end();
        matches!(own, "#---" | "!---")
            && [index.checked_sub(1), Some(index + 1)]
                .into_iter()
                .all(|neighbour| !line(neighbour).trim_start().starts_with(&own[..1]))
    }
}

impl PropertyHandler for Collector<'_> {
    fn handle(&mut self, end: &ParserPosition, element: Element) -> bool {
        let start = self.next_line;
        self.next_line = end.line as usize + 1;
        match element {
            // A blank line alone is reported after its line break.
            Element::BlankLine => self.next_line -= 1,
            Element::Comment(_) if self.is_separator(start) => {
                self.documents.push(std::mem::take(&mut self.current));
            }
            Element::Value(key, value) if !key.is_empty() => {
                let key = key.strip_suffix("[]").unwrap_or(&key).to_owned();
                self.current.push(Pair { key, value, line: start + 1 });
            }
            Element::Comment(_) | Element::Value(..) => {}
        }
        true
    }
}
