//! The options of `#[async_task]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Ident, LitStr, Result, parse_quote};

use super::remote::Remote;
use crate::options::{self, Entry};
use crate::paths::CratePath;
use crate::types;

const EXPECTED: &str = "an executor's name in double quotes, `remote = \"name\"`, `skip` or `crate = path`";

#[derive(Default)]
pub struct Options {
    pub executor: Option<LitStr>,
    pub skip: Option<Ident>,
    pub remote: Remote,
    pub krate: CratePath,
}

impl Options {
    /// Returns what could be read, and whether that was everything.
    pub fn parse(tokens: TokenStream) -> (Self, Result<()>) {
        let mut this = Self::default();
        let parsed = options::parse(tokens, &mut this.krate, |entry| match entry {
            Entry::Name(name) => options::set_executor(&mut this.executor, name),
            Entry::Key(key, _) if key == "skip" => options::set_once(&mut this.skip, key.clone(), &key),
            Entry::Key(key, input) if Remote::takes(&key) => this.remote.read(&key, input),
            other => Err(options::unknown(&other, EXPECTED)),
        });
        let checked = parsed.and_then(|()| this.check());
        (this, checked)
    }

    fn check(&self) -> Result<()> {
        match (&self.skip, &self.executor) {
            (Some(skip), Some(_)) => Err(Error::new(
                skip.span(),
                "a skipped method runs on its caller; remove `skip` or the executor's name",
            )),
            (Some(skip), None) if self.remote.name.is_some() => {
                Err(Error::new(skip.span(), "a skipped method runs on its caller; remove `skip` or `remote`"))
            }
            _ => self.remote.check(),
        }
    }

    /// The attribute that expands a function with these options once its turn comes.
    pub fn to_deferred_attribute(&self) -> Attribute {
        let Self { krate, remote, .. } = self;
        let private = krate.private();
        let executor = self.executor.as_ref().map(|name| quote!(#name,));
        parse_quote!(#[#private::deferred_task(#executor #remote crate = #krate)])
    }

    /// Takes the enclosing block's attribute off a method that has its own. Only the crate's path
    /// carries over.
    pub fn replace_inherited(&mut self, attrs: &mut Vec<Attribute>) {
        for attr in attrs.extract_if(.., |attr| types::ends_in(attr.path(), &["deferred_task"])) {
            if let (None, Ok(list)) = (&self.krate.0, attr.meta.require_list()) {
                self.krate = Self::parse(list.tokens.clone()).0.krate;
            }
        }
    }
}
