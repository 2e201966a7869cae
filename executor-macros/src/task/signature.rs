//! The signature that callers see.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, GenericParam, Generics, Ident, ReturnType, Signature, Token, Type, TypeParamBound, TypeReference,
    WherePredicate, parse_quote,
};

use super::ast::{Param, Task};
use super::passing::Passing;
use super::returns::Returns;
use crate::function::Function;
use crate::types;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The user's signature as a plain function that returns a handle.
pub fn returning_handle(returns: &Returns<'_>, function: &Function) -> Signature {
    let mut output = types::for_value(&function.output());
    SendableImplTrait.visit_type_mut(&mut output);
    let arrow = match function.sig.output {
        ReturnType::Type(arrow, _) => arrow,
        ReturnType::Default => <Token![->]>::default(),
    };
    let handle = returns.handle(&output, function.sig.ident.span());
    Signature { asyncness: None, output: ReturnType::Type(arrow, Box::new(handle)), ..function.sig.clone() }
}

/// [`returning_handle`], with the bounds that a task needs and with patterns moved to the body.
pub fn of(task: &Task<'_>) -> Signature {
    let mut sig = returning_handle(&task.returns, task.function);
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
        make_sendable(bounds_of(&mut sig.generics, &parse_quote!(#name)));
    }
    for element in task.params.iter().filter_map(|param| generic_element(param, &names)) {
        let bounds = bounds_of(&mut sig.generics, element);
        require(bounds, parse_quote!(::core::clone::Clone));
        if task.function.sig.asyncness.is_some() {
            // The body holds the lent slice while it waits.
            require(bounds, parse_quote!(::core::marker::Sync));
        }
    }
    sig
}

/// The element of a copied slice, if it depends on the function's generics.
fn generic_element<'a>(param: &'a Param<'_>, generics: &[Ident]) -> Option<&'a Type> {
    let element = param.passing.copied_element()?;
    types::mentions(element, |name| generics.contains(name)).then_some(element)
}

/// Where the user bounds `ty`, since clippy wants all its bounds in one place: in the `where`
/// clause, or else in the parameter list. A type that is in neither gets a predicate.
fn bounds_of<'a>(generics: &'a mut Generics, ty: &Type) -> &'a mut Bounds {
    let text = ty.to_token_stream().to_string();
    let is_ty = |other: &dyn ToTokens| other.to_token_stream().to_string() == text;
    if !generics.type_params().any(|it| is_ty(&it.ident)) {
        generics.make_where_clause().predicates.push(parse_quote!(#ty:));
    }
    let predicates = generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it) if is_ty(&it.bounded_ty) => Some(&mut it.bounds),
        _ => None,
    });
    let in_list = generics.params.iter_mut().filter_map(|param| match param {
        GenericParam::Type(it) if is_ty(&it.ident) => Some(&mut it.bounds),
        _ => None,
    });
    in_clause.chain(in_list).next().expect("the type is a parameter or was given a predicate")
}

/// Adds `wanted`, unless the user has written it.
fn require(bounds: &mut Bounds, wanted: TypeParamBound) {
    let name = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.last().map(|last| last.ident.clone()),
        TypeParamBound::Lifetime(it) => Some(it.ident.clone()),
        _ => None,
    };
    if !bounds.iter().any(|bound| name(bound) == name(&wanted)) {
        bounds.push(wanted);
    }
}

fn make_sendable(bounds: &mut Bounds) {
    require(bounds, parse_quote!(::core::marker::Send));
    require(bounds, parse_quote!('static));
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
