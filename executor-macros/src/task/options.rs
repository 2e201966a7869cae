//! The options of `#[async_task]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Ident, LitStr, Result, parse_quote};

use super::call_options::CallOptions;
use super::remote_options::RemoteOptions;
use crate::options::{self, Entry};
use crate::paths::CratePath;
use crate::types;

const EXPECTED: &str = "an executor's name in double quotes, `retry`, `timeout = \"10s\"`, `key = expression`, \
                        `remote = \"name\"`, `skip` or `crate = path`";

#[derive(Default)]
pub struct Options {
    pub executor: Option<LitStr>,
    pub skip: Option<Ident>,
    pub call: CallOptions,
    pub remote: RemoteOptions,
    pub krate: CratePath,
    /// The parameters of the enclosing block, which its attribute passes on as `__block_generic = T`.
    pub block_generics: Vec<Ident>,
    /// Whether the task's `__SITE` stands beside the function, and not in it.
    pub has_outer_site: bool,
}

impl Options {
    /// Returns what could be read, and whether that was everything.
    pub fn parse(tokens: TokenStream) -> (Self, Result<()>) {
        let mut this = Self::default();
        let parsed = options::parse(tokens, &mut this.krate, |entry| match entry {
            Entry::Name(name) => options::set_executor(&mut this.executor, name),
            Entry::Key(key, _) if key == "skip" => options::set_once(&mut this.skip, key.clone(), &key),
            Entry::Key(key, input) if CallOptions::takes(&key) => this.call.read(&key, input),
            Entry::Key(key, input) if RemoteOptions::takes(&key) => this.remote.read(&key, input),
            Entry::Key(key, input) if key == "__block_generic" => {
                options::value(input).map(|name| this.block_generics.push(name))
            }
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
            (Some(skip), None) if self.call.span().is_some() => Err(Error::new(
                skip.span(),
                "a skipped method runs on its caller; remove `skip`, or `retry`, `timeout` and `key`",
            )),
            _ => self.remote.check(),
        }
    }

    /// The attribute that expands a function with these options once its turn comes.
    pub fn to_deferred_attribute(&self) -> Attribute {
        let Self { krate, call, remote, block_generics, .. } = self;
        let private = krate.private();
        let executor = self.executor.as_ref().map(|name| quote!(#name,));
        parse_quote!(#[#private::deferred_task(#executor #call #remote #(__block_generic = #block_generics,)* crate = #krate)])
    }

    /// Takes the enclosing block's attribute off a method that has its own. Only the crate's path
    /// and the block's parameters carry over.
    pub fn replace_inherited(&mut self, attrs: &mut Vec<Attribute>) {
        for attr in attrs.extract_if(.., |attr| types::ends_in(attr.path(), &["deferred_task"])) {
            if let Ok(list) = attr.meta.require_list() {
                let (block, _) = Self::parse(list.tokens.clone());
                self.krate.0 = self.krate.0.take().or(block.krate.0);
                self.block_generics = block.block_generics;
            }
        }
    }
}
