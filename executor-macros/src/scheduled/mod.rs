//! `#[scheduled]` and `#[service]`. Both leave their item as it is, and add a task that calls it.

mod options;
mod registration;
pub mod service;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

use self::options::Options;
use crate::function::Function;
use crate::with_error;

/// `#[service]` puts this first in the attributes that it has dealt with. It leaves those in place, so that
/// the user's import of `scheduled` stays used.
const IN_SERVICE: &str = "__in_service";

pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    if matches!(options.clone().into_iter().next(), Some(TokenTree::Ident(first)) if first == IN_SERVICE) {
        return item;
    }
    match of_function(options, item.clone()) {
        Ok(registration) => quote!(#item #registration),
        // The function may be used by nothing but its registration.
        Err(error) => with_error(quote!(#[allow(dead_code)] #item), Err(error)),
    }
}

fn of_function(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let function: Function = syn::parse2(item)
        .map_err(|_| Error::new(Span::call_site(), "`#[scheduled]` goes on a function or a method"))?;
    if let Some(receiver) = function.sig.receiver() {
        let message = "a scheduled method cannot see its type; put `#[offhand::service]` on its impl block, and give \
                       `offhand::provide` the value to call it on";
        return Err(Error::new_spanned(receiver, message));
    }
    registration::of(Options::parse(options)?, &function, None)
}
