//! `#[service]`, which registers the scheduled and remote methods of an impl block under the block's type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, Meta, MetaList, Result, parse_quote};

use super::registration::{self, Owner};
use super::{IN_SERVICE, Options};
use crate::task::{Block, Options as TaskOptions};
use crate::{types, with_error};

pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let block = syn::parse2::<Block>(item.clone()).ok();
    let Some((block, (self_ty, of_trait))) = block.as_ref().and_then(|block| Some((block, block.implemented()?)))
    else {
        return with_error(item, Err(Error::new(Span::call_site(), "`#[offhand::service]` goes on an impl block")));
    };
    let (owner, mut registrations) = (Owner { self_ty, of_trait }, Vec::new());
    let mut remote_methods = 0;
    let marked = block.map_methods(|mut method| {
        let written = method.clone();
        for attr in method.attrs.iter_mut().filter(|attr| types::ends_in(attr.path(), &["scheduled"])) {
            let options = attr.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default();
            registrations
                .push(Options::parse(options).and_then(|options| registration::of(options, &written, Some(&owner))));
            let (path, marker) = (attr.path(), Ident::new(IN_SERVICE, Span::call_site()));
            attr.meta = Meta::List(parse_quote!(#path(#marker)));
        }
        for attr in method.attrs.iter_mut().filter(|attr| written.sig.receiver().is_some() && is_remote_task(attr)) {
            if let Meta::List(list) = &mut attr.meta {
                let options = &list.tokens;
                let comma = (!options.to_string().ends_with(',')).then(|| quote!(,));
                let of_trait = of_trait.iter();
                list.tokens = quote!(#options #comma __service = #self_ty #(, __trait = #of_trait)*);
                remote_methods += 1;
            }
        }
        method.into_token_stream()
    });
    match check(&options, block, registrations.len() + remote_methods) {
        Ok(()) => {
            let registrations = registrations.into_iter().map(|it| it.unwrap_or_else(Error::into_compile_error));
            quote!(#marked #(#registrations)*)
        }
        error => with_error(quote!(#[allow(dead_code)] #marked), error),
    }
}

fn is_remote_task(attr: &Attribute) -> bool {
    let is_remote = |list: &MetaList| TaskOptions::parse(list.tokens.clone()).0.remote.name.is_some();
    types::ends_in(attr.path(), &["async_task"]) && attr.meta.require_list().is_ok_and(is_remote)
}

fn check(options: &TokenStream, block: &Block, methods: usize) -> Result<()> {
    if !options.is_empty() {
        Err(Error::new_spanned(options, "`#[offhand::service]` takes no options; write them in `#[scheduled(…)]`"))
    } else if let Some(generic) = block.generics().first() {
        let message =
            "start-up cannot choose this parameter; write the block for one concrete type, as in `impl Cache<String>`";
        Err(Error::new(generic.span(), message))
    } else if methods == 0 {
        Err(Error::new(
            Span::call_site(),
            "no method of this block is `#[scheduled]` or `remote`; remove `#[offhand::service]`",
        ))
    } else {
        Ok(())
    }
}
