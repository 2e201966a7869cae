//! A set of small numbers.

/// Holds numbers from 0 to 63. They are `i8`, as the parts of jiff's dates and times are.
#[derive(Clone, Copy, Default)]
pub(super) struct Set(u64);

impl Set {
    pub(super) fn insert(&mut self, number: i8) {
        self.0 |= 1 << number;
    }

    pub(super) fn contains(self, number: i8) -> bool {
        self.0 & (1 << number) != 0
    }

    pub(super) fn iter_from(self, least: i8) -> impl Iterator<Item = i8> {
        (least..(u64::BITS - self.0.leading_zeros()) as i8).filter(move |&number| self.contains(number))
    }
}

impl Extend<i8> for Set {
    fn extend<I: IntoIterator<Item = i8>>(&mut self, numbers: I) {
        numbers.into_iter().for_each(|number| self.insert(number));
    }
}
