//! `#[async_configurer]`

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, ItemImpl, Result};

use crate::paths::{self, CratePath};
use crate::{options, with_error};

pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    match registration(options, item.clone()) {
        Ok(registration) => quote!(#item #registration),
        Err(error) => with_error(item, Err(error)),
    }
}

fn registration(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut krate = CratePath::default();
    options::parse(options, &mut krate, |entry| Err(options::unknown(&entry, "`crate = path`")))?;
    let header = parse_header(item).ok_or_else(|| {
        let message = "`#[async_configurer]` goes on `impl AsyncConfigurer for YourType`";
        Error::new(Span::call_site(), message)
    })?;
    if !header.generics.params.is_empty() {
        let message = "start-up cannot choose these parameters; implement the trait for a concrete type";
        return Err(Error::new_spanned(&header.generics, message));
    }

    let private = krate.private();
    let configurer = &header.self_ty;
    let location = paths::location(configurer.span());
    Ok(quote! {
        #private::inventory::submit!(#private::ConfigurerEntry {
            type_name: ::core::any::type_name::<#configurer>,
            location: #location,
            make: #private::make_configurer::<#configurer>,
        });
    })
}

/// The trait impl without its members, which may be half-typed.
fn parse_header(item: TokenStream) -> Option<ItemImpl> {
    let mut header: Vec<_> = item.into_iter().collect();
    header.pop();
    syn::parse2::<ItemImpl>(quote!(#(#header)* {})).ok().filter(|it| it.trait_.is_some())
}
