//! How generated code names the library, its own variables and the user's source.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Path;

/// Where the `offhand` crate is: `::offhand`, unless `crate = path` says otherwise.
#[derive(Clone, Default)]
pub struct CratePath(pub Option<Path>);

impl CratePath {
    /// The module that generated code calls.
    pub fn private(&self) -> TokenStream {
        quote!(#self::__private)
    }
}

impl ToTokens for CratePath {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match &self.0 {
            Some(path) => path.to_tokens(tokens),
            None => tokens.extend(quote!(::offhand)),
        }
    }
}

/// A span for generated code: errors point at `place`, but lints and names see the macro.
pub fn generated_at(place: Span) -> Span {
    place.resolved_at(Span::mixed_site())
}

/// Makes an error about `tokens` as a whole point at `place`. Names resolve as before.
pub fn located_at(tokens: TokenStream, place: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        token.set_span(token.span().located_at(place));
        token
    };
    tokens.into_iter().map(relocate).collect()
}

/// A variable that the user's code cannot see.
pub fn hidden_variable(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// A constant expression for the `&'static Location` of `place`.
pub fn location(place: Span) -> TokenStream {
    quote_spanned!(place=> ::core::panic::Location::caller())
}
