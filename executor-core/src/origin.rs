//! Where a call's body was written.

use std::fmt;
use std::panic::Location;

/// A function's path and its place in the source.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    /// Gives the type name of the function itself, or of a closure or a macro's marker item in it.
    pub(crate) nested_item: fn() -> &'static str,
    pub(crate) location: &'static Location<'static>,
}

impl Origin {
    pub(crate) fn function(self) -> &'static str {
        let item = (self.nested_item)();
        let within = ["::__path", "::_"].iter().find_map(|marker| item.strip_suffix(marker));
        within.unwrap_or(item).trim_end_matches("::{{closure}}")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({}:{})", self.function(), self.location.file(), self.location.line())
    }
}
