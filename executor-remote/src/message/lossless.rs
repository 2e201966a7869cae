//! Finds the values that JSON would silently change.

use std::fmt;

use serde::Serialize;
use serde::ser::{self, Serializer};

const NOT_FINITE: &str = "holds a NaN or an infinity, which JSON has no number for: send an enum or a text instead";
const SOME_NULL: &str = "holds `Some(None)`, `Some(())` or `Some` of a null, which would arrive as `None`: \
                         send an enum instead";

pub(super) fn check<T: Serialize + ?Sized>(value: &T) -> Result<(), &'static str> {
    value.serialize(Place::Anywhere).map_err(|Loss(why)| why)
}

#[derive(Debug)]
struct Loss(&'static str);

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Loss {}

impl ser::Error for Loss {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self("cannot be written twice")
    }
}

/// Where a value stands. As a serializer, it writes nothing.
#[derive(Clone, Copy)]
enum Place {
    Anywhere,
    InSome,
}

type Checked<T = ()> = Result<T, Loss>;

/// Methods that give `$result`, whatever their arguments are.
macro_rules! always {
    ($result:expr, $output:ty: $($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> Checked<$output> {
            Ok($result)
        }
    )*};
}

impl Serializer for Place {
    type Ok = ();
    type Error = Loss;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    always!((), ():
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_unit_variant(&'static str, u32, &'static str));

    always!(Self::Anywhere, Self:
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_map(Option<usize>)
        serialize_struct(&'static str, usize) serialize_tuple_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize));

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() { Ok(()) } else { Err(Loss(NOT_FINITE)) }
    }

    fn serialize_unit(self) -> Checked {
        match self {
            Self::Anywhere => Ok(()),
            Self::InSome => Err(Loss(SOME_NULL)),
        }
    }

    fn serialize_none(self) -> Checked {
        self.serialize_unit()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Checked {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Checked {
        value.serialize(Self::InSome)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Checked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Checked {
        value.serialize(Self::Anywhere)
    }
}

/// The traits for compound values, whose methods check one member each.
macro_rules! compounds {
    ($($compound:ident { $($method:ident($($key:ty)?))* })*) => {$(
        impl ser::$compound for Place {
            type Ok = ();
            type Error = Loss;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? value: &T) -> Checked {
                value.serialize(*self)
            })*

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
