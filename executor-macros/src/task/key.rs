//! Evaluates a call's `key` on its caller.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat};

use super::ast::{Param, Task};
use crate::paths::generated_at;

/// The statements that bind `variable` to the key. They come before the arguments are taken.
///
/// The new signature hides the user's names. So each argument that `key` may mention moves to its
/// name and back, and has the type there that the user wrote.
pub fn evaluate(task: &Task<'_>, key: &Expr, variable: &Ident) -> TokenStream {
    let private = task.options.krate.private();
    let (mut lend, mut names, mut returned) = (Vec::new(), Vec::new(), Vec::new());
    for Param { written, name, .. } in task.params.iter().filter(|param| mentions(key, param)) {
        if let Pat::Ident(binding) = &*written.pat {
            let own = &binding.ident;
            lend.push(quote!(let #own = #name;));
            names.push(name);
            returned.push(own);
        } else {
            let pattern = &written.pat;
            lend.push(quote!(#[allow(unused_variables)] let #pattern = &#name;));
        }
    }
    let of_key = quote_spanned!(generated_at(key.span())=> #private::key_of(&(#key)));
    quote!(let (#variable, #(#names,)*) = { #(#lend)* let #variable = #of_key; (#variable, #(#returned,)*) };)
}

/// It looks at the text, so that it also finds the names in a format string.
pub fn mentions(key: &Expr, param: &Param<'_>) -> bool {
    mentions_any(&key.to_token_stream().to_string(), param.written.pat.to_token_stream())
}

fn mentions_any(text: &str, pattern: TokenStream) -> bool {
    pattern.into_iter().any(|token| match token {
        TokenTree::Ident(name) => {
            let name = name.to_string();
            text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name.trim_start_matches("r#"))
        }
        TokenTree::Group(group) => mentions_any(text, group.stream()),
        _ => false,
    })
}
