//! The task that makes one run of a schedule, and the entry that tells start-up of it.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, FnArg, Ident, Path, ReceiverKind, Result, Safety, Type, parse_quote};

use super::Options;
use crate::function::{Function, regroup};
use crate::paths::hidden_variable;
use crate::task::remote_entry::{self, Entry};
use crate::{task, types};

/// The impl block of a scheduled method.
pub struct Owner<'a> {
    pub self_ty: &'a Type,
    pub of_trait: Option<&'a Path>,
}

pub fn of(mut options: Options, function: &Function, owner: Option<&Owner<'_>>) -> Result<TokenStream> {
    check(function)?;
    let (private, name) = (options.task.krate.private(), &function.sig.ident);
    let (provided, token) = (hidden_variable("__provided"), hidden_variable("__token"));
    let receiver_type = owner.filter(|_| function.sig.receiver().is_some()).map(|owner| owner.self_ty);
    let argument = function.sig.receiver().map(|receiver| pass(receiver, &provided)).transpose()?;
    let (callee, path) = match owner {
        None => (quote!(#name), name.to_string()),
        Some(Owner { self_ty, of_trait }) => {
            let of_trait = of_trait.iter();
            (
                quote!(<#self_ty #(as #of_trait)*>::#name),
                format!("{}::{name}", self_ty.to_token_stream().to_string().replace(' ', "")),
            )
        }
    };
    // Core cuts the last segment, as it does for a task.
    let nested_item = format!("::{path}::_");

    let (asyncness, output) = (function.sig.asyncness, without_self(function.sig.output.to_token_stream(), owner));
    let (await_it, run) = (asyncness.map(|_| quote!(.await)), Ident::new("__run", name.span()));
    let held = receiver_type.map_or_else(|| quote!(()), ToTokens::to_token_stream);
    let wrapper: Function = parse_quote! {
        #asyncness fn #run(#provided: ::std::sync::Arc<#held>, #token: #private::RunToken) #output {
            let _ = &#provided;
            #token.begin();
            #callee(#argument) #await_it
        }
    };
    let fields = options.to_fields();
    // Without a broker, the task makes the runs in this process, as for any schedule.
    let remote = options.task.remote.name.take().map(|name| {
        let entry =
            Entry { options: &options.task, function: &wrapper, service: receiver_type, origin: quote!(Schedule) };
        let runner = Ident::new("__run_stored", name.span());
        let run = entry.runner(&runner, &quote!(#private::remote::Codec::UNSENT), |received, json| {
            let received = received.into_iter();
            let call = quote!({ #(let #provided = #received;)* #callee(#argument) #await_it });
            let call = if asyncness.is_some() { quote!(async move #call) } else { call };
            quote!({ let _ = #json; #call })
        });
        TokenStream::from_iter([run, entry.register(&name, &quote!(#runner))])
    });
    let task = task::with_outer_site(
        options.task,
        &wrapper,
        &quote!(|| ::core::concat!(::core::module_path!(), #nested_item)),
    )?;
    let receiver = remote_entry::receiver_type(&private, receiver_type);
    let cfgs = function.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    Ok(quote! {
        #(#cfgs)*
        const _: () = {
            #task
            #remote
            #private::inventory::submit!(#private::ScheduleEntry {
                site: &__SITE,
                #fields
                receiver: #receiver,
                call: |#provided, #token| ::core::convert::From::from(#run(#private::receiver(#provided), #token)),
            });
        };
    })
}

/// The argument that the method's `self` takes, made from an `Arc<Self>`.
fn pass(receiver: &syn::Receiver, provided: &Ident) -> Result<TokenStream> {
    match &receiver.kind {
        ReceiverKind::Reference(_, _, None) => Ok(quote!(&#provided)),
        ReceiverKind::Typed(_, ty) if types::is_arc(ty) => Ok(quote!(#provided)),
        ReceiverKind::Typed(_, ty) if matches!(types::peel(ty), Type::Reference(it) if it.mutability.is_none()) => {
            Ok(quote!(&#provided))
        }
        _ => Err(Error::new_spanned(
            receiver,
            "every run shares the provided value; write `&self` or `self: &Arc<Self>`",
        )),
    }
}

fn check(function: &Function) -> Result<()> {
    let sig = &function.sig;
    let is_task = |attr: &&Attribute| types::ends_in(attr.path(), &["async_task", "deferred_task"]);
    let is_skipped =
        |attr: &Attribute| attr.meta.require_list().is_ok_and(|list| list.tokens.to_string().starts_with("skip"));
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if function.attrs.iter().any(|attr| is_task(&attr)) && !function.attrs.iter().filter(is_task).any(is_skipped) {
        refuse(
            &sig.ident,
            "each run is a call already, and under `#[async_task]` it would end before its work; remove that, or \
                            write `#[async_task(skip)]`, and name the executor in `#[scheduled]`",
        )
    } else if let Some(param) = sig.inputs.iter().find(|input| matches!(input, FnArg::Typed(_))) {
        refuse(param, "a schedule has no arguments to give; keep this in `self`, under `#[offhand::service]`")
    } else if types::parameter_names(&sig.generics).next().is_some() {
        refuse(&sig.generics, "start-up cannot choose these parameters; use concrete types")
    } else if let Safety::Unsafe(unsafety) = &sig.safety {
        refuse(unsafety, "a schedule calls this function and can guarantee nothing; remove `unsafe`")
    } else {
        Ok(())
    }
}

/// The task stands outside the impl block, where `Self` means nothing.
fn without_self(tokens: TokenStream, owner: Option<&Owner<'_>>) -> TokenStream {
    let Some(Owner { self_ty, of_trait }) = owner else { return tokens };
    let mut tokens = tokens.into_iter().peekable();
    let mut replaced = TokenStream::new();
    while let Some(token) = tokens.next() {
        let is_path = matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() == ':');
        replaced.extend(match token {
            TokenTree::Ident(name) if name == "Self" && is_path => {
                let of_trait = of_trait.iter();
                quote!(<#self_ty #(as #of_trait)*>)
            }
            TokenTree::Ident(name) if name == "Self" => self_ty.to_token_stream(),
            TokenTree::Group(group) => regroup(&group, without_self(group.stream(), owner)).into_token_stream(),
            other => other.into(),
        });
    }
    replaced
}
