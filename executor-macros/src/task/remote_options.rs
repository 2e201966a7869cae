//! The options of a remote task: its name on the wire, its aliases and its version.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Error, Ident, LitInt, LitStr, Path, Result, Type};

use crate::options::{set_once, value};

/// The longest name that AMQP allows.
pub const MAX_NAME_BYTES: usize = 255;

/// `remote = "name"`, `alias = "old name"` and `version = 2`.
#[derive(Default)]
pub struct RemoteOptions {
    pub name: Option<LitStr>,
    pub aliases: Vec<LitStr>,
    pub version: Option<LitInt>,
    /// The type of the enclosing block, which `#[service]` passes on as `__service = Type`.
    pub service: Option<Type>,
    /// The trait that the block implements, which `#[service]` passes on as `__trait = Trait`.
    pub of_trait: Option<Path>,
}

impl RemoteOptions {
    pub fn takes(key: &Ident) -> bool {
        ["remote", "alias", "version", "__service", "__trait"].iter().any(|known| key == known)
    }

    pub fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        if key == "__service" {
            return set_once(&mut self.service, value(input)?, key);
        } else if key == "__trait" {
            return set_once(&mut self.of_trait, value(input)?, key);
        } else if key == "version" {
            let version: LitInt = value(input)?;
            if !version.base10_parse::<u32>().is_ok_and(|version| version > 0) {
                return Err(Error::new(version.span(), "a version is a `u32` from 1 up"));
            }
            return set_once(&mut self.version, version, key);
        }
        let name: LitStr = value(input)?;
        let text = name.value();
        if text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
            let message = format!("a name on the wire has 1 to {MAX_NAME_BYTES} bytes, and no control character");
            return Err(Error::new(name.span(), message));
        }
        if key == "remote" {
            return set_once(&mut self.name, name, key);
        }
        self.aliases.push(name);
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let extra = self.aliases.first().map(LitStr::span).or(self.version.as_ref().map(LitInt::span));
        match (&self.name, extra) {
            (None, Some(extra)) => Err(Error::new(extra, "this concerns remote tasks; add `remote = \"name\"`")),
            _ => Ok(()),
        }
    }

    /// This comes last, so that other mistakes read the same with the feature and without.
    pub fn check_feature(&self) -> Result<()> {
        let message = "`remote` needs a broker's feature; turn on `postgres` or `amqp`, as with \
                       `cargo add offhand --features postgres`";
        self.name
            .as_ref()
            .filter(|_| !cfg!(feature = "remote"))
            .map_or(Ok(()), |name| Err(Error::new(name.span(), message)))
    }
}

/// The options as the user would write them, each with its comma.
impl ToTokens for RemoteOptions {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, aliases, version) = (self.name.iter(), &self.aliases, self.version.iter());
        tokens.extend(quote!(#(remote = #name,)* #(alias = #aliases,)* #(version = #version,)*));
        tokens.extend(self.service.iter().map(|service| quote!(__service = #service,)));
        tokens.extend(self.of_trait.iter().map(|of_trait| quote!(__trait = #of_trait,)));
    }
}
