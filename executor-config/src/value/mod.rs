//! Text to typed values.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use offhand_core::hooks::settings::duration;

use crate::spelling::relaxed;

/// What a value should have been, worded to follow "expected": `"a whole number"`.
///
/// It goes into messages, so it must not quote the value.
pub type Expected = Cow<'static, str>;

/// A type that [`Settings::get`](crate::Settings::get) can return.
pub trait FromSetting: Sized {
    /// Reads a value whose placeholders are filled in.
    fn from_setting(text: &str) -> Result<Self, Expected>;
}

/// Drops blanks and quotes, which `.properties` files and env files keep as part of a value.
pub(crate) fn bare(text: &str) -> &str {
    let text = text.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(text).trim()
}

/// One of a fixed set of words, whatever its case and punctuation.
pub(crate) fn choice<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T, Expected> {
    let word = relaxed(text);
    let found = choices.iter().find(|(name, _)| relaxed(name) == word);
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("one of {}", names.join(", ")).into()
    })
}

/// Decimal, or hex after `0x` or `#`. Blanks and underscores may group the digits.
fn integer(text: &str) -> Option<i128> {
    let digits: String = bare(text).chars().filter(|&c| !c.is_whitespace() && c != '_').collect();
    match ["0x", "0X", "#"].into_iter().find_map(|prefix| digits.strip_prefix(prefix)) {
        Some(hex) => i128::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl FromSetting for $type {
            fn from_setting(text: &str) -> Result<Self, Expected> {
                let sign = if Self::MIN == 0 { ", 0 or more" } else { "" };
                let number = integer(text).filter(|number| *number >= 0 || Self::MIN != 0);
                let number = number.ok_or_else(|| format!("a whole number{sign}"))?;
                number
                    .try_into()
                    .map_err(|_| format!("a whole number from {} to {}", Self::MIN, Self::MAX).into())
            }
        }

        impl FromSetting for NonZero<$type> {
            fn from_setting(text: &str) -> Result<Self, Expected> {
                Self::new(<$type>::from_setting(text)?).ok_or("a whole number other than 0".into())
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! parsed {
    ($($type:ty => $expected:literal),*) => {$(
        impl FromSetting for $type {
            fn from_setting(text: &str) -> Result<Self, Expected> {
                bare(text).parse().map_err(|_| $expected.into())
            }
        }
    )*};
}

parsed!(
    f32 => "a number such as 0.5",
    f64 => "a number such as 0.5",
    char => "one character",
    IpAddr => "an IP address",
    Ipv4Addr => "an IPv4 address",
    Ipv6Addr => "an IPv6 address",
    SocketAddr => "an IP address and a port, such as 127.0.0.1:8080"
);

impl FromSetting for bool {
    fn from_setting(text: &str) -> Result<Self, Expected> {
        match bare(text).to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Ok(true),
            "false" | "off" | "no" | "0" => Ok(false),
            _ => Err("true or false".into()),
        }
    }
}

impl FromSetting for Duration {
    fn from_setting(text: &str) -> Result<Self, Expected> {
        duration::parse(bare(text))
            .ok_or("a duration: a whole number and its unit, such as 500ms, 60s or 5m, or PT1M30S".into())
    }
}

impl FromSetting for String {
    fn from_setting(text: &str) -> Result<Self, Expected> {
        Ok(text.to_owned())
    }
}

impl FromSetting for PathBuf {
    fn from_setting(text: &str) -> Result<Self, Expected> {
        Ok(text.into())
    }
}

/// Items between commas, which is also how a list in the file is passed.
impl<T: FromSetting> FromSetting for Vec<T> {
    fn from_setting(text: &str) -> Result<Self, Expected> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| T::from_setting(item).map_err(|each| format!("a list, each item {each}").into())).collect()
    }
}
