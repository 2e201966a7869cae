//! Decides whether a task's return type is a `Result`, and so which `TaskHandle<T, E>` it gives.
//!
//! A macro sees only how a type is written. Where it can, it lets the compiler see through aliases
//! with a constant in the signature. Such a constant cannot mention a type parameter, `Self` or
//! `impl Trait`. Those types are judged by their name, and a wrong guess is a compile error.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Ident, Path, PathArguments, Token, Type, WherePredicate, parse_quote};

use super::options::Options;
use crate::function::Function;
use crate::paths::{self, CratePath, generated_at, hidden_variable};
use crate::types::{self, peel};

const PRIMITIVES: &[&str] = &[
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128",
    "usize",
];

/// These need no constant, so their arguments may be type parameters that the macro cannot see.
const STANDARD_TYPES: &[&str] =
    &["Arc", "BTreeMap", "BTreeSet", "Box", "HashMap", "HashSet", "Option", "String", "Vec", "VecDeque"];

/// What is known about a task's return type.
pub struct Returns<'a> {
    krate: &'a CratePath,
    written: Type,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It cannot be a `Result`: a tuple, an array or a number, for example.
    Value,
    /// It is not written as a `Result`. The body checks that it is none.
    AssumedValue,
    /// `Result<T, E>`
    ExactResult,
    /// `Result<T>`, as in `io::Result<T>`.
    ResultAlias,
    /// The compiler decides.
    Probed,
}

impl<'a> Returns<'a> {
    pub fn of(options: &'a Options, function: &Function) -> Self {
        let written = types::for_value(&function.output());
        let is_generic = || is_generic(&written, options, function);
        let kind = match peel(&written) {
            Type::Path(it) if it.qself.is_none() && types::ends_in(&it.path, PRIMITIVES) => Kind::Value,
            Type::Path(it) if types::ends_in(&it.path, STANDARD_TYPES) => Kind::AssumedValue,
            Type::Path(it) if result_arguments(&it.path).len() == 2 => Kind::ExactResult,
            Type::Path(it) if !result_arguments(&it.path).is_empty() => Kind::ResultAlias,
            Type::Path(_) | Type::Macro(_) | Type::ImplTrait(_) if is_generic() => Kind::AssumedValue,
            Type::Path(_) | Type::Macro(_) => Kind::Probed,
            _ => Kind::Value,
        };
        Self { krate: &options.krate, written, kind }
    }

    /// The handle's type. `output` is the return type with the bounds that a task adds to it.
    ///
    /// The type ends on a token with the span `end`. If that is the user's span, lints such as
    /// `missing_docs` still treat the signature as the user's.
    pub fn handle(&self, output: &Type, end: Span) -> Type {
        let (krate, private, close) = (self.krate, self.krate.private(), Token![>](end));
        match self.kind {
            Kind::Value | Kind::AssumedValue => parse_quote!(#krate::TaskHandle<#output #close),
            Kind::ExactResult => {
                let arguments = exact_arguments(output);
                parse_quote!(#krate::TaskHandle<#arguments #close)
            }
            Kind::ResultAlias => parse_quote!(#private::TaskHandleOf<#output #close),
            Kind::Probed => {
                let shape = self.shape();
                parse_quote!(#private::TaskHandleOf<#output, #shape #close)
            }
        }
    }

    /// The `ReturnShape` that reads the body's output as a value and an error.
    pub fn shape(&self) -> TokenStream {
        let (private, written) = (self.krate.private(), &self.written);
        let shape = match self.kind {
            Kind::Value | Kind::AssumedValue => quote!(#private::ValueShape),
            Kind::ExactResult => {
                let arguments = exact_arguments(&types::for_annotation(written));
                quote!(#private::ExactResultShape<#arguments>)
            }
            Kind::ResultAlias => quote!(#private::ResultShape),
            Kind::Probed => quote!(#private::Shape<{
                use #private::NotAResult as _;
                #private::ResultProbe::<#written>::IS_RESULT
            }>),
        };
        paths::located_at(shape, written.span())
    }

    /// The zero-sized function that views the body's error. It must be written in the user's
    /// function, where the compiler knows which traits the error implements.
    pub fn error_view(&self) -> TokenStream {
        let private = self.krate.private();
        if matches!(self.kind, Kind::Value | Kind::AssumedValue) {
            return quote!(#private::no_error);
        }
        let error = hidden_variable("__error");
        quote!(|#error| {
            use #private::ViewByTraits as _;
            (&&&&&#private::ErrorProbe(#error)).view()
        })
    }

    /// `handle`, with a compile error if the type that was assumed to be a value is a `Result`.
    pub fn checked(&self, handle: TokenStream) -> TokenStream {
        if self.kind != Kind::AssumedValue {
            return handle;
        }
        let private = self.krate.private();
        quote_spanned!(generated_at(self.written.span())=> {
            use #private::PassValue as _;
            #private::ValueCheck(#handle).must_not_be_result()
        })
    }
}

/// The arguments of a path that ends in `Result<..>`. Any other path has none.
fn result_arguments(path: &Path) -> Vec<&Type> {
    let last = path.segments.last().filter(|last| last.ident == "Result");
    let Some(PathArguments::AngleBracketed(generics)) = last.map(|last| &last.arguments) else {
        return Vec::new();
    };
    let types = generics.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

/// The `T, E` of `Result<T, E>`.
fn exact_arguments(result: &Type) -> TokenStream {
    let Type::Path(result) = peel(result) else { unreachable!("only a path is taken for a `Result`") };
    let arguments = result_arguments(&result.path);
    quote!(#(#arguments),*)
}

/// Whether `ty` may depend on a generic parameter, so that a constant cannot mention it.
fn is_generic(ty: &Type, options: &Options, function: &Function) -> bool {
    let generics = &function.sig.generics;
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    // A method's own attribute cannot see the impl block's parameters. A `where` clause can name them.
    let bounded = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it) => types::as_ident(&it.bounded_ty),
        _ => None,
    });
    let parameters: Vec<_> = types::parameter_names(generics).chain(&options.block_generics).chain(bounded).collect();
    types::has_impl_trait(ty)
        || types::mentions(ty, |name| name == "Self" || parameters.contains(&name) || looks_like_parameter(name))
}

/// `T`, `E` or `T2`.
fn looks_like_parameter(name: &Ident) -> bool {
    let name = name.to_string();
    name.strip_prefix(|first: char| first.is_ascii_uppercase())
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit()))
}
