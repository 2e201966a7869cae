//! A copy of borrowed data that stands in the call's own block if it is short.
//!
//! A `Box` would be allocated on the caller and freed on the worker, which costs more than the rest of the call.

use std::ffi::{CStr, OsStr};
use std::ops::Deref;
use std::path::Path;

use super::lend::Copied;

/// It holds a UUID's text. With the tag and the length, a receiver and two such copies fill a block of 128 bytes.
const INLINE_BYTES: usize = 38;

/// Data that is a run of plain elements.
#[diagnostic::on_unimplemented(
    message = "a task cannot copy `&{Self}` at the call",
    label = "only text, paths and slices of `Clone` elements are copied",
    note = "take an owned value, such as a `Vec`, or share it as `&Arc<_>`"
)]
pub trait Plain: Copied {
    type Element: Copy;
    type Buffer: Copy + AsRef<[Self::Element]> + AsMut<[Self::Element]>;
    const EMPTY: Self::Buffer;

    /// It is `None` if `from_elements` could not give this value back, or would take too long.
    fn elements(&self) -> Option<&[Self::Element]>;

    fn from_elements(elements: &[Self::Element]) -> &Self;
}

macro_rules! plain {
    ($data:ty, $element:ty, $to_elements:expr, $from_elements:expr) => {
        #[diagnostic::do_not_recommend]
        impl Plain for $data {
            type Element = $element;
            type Buffer = [$element; INLINE_BYTES / size_of::<$element>()];
            const EMPTY: Self::Buffer = [0 as $element; _];

            #[inline]
            fn elements(&self) -> Option<&[$element]> {
                ($to_elements)(self)
            }

            #[inline]
            fn from_elements(elements: &[$element]) -> &Self {
                ($from_elements)(elements)
            }
        }
    };
    ($($number:ty)*) => {$(plain!([$number], $number, Some, std::convert::identity);)*};
}

plain!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
plain!(str, u8, |text| Some(str::as_bytes(text)), |bytes| str::from_utf8(bytes).expect("they were text"));
plain!(OsStr, u8, short_text, |bytes| OsStr::new(str::from_elements(bytes)));
plain!(Path, u8, |path| short_text(Path::as_os_str(path)), |bytes| Path::new(str::from_elements(bytes)));
plain!(CStr, u8, |text| Some(CStr::to_bytes_with_nul(text)), |bytes| CStr::from_bytes_with_nul(bytes)
    .expect("they were a C string"));

#[inline]
fn short_text(text: &OsStr) -> Option<&[u8]> {
    (text.len() <= INLINE_BYTES).then(|| text.to_str())?.map(str::as_bytes)
}

pub enum SmallCopy<T: Plain + ?Sized> {
    Inline { len: u8, buffer: T::Buffer },
    Boxed(Box<T>),
}

const _: () = assert!(size_of::<SmallCopy<str>>() == 40);

#[inline]
pub fn small_copy<T: Plain + ?Sized>(borrowed: &T) -> SmallCopy<T> {
    let mut buffer = T::EMPTY;
    match borrowed.elements().and_then(|elements| Some((elements, buffer.as_mut().get_mut(..elements.len())?))) {
        Some((elements, place)) => {
            place.copy_from_slice(elements);
            SmallCopy::Inline { len: elements.len() as u8, buffer }
        }
        None => SmallCopy::Boxed(borrowed.copied()),
    }
}

impl<T: Plain + ?Sized> Deref for SmallCopy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Inline { len, buffer } => T::from_elements(&buffer.as_ref()[..usize::from(*len)]),
            Self::Boxed(boxed) => boxed,
        }
    }
}

impl<T: Plain + ?Sized> AsRef<T> for SmallCopy<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: Plain + ?Sized> Clone for SmallCopy<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Inline { len, buffer } => Self::Inline { len: *len, buffer: *buffer },
            Self::Boxed(boxed) => Self::Boxed(boxed.copied()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::fmt::Debug;

    use super::*;

    #[track_caller]
    fn assert_copied<T: Plain + PartialEq + Debug + ?Sized>(data: &T, is_inline: bool) {
        let copy = small_copy(data);
        assert_eq!((&*copy, &*copy.clone()), (data, data));
        assert_eq!(matches!(copy, SmallCopy::Inline { .. }), is_inline);
    }

    #[test]
    fn every_length_is_copied_whole_and_short_ones_inline() {
        for len in 0..300 {
            let text = "é".repeat(len / 2) + &"x".repeat(len % 2);
            assert_copied(text.as_str(), len <= 38);
            assert_copied(text.as_bytes(), len <= 38);
            assert_copied(OsStr::new(&text), len <= 38);
            assert_copied(Path::new(&text), len <= 38);
            assert_copied(CString::new(text).unwrap().as_c_str(), len < 38);
            assert_copied(&*(0..len as i64).collect::<Vec<_>>(), len <= 4);
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_path_that_is_no_text_keeps_its_bytes() {
        use std::os::unix::ffi::OsStrExt;
        assert_copied(Path::new(OsStr::from_bytes(b"caf\xe9")), false);
    }
}
