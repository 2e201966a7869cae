//! The nested impl block that holds the generated functions of a remote method.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, Path, PathArguments, Type, parse_quote};

use crate::function::Function;

/// The header of the impl block in which the user wrote the method.
pub struct Home<'a> {
    pub service: &'a Type,
    pub of_trait: Option<&'a Path>,
}

impl Home<'_> {
    /// What goes before the name of one of the functions, to call it.
    pub fn qualifier(&self) -> TokenStream {
        let (service, as_trait) = (self.service, self.of_trait.map(|_| quote!(as __Remote)));
        quote!(<#service #as_trait>::)
    }

    /// In a trait's impl, the functions go in a subtrait. An inherent block could not name
    /// `Self::Assoc`, and is not allowed for another crate's type.
    pub fn around(&self, functions: &[TokenStream]) -> TokenStream {
        let service = self.service;
        let Some(of_trait) = self.of_trait else {
            return quote! {
                #[allow(non_local_definitions, clippy::multiple_inherent_impl)]
                impl #service { #(#functions)* }
            };
        };
        let (import, declarations) = (without_arguments(of_trait), functions.iter().map(declaration));
        quote! {
            // The body may call the trait's other methods, even if the module does not import the trait.
            #[allow(unused_imports)]
            use #import as _;
            trait __Remote: #of_trait + ::core::marker::Sized { #(#declarations)* }
            impl __Remote for #service { #(#functions)* }
        }
    }
}

fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    path
}

/// A function without a body may have no patterns.
fn declaration(function: &TokenStream) -> TokenStream {
    let Function { mut sig, .. } = parse_quote!(#function);
    for input in &mut sig.inputs {
        if let FnArg::Typed(param) = input {
            *param.pat = parse_quote!(_);
        }
    }
    quote!(#sig;)
}
