//! The new body: take ownership on the caller, then hand core a closure or a future.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Pat, Type};

use super::ast::{Param, Receiver, Task};
use super::passing::{self, Loan, Passing, Source};
use super::{key, remote, rename_self, signature, site};
use crate::function::Function;
use crate::paths::{self, generated_at, hidden_variable};
use crate::types;

pub fn task(task: &Task<'_>) -> TokenStream {
    let mut function = Function { sig: signature::of(task), ..task.function.clone() };
    if let Some(body) = &task.function.body {
        function.set_statements(hand_over(task, body));
    }
    // Dropping the handle is how a call is fired and forgotten.
    quote!(#[allow(clippy::must_use_candidate)] #function)
}

fn hand_over(task: &Task<'_>, body: &Group) -> TokenStream {
    let private = task.options.krate.private();
    let receiver = task.receiver.iter().map(|receiver| move_receiver(&private, receiver));
    let params = task.params.iter().map(|param| move_param(task, param));
    let (take, rebind): (TokenStream, TokenStream) =
        receiver.chain(params).map(|step| (step.on_caller, step.on_worker)).unzip();

    let body = match task.receiver {
        Some(Receiver::Lent(_)) => &rename_self::in_body(body),
        _ => body,
    };
    let (options, key) = (&task.options.call, hidden_variable("__key"));
    let evaluate_key = options.key.as_ref().map(|expression| key::evaluate(task, expression, &key));
    let key = if options.key.is_some() { quote!(#key) } else { quote!(::core::option::Option::None) };
    let checks = retry_checks(task);
    if let Some(name) = &task.options.remote.name {
        let send = remote::hand_over(task, name, &key, &rebind, body);
        return quote!(#evaluate_key #take #checks #send);
    }

    let (work, site) = (deferred_body(task.function, &rebind, body), site::items(task));
    let mut site = quote!({ #site &__SITE });
    if options.span().is_some() {
        site = quote!(#private::WithOptions::new(#site, #key));
    }
    let output = types::for_annotation(&task.function.output());
    let (shape, view) = (task.returns.shape(), task.returns.error_view());
    let call = match (&options.retry, task.function.sig.asyncness) {
        (None, None) => quote!(#private::hand_over::<#shape, #output, _, _>(#site, #work, #view)),
        (None, Some(_)) => quote!(#private::hand_over_async::<#shape, #output, _, _>(#site, #work, #view)),
        (Some(_), asyncness) => {
            let when = task.options.call.when();
            match asyncness {
                None => quote!(#private::call_retrying::<#shape, #output, _, _>(#site, #work, #view, #when)),
                Some(_) => {
                    quote!(#private::call_retrying_async::<#shape, #output, _, _, _>(#site, move || #work, #view, #when))
                }
            }
        }
    };
    let call = task.returns.checked(call);
    quote!(#evaluate_key #take #checks #call)
}

/// What `retry` needs of the arguments and the return type, so that an error points at the one at fault.
fn retry_checks(task: &Task<'_>) -> TokenStream {
    let (private, options) = (task.options.krate.private(), &task.options.call);
    let Some(retry) = &options.retry else { return TokenStream::new() };
    let receiver = task.receiver.iter().filter_map(|receiver| match receiver {
        Receiver::Moved(token) => Some(quote_spanned!(generated_at(token.span)=> #private::must_be_clone(&#token);)),
        Receiver::Lent(_) => None,
    });
    let params = task.params.iter().map(|param| {
        let (name, cfgs) = (&param.name, param.cfgs());
        quote_spanned!(generated_at(param.written.ty.span())=> #(#cfgs)* #private::must_be_clone(&#name);)
    });
    let may_time_out = task.function.sig.asyncness.is_some() && options.timeout.is_some();
    let fallible = (!may_time_out).then(|| {
        let shape = paths::located_at(task.returns.shape(), retry.keyword.span());
        quote!(#private::must_be_fallible::<#shape>();)
    });
    // Each attempt of a remote task reads its arguments from JSON.
    let clones = receiver.chain(params).filter(|_| task.options.remote.name.is_none());
    clones.chain(fallible).collect()
}

/// The closure or async block that runs `prelude` and then `body`.
pub fn deferred_body(function: &Function, prelude: &TokenStream, body: &Group) -> TokenStream {
    let evaluate = function.evaluate(body);
    let output = types::for_annotation(&function.output());
    // An error about the work as a whole, such as that it is not `Send`, points at the name.
    let at_name = generated_at(function.sig.ident.span());
    match function.sig.asyncness {
        Some(_) => quote_spanned!(at_name=> async move { #prelude #evaluate }),
        None => quote_spanned!(at_name=> move || -> #output { #prelude #evaluate }),
    }
}

/// The statements that carry one argument across.
struct Move {
    on_caller: TokenStream,
    /// Binds the whole value, so that it drops on the worker, in the usual order.
    on_worker: TokenStream,
}

fn move_receiver(private: &TokenStream, receiver: &Receiver) -> Move {
    match receiver {
        Receiver::Moved(token) => Move { on_caller: TokenStream::new(), on_worker: quote!(let _ = &#token;) },
        Receiver::Lent(token) => {
            let owned = rename_self::owned_receiver();
            let lent = rename_self::replacement(token.span);
            let share = sendable(private, token, &quote!(#private::share_receiver(#token)));
            let bind = bind(&lent, &quote!(&#owned));
            Move { on_caller: quote!(let #owned = #share;), on_worker: quote!(let #owned = #owned; #bind) }
        }
    }
}

fn move_param(task: &Task<'_>, param: &Param<'_>) -> Move {
    let (private, key, name) = (&task.options.krate.private(), task.options.call.key.as_ref(), &param.name);
    let (owned, lent) = match &param.passing {
        Passing::Moved => (quote!(#name), quote!(#name)),
        Passing::Lent(loan) => {
            let own = take_ownership(task, loan);
            let deref = matches!(loan.source, Source::Copy).then(|| quote!(*));
            (quote!(#own(#name)), quote!(&#deref #name))
        }
        Passing::LentIfSome(loan) => {
            let own = take_ownership(task, loan);
            let lend = match loan.source {
                Source::Copy => quote!(as_deref),
                Source::Handle => quote!(as_ref),
            };
            (quote!(#name.map(#own)), quote!(#name.#lend()))
        }
        Passing::Converted(_) => {
            let target = types::for_annotation(&param.owned_type());
            (quote!(::core::convert::Into::<#target>::into(#name)), quote!(#private::as_impl_into(#name)))
        }
        Passing::Viewed(target) => {
            let copy = copy(task, target);
            (quote!(#copy(::core::convert::AsRef::as_ref(&#name))), quote!(#private::as_impl_as_ref(#name)))
        }
    };

    let syn::PatType { attrs, pat, ty, .. } = param.written;
    let cfgs = param.cfgs();
    let owned = sendable(private, ty, &owned);
    let is_name = matches!(&**pat, Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none());
    let takes_all = is_name && matches!(param.passing, Passing::Moved);
    let bind = if is_name { bind(pat, &lent) } else { quote!(let #pat = #lent;) };
    let hold = (!takes_all).then(|| quote!(#(#cfgs)* let mut #name = #name;));
    // The key reads another binding of the parameter, so the compiler does not count that as a use.
    let allow = key.is_some_and(|key| key::mentions(key, param)).then(|| quote!(#[allow(unused_variables)]));
    Move { on_caller: quote!(#(#cfgs)* let #name = #owned;), on_worker: quote!(#hold #allow #(#attrs)* #bind) }
}

/// Binds one of the user's names. Clippy would call a bare `let _name = value` pointless.
fn bind(name: &dyn ToTokens, value: &TokenStream) -> TokenStream {
    quote!(let #name = ::core::convert::identity(#value);)
}

/// The function from `&T` to what the task owns.
fn take_ownership(task: &Task<'_>, loan: &Loan) -> TokenStream {
    let (private, referent) = (task.options.krate.private(), types::for_annotation(types::peel(&loan.referent)));
    match loan.source {
        Source::Copy => copy(task, &loan.referent),
        Source::Handle => quote!(#private::share::<#referent>),
    }
}

/// The function that copies a `&T`. A remote call needs a `Box`, which serde can read.
fn copy(task: &Task<'_>, referent: &Type) -> TokenStream {
    let (private, named) = (task.options.krate.private(), types::for_annotation(types::peel(referent)));
    let may_be_inline = task.options.remote.name.is_none() && passing::is_plain(referent);
    if may_be_inline { quote!(#private::small_copy::<#named>) } else { quote!(#private::copy::<#named>) }
}

/// `value`, with one error at `place` if it cannot go to another thread.
fn sendable(private: &TokenStream, place: &dyn ToTokens, value: &TokenStream) -> TokenStream {
    let place = generated_at(place.span());
    let argument = syn::Ident::new("__argument", place);
    quote_spanned!(place=> {
        let #argument = #value;
        #private::SendCheck::of(&#argument).must_be_send(#argument).0
    })
}
