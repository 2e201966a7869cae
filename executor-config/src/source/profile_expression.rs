//! Spring's profile expressions: `prod & (eu | !us)`.

pub(super) const OPERATORS: [char; 5] = ['(', ')', '&', '|', '!'];
const MAX_DEPTH: usize = 32;

/// `None` if the expression is malformed, which includes mixing `&` and `|` without brackets.
pub(super) fn matches(expression: &str, profiles: &[String]) -> Option<bool> {
    let mut reader = Reader { rest: expression, profiles };
    reader.expression(0).filter(|_| reader.rest.trim().is_empty())
}

struct Reader<'a> {
    rest: &'a str,
    profiles: &'a [String],
}

impl Reader<'_> {
    fn expression(&mut self, depth: usize) -> Option<bool> {
        let mut matched = self.operand(depth)?;
        if self.rest.trim_start().starts_with('&') {
            while self.eat('&') {
                matched &= self.operand(depth)?;
            }
        } else {
            while self.eat('|') {
                matched |= self.operand(depth)?;
            }
        }
        Some(matched)
    }

    fn operand(&mut self, depth: usize) -> Option<bool> {
        if depth > MAX_DEPTH {
            None
        } else if self.eat('!') {
            self.operand(depth + 1).map(|matched| !matched)
        } else if self.eat('(') {
            self.expression(depth + 1).filter(|_| self.eat(')'))
        } else {
            let (name, rest) = self.rest.split_at(self.rest.find(OPERATORS).unwrap_or(self.rest.len()));
            self.rest = rest;
            let name = name.trim();
            (!name.is_empty()).then(|| self.profiles.iter().any(|profile| profile == name))
        }
    }

    fn eat(&mut self, operator: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(operator);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}
