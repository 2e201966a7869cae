//! The static that describes a task to start-up and to failure reports.

use proc_macro2::TokenStream;
use quote::quote;

use super::ast::Task;
use crate::paths;

/// The items that define and register the call site, `__SITE`.
pub fn items(task: &Task<'_>) -> TokenStream {
    if task.options.has_outer_site {
        return TokenStream::new();
    }
    let site = with_path(task, &quote!(__path));
    quote! {
        fn __path() -> &'static ::core::primitive::str {
            ::core::any::type_name_of_val(&__path)
        }
        #site
    }
}

/// `path` is a function that gives the path of an item nested in the task.
pub fn with_path(task: &Task<'_>, path: &TokenStream) -> TokenStream {
    let private = task.options.krate.private();
    let executor = match &task.options.executor {
        Some(name) => quote!(#name),
        None => quote!(#private::DEFAULT_EXECUTOR),
    };
    let location = paths::location(task.function.sig.ident.span());
    let kind = match task.function.sig.asyncness {
        Some(_) => quote!(Async),
        None => quote!(Plain),
    };
    let options = task.options.call.to_site_options(&private);
    quote! {
        static __SITE: #private::Site =
            #private::Site::new(#path, #executor, #location, #private::BodyKind::#kind, #options);
        #private::inventory::submit!(#private::SiteEntry(&__SITE));
    }
}
