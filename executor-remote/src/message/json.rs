//! Writes a value as JSON, unless it is too large or would not read back as it is.

use std::io;

use serde::Serialize;

use super::lossless;

/// The limit on a call's arguments and on its result, as JSON.
pub(super) const MAX_BODY: usize = 1 << 20;
pub(super) const TOO_LARGE: &str =
    "takes the message past its limit of 1 MiB: store the data elsewhere and pass its key";
const UNWRITABLE: &str = "cannot be written as JSON, whose maps need text or numbers as keys";

/// Appends `value`, and stops as soon as `body` would pass [`MAX_BODY`].
pub(super) fn write_json<T: Serialize + ?Sized>(body: &mut Vec<u8>, value: &T) -> Result<(), &'static str> {
    let start = body.len();
    serde_json::to_writer(Limited(body), value).map_err(|error| if error.is_io() { TOO_LARGE } else { UNWRITABLE })?;
    // Whatever JSON cannot hold, serde_json writes as `null`.
    memchr::memmem::find(&body[start..], b"null").map_or(Ok(()), |_| lossless::check(value))
}

struct Limited<'a>(&'a mut Vec<u8>);

impl io::Write for Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BODY {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
