//! Questions about types as they are written. A macro sees no more than that.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Lifetime, ParenthesizedGenericArguments, Path, PathArguments, TraitBound, Type,
    TypeFnPtr, TypeReference, parse_quote,
};

/// The type inside any parentheses, and inside the invisible group of a `$ty:ty`.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

/// Whether the last segment of `path` is one of `names`.
pub fn ends_in(path: &Path, names: &[&str]) -> bool {
    path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// The `T` of `Name<T>`.
pub fn sole_argument<'a>(path: &'a Path, name: &str) -> Option<&'a Type> {
    let last = path.segments.last().filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else {
        return None;
    };
    match generics.args.first() {
        Some(GenericArgument::Type(ty)) if generics.args.len() == 1 => Some(ty),
        _ => None,
    }
}

pub fn is_static(lifetime: Option<&Lifetime>) -> bool {
    lifetime.is_some_and(|lifetime| lifetime.ident == "static")
}

/// The type with `Infallible` in place of `!`, which only a function's return type may be.
pub fn for_value(ty: &Type) -> Type {
    match peel(ty) {
        Type::Never(_) => parse_quote!(::core::convert::Infallible),
        _ => ty.clone(),
    }
}

/// The type as a `let` or a closure can state it: `impl Trait` is left to inference.
pub fn for_annotation(ty: &Type) -> Type {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let mut ty = for_value(ty);
    Erase.visit_type_mut(&mut ty);
    ty
}

/// Whether any name in `ty` passes `test`. The arguments of a macro call count too.
pub fn mentions(ty: &Type, test: impl Fn(&Ident) -> bool) -> bool {
    fn search(tokens: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(name) => test(&name),
            TokenTree::Group(group) => search(group.stream(), test),
            TokenTree::Punct(_) | TokenTree::Literal(_) => false,
        })
    }
    search(ty.to_token_stream(), &test)
}

pub fn has_impl_trait(ty: &Type) -> bool {
    mentions(ty, |name| name == "impl")
}

/// The type's name, if it is written as a single word.
pub fn as_ident(ty: &Type) -> Option<&Ident> {
    match peel(ty) {
        Type::Path(it) if it.qself.is_none() => it.path.get_ident(),
        _ => None,
    }
}

/// The names of the type and const parameters.
pub fn parameter_names(generics: &Generics) -> impl Iterator<Item = &Ident> {
    generics.type_params().map(|it| &it.ident).chain(generics.const_params().map(|it| &it.ident))
}

/// The first part of `ty` that borrows for less than `'static`.
pub fn first_borrow(ty: &Type) -> Option<TokenStream> {
    let mut search = BorrowSearch::default();
    search.visit_type_mut(&mut ty.clone());
    search.found
}

#[derive(Default)]
struct BorrowSearch {
    found: Option<TokenStream>,
}

impl BorrowSearch {
    fn record(&mut self, part: &dyn ToTokens) {
        self.found.get_or_insert_with(|| part.to_token_stream());
    }
}

impl VisitMut for BorrowSearch {
    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        if !is_static(reference.lifetime.as_ref()) {
            self.record(reference);
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if !is_static(Some(lifetime)) {
            self.record(lifetime);
        }
    }

    fn visit_path_mut(&mut self, path: &mut Path) {
        // The one common type whose lifetime is often left out.
        if sole_argument(path, "Cow").is_some() {
            self.record(path);
        }
        visit_mut::visit_path_mut(self, path);
    }

    // A function's parameters borrow only while it runs, so the function's own type borrows nothing.
    fn visit_type_fn_ptr_mut(&mut self, _: &mut TypeFnPtr) {}

    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut ParenthesizedGenericArguments) {}

    fn visit_trait_bound_mut(&mut self, bound: &mut TraitBound) {
        if bound.lifetimes.is_none() {
            visit_mut::visit_trait_bound_mut(self, bound);
        }
    }
}

pub fn is_arc(ty: &Type) -> bool {
    matches!(peel(ty), Type::Path(it) if ends_in(&it.path, &["Arc"]))
}
