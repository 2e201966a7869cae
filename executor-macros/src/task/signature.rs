//! The signature that callers see.

use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, Generics, Ident, ReturnType, Signature, Token, Type, TypeParamBound, TypeReference, WherePredicate,
    parse_quote,
};

use super::ast::{Param, Task};
use super::passing::Passing;
use crate::function::Function;
use crate::paths::CratePath;
use crate::types;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The user's signature as a plain function that returns a handle.
pub fn returning_handle(krate: &CratePath, function: &Function) -> Signature {
    let mut output = types::for_value(&function.output());
    SendableImplTrait.visit_type_mut(&mut output);
    let arrow = match function.sig.output {
        ReturnType::Type(arrow, _) => arrow,
        ReturnType::Default => <Token![->]>::default(),
    };
    // Ending on a token of the user's keeps the signature theirs, for lints such as `missing_docs`.
    let close = Token![>](function.sig.ident.span());
    Signature {
        asyncness: None,
        output: parse_quote!(#arrow #krate::TaskHandle<#output #close),
        ..function.sig.clone()
    }
}

/// [`returning_handle`], with the bounds that a task needs and with patterns moved to the body.
pub fn of(task: &Task<'_>) -> Signature {
    let mut sig = returning_handle(&task.options.krate, task.function);
    let inputs = sig.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    for (input, param) in inputs.zip(&task.params) {
        if !matches!(param.passing, Passing::Converted(_) | Passing::Viewed(_)) {
            SendableImplTrait.visit_type_mut(&mut input.ty);
        }
        if task.function.body.is_some() {
            let name = &param.name;
            input.attrs = param.cfgs().into_iter().cloned().collect();
            input.pat = parse_quote!(#name);
        }
    }

    let names: Vec<Ident> = sig.generics.type_params().map(|it| it.ident.clone()).collect();
    for name in &names {
        make_sendable(bounds_of(&mut sig.generics, name));
    }
    for element in task.params.iter().filter_map(|param| generic_element(param, &names)) {
        // An async body holds the lent slice while it waits.
        let sync = task.function.sig.asyncness.map(|_| quote::quote!(+ ::core::marker::Sync));
        let predicate = parse_quote!(#element: ::core::clone::Clone #sync);
        sig.generics.make_where_clause().predicates.push(predicate);
    }
    sig
}

/// The element of a copied slice, if it depends on the function's generics.
fn generic_element<'a>(param: &'a Param<'_>, generics: &[Ident]) -> Option<&'a Type> {
    let element = param.passing.copied_element()?;
    generics.iter().any(|name| types::mentions(element, name)).then_some(element)
}

/// Where the user bounds the type parameter `name`: in the `where` clause, or else in the list.
fn bounds_of<'a>(generics: &'a mut Generics, name: &Ident) -> &'a mut Bounds {
    let Generics { params, where_clause, .. } = generics;
    let predicates = where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it) => {
            matches!(&it.bounded_ty, Type::Path(ty) if ty.path.is_ident(name)).then_some(&mut it.bounds)
        }
        _ => None,
    });
    let in_list = params.iter_mut().filter_map(|param| match param {
        syn::GenericParam::Type(it) if it.ident == *name => Some(&mut it.bounds),
        _ => None,
    });
    in_clause.chain(in_list).next().expect("the name is that of a type parameter")
}

fn make_sendable(bounds: &mut Bounds) {
    let is_send = |bound: &_| matches!(bound, TypeParamBound::Trait(it) if types::ends_in(&it.path, &["Send"]));
    let is_static = |bound: &_| matches!(bound, TypeParamBound::Lifetime(it) if types::is_static(Some(it)));
    if !bounds.iter().any(is_send) {
        bounds.push(parse_quote!(::core::marker::Send));
    }
    if !bounds.iter().any(is_static) {
        bounds.push(parse_quote!('static));
    }
}

/// Adds `Send + 'static` to each outermost `impl Trait`.
struct SendableImplTrait;

impl VisitMut for SendableImplTrait {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        make_sendable(&mut ty.bounds);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        visit_mut::visit_type_reference_mut(self, reference);
        if let Type::ImplTrait(referent) = &*reference.elem {
            reference.elem = parse_quote!((#referent));
        }
    }
}
