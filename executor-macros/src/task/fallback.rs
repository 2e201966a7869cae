//! The stub that replaces a function which the attribute refused.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::options::Options;
use super::returns::Returns;
use super::{expand, signature};
use crate::function::Function;
use crate::types;

/// Returns a handle, so that callers get no errors of their own, and keeps the body, so that it is
/// still checked and what it uses is not reported as unused.
pub fn stub(options: &Options, function: &Function) -> TokenStream {
    let private = options.krate.private();
    let mut stub = function.clone();
    let returns = Returns::of(options, function);
    stub.sig = signature::returning_handle(&returns, function);
    stub.sig.constness = None;
    stub.sig.abi = None;
    if let Some(body) = &function.body {
        let work = expand::deferred_body(function, &TokenStream::new(), body);
        let refused = match function.sig.asyncness {
            Some(_) => quote!(refused_async),
            None => quote!(refused),
        };
        let (shape, output) = (returns.shape(), types::for_annotation(&function.output()));
        stub.set_statements(quote!(#private::#refused::<#shape, #output>(#work)));
    }
    stub.into_token_stream()
}
