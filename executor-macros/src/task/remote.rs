//! The new body of a remote task, whose arguments and result can cross a broker.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::LitStr;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::ast::{Param, Task};
use super::remote_options::RemoteOptions;
use super::site;
use crate::paths::{generated_at, hidden_variable};
use crate::types;

/// The body moves to a nested function, which both this process and a worker's can call.
pub fn hand_over(task: &Task<'_>, name: &LitStr, rebind: &TokenStream, body: &Group) -> TokenStream {
    let private = task.options.krate.private();
    let hooks = quote!(#private::remote);
    let RemoteOptions { aliases, version, .. } = &task.options.remote;
    let version = version.as_ref().map_or_else(|| quote!(1), ToTokens::to_token_stream);
    let (json, run) = (hidden_variable("__json"), hidden_variable("__run"));

    let names: Vec<_> = task.params.iter().map(|param| &param.name).collect();
    let owned = task.params.iter().map(Param::owned_type).collect::<Vec<_>>();
    // With these spans, an error about serde points at the parameter's type.
    let (write, read): (Vec<_>, Vec<_>) = (task.params.iter())
        .map(|Param { written, name, .. }| {
            let (key, at_type) = (name.unraw().to_string(), generated_at(written.ty.span()));
            (quote_spanned!(at_type=> #json.put(#key, #name);), quote_spanned!(at_type=> #json.take(#key)?))
        })
        .unzip();

    let asyncness = task.function.sig.asyncness;
    let output = types::for_value(&task.function.output());
    let evaluate = task.function.evaluate(body);
    let (shape, view) = (task.returns.shape(), task.returns.error_view());
    let (kind, call, outcome) = match asyncness {
        None => {
            (quote!(Plain), quote!(call::<__Shape, _, _, _>), quote!(#hooks::Returned::of::<__Shape, _>(#run, #view)))
        }
        Some(_) => (
            quote!(Async),
            quote!(call_async::<__Shape, _, _, _, _>),
            quote!(::std::boxed::Box::pin(async move { #hooks::Returned::of::<__Shape, _>(#run.await, #view) })),
        ),
    };
    let site = site::items(task);
    let arguments = quote!(#hooks::Arguments {
        values: (#(#names,)*),
        write: |(#(#names,)*), #json| { #(#write)* },
        read: __read,
    });
    let call = task.returns.checked(quote!(#hooks::#call(&__TASK, #arguments, __body, #view)));
    quote! {
        #site
        type __Shape = #shape;
        #asyncness fn __body((#(#names,)*): (#(#owned,)*)) -> #output { #rebind #evaluate }
        fn __read(#json: &#hooks::ArgumentReader<'_>) -> ::core::result::Result<(#(#owned,)*), #hooks::Malformed> {
            ::core::result::Result::Ok((#(#read,)*))
        }
        static __TASK: #hooks::RemoteTask = #hooks::RemoteTask {
            site: &__SITE,
            name: #name,
            aliases: &[#(#aliases),*],
            version: #version,
            runner: #hooks::Runner::#kind(|#json| {
                let #run = __body(__read(#json)?);
                ::core::result::Result::Ok(#outcome)
            }),
        };
        #private::inventory::submit!(#hooks::RemoteEntry(&__TASK));
        #call
    }
}
