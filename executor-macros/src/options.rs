//! The grammar that all the attributes' options share.

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Ident, LitStr, Path, Result, Token};

use crate::paths::CratePath;

/// One entry of an attribute's comma-separated list.
pub enum Entry<'a> {
    /// `"name"`
    Name(LitStr),
    /// A key, and the input after it, from which its value is still to be read.
    Key(Ident, ParseStream<'a>),
}

/// Stores `crate = path` in `krate`, and hands every other entry to `accept`.
///
/// What was read before an error stays stored, so the item can still be expanded.
pub fn parse(
    tokens: TokenStream,
    krate: &mut CratePath,
    mut accept: impl FnMut(Entry<'_>) -> Result<()>,
) -> Result<()> {
    let entries = |input: ParseStream<'_>| {
        while !input.is_empty() {
            if input.peek(LitStr) {
                accept(Entry::Name(input.parse()?))?;
            } else if input.peek(Ident::peek_any) {
                let key = input.call(Ident::parse_any)?;
                if key == "crate" {
                    let CrateValue(path) = value(input)?;
                    set_once(&mut krate.0, path, &key)?;
                } else {
                    accept(Entry::Key(key, input))?;
                }
            } else {
                return Err(input.error("expected a name in double quotes, or an option"));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    };
    entries.parse2(tokens)
}

/// Reads the `= value` after a key.
pub fn value<T: Parse>(input: ParseStream<'_>) -> Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

/// Stores an option's value, and refuses a second one.
pub fn set_once<T>(slot: &mut Option<T>, value: T, key: &Ident) -> Result<()> {
    if slot.is_some() {
        return Err(Error::new(key.span(), format!("`{key}` is given twice")));
    }
    *slot = Some(value);
    Ok(())
}

/// Stores an executor's name, and refuses an empty or a second one.
pub fn set_executor(slot: &mut Option<LitStr>, name: LitStr) -> Result<()> {
    let problem = if slot.is_some() {
        "only one executor can be named here"
    } else if name.value().trim().is_empty() {
        "an executor's name cannot be empty; the default executor is called \"default\""
    } else {
        *slot = Some(name);
        return Ok(());
    };
    Err(Error::new(name.span(), problem))
}

/// The error for an entry that the attribute does not take. `expected` lists those that it does.
pub fn unknown(entry: &Entry<'_>, expected: &str) -> Error {
    let (span, found): (Span, _) = match entry {
        Entry::Name(name) => (name.span(), "unexpected name".to_owned()),
        Entry::Key(key, _) => (key.span(), format!("unknown option `{key}`")),
    };
    Error::new(span, format!("{found}; expected {expected}"))
}

/// A path, bare or in quotes as tokio and serde spell it.
struct CrateValue(Path);

impl Parse for CrateValue {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.peek(LitStr) {
            input.parse::<LitStr>()?.parse().map(Self)
        } else {
            input.call(Path::parse_mod_style).map(Self)
        }
    }
}
