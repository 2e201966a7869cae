//! `#[executor("name")]`

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, FnArg, LitStr, Result, ReturnType, Safety, Signature, Type};

use crate::function::Function;
use crate::options::{self, Entry};
use crate::paths::{self, CratePath, hidden_variable};
use crate::{types, with_error};

pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    match registration(options, item.clone()) {
        Ok(registration) => quote!(#item #registration),
        // The function is used by nothing but its registration.
        Err(error) => with_error(quote!(#[allow(dead_code)] #item), Err(error)),
    }
}

fn registration(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (name, krate) = parse_options(options)?;
    let function: Function = syn::parse2(item)
        .map_err(|_| Error::new(Span::call_site(), "`#[executor]` goes on a `fn() -> ExecutorBuilder`"))?;
    check(&function.sig)?;

    let private = krate.private();
    let ident = &function.sig.ident;
    // Core cuts the last segment, as it does for a task.
    let nested_item = format!("::{ident}::_");
    let location = paths::location(ident.span());
    let settings = hidden_variable("__settings");
    let taken = function.sig.inputs.first().and_then(referent);
    let argument = taken.map(|ty| quote!(#private::settings::<#ty>(#settings)?));
    let output = types::for_annotation(&function.output());
    Ok(quote! {
        #private::inventory::submit!(#private::ExecutorEntry {
            name: #name,
            function: || ::core::concat!(::core::module_path!(), #nested_item),
            location: #location,
            define: |#settings| #private::definition::<#output>(#ident(#argument)),
        });
    })
}

fn parse_options(tokens: TokenStream) -> Result<(LitStr, CratePath)> {
    let (mut name, mut krate) = (None, CratePath::default());
    options::parse(tokens, &mut krate, |entry| match entry {
        Entry::Name(given) => options::set_executor(&mut name, given),
        other => Err(options::unknown(&other, "the executor's name in double quotes, or `crate = path`")),
    })?;
    let missing = || Error::new(Span::call_site(), "name the executor: `#[executor(\"mail\")]`");
    Ok((name.ok_or_else(missing)?, krate))
}

fn check(sig: &Signature) -> Result<()> {
    if let Some(asyncness) = &sig.asyncness {
        let message = "executors are defined at start-up, where nothing awaits; remove `async`";
        return Err(Error::new_spanned(asyncness, message));
    }
    if let Safety::Unsafe(unsafety) = &sig.safety {
        let message = "start-up calls this function and can guarantee nothing; remove `unsafe`";
        return Err(Error::new_spanned(unsafety, message));
    }
    if sig.generics.type_params().next().is_some() || sig.generics.const_params().next().is_some() {
        let message = "start-up cannot choose these parameters; use concrete types";
        return Err(Error::new_spanned(&sig.generics, message));
    }
    let allowed = usize::from(sig.inputs.first().and_then(referent).is_some());
    if let Some(input) = sig.inputs.iter().nth(allowed) {
        let message = "an `#[executor]` function is a free function that takes nothing, or `&Settings`";
        return Err(Error::new_spanned(input, message));
    }
    if let ReturnType::Default = sig.output {
        let message = "an `#[executor]` function returns `ExecutorBuilder`, or a `Result` of one";
        return Err(Error::new(sig.ident.span(), message));
    }
    Ok(())
}

/// The `T` of a parameter of type `&T`.
fn referent(input: &FnArg) -> Option<&Type> {
    let FnArg::Typed(typed) = input else {
        return None;
    };
    match types::peel(&typed.ty) {
        Type::Reference(it) if it.mutability.is_none() => Some(&it.elem),
        _ => None,
    }
}
