//! The new body of a remote task, whose arguments and result can cross a broker.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::LitStr;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::ast::{Param, Receiver, Task};
use super::remote_entry::Entry;
use super::remote_home::Home;
use super::{rename_self, site};
use crate::paths::{generated_at, hidden_variable};
use crate::types;

/// The body moves to a function of its own, which both this process and a worker's can call. For a
/// method, that function stands in a [`Home`], so that `Self` keeps its meaning.
///
/// `key` is an expression for the call's `Option<Key>`.
pub fn hand_over(task: &Task<'_>, name: &LitStr, key: &TokenStream, rebind: &TokenStream, body: &Group) -> TokenStream {
    let (private, options) = (task.options.krate.private(), task.options);
    let hooks = quote!(#private::remote);
    let (json, values) = (hidden_variable("__json"), hidden_variable("__values"));

    let names: Vec<_> = task.params.iter().map(|param| &param.name).collect();
    let owned = task.params.iter().map(Param::owned_type).collect::<Vec<_>>();
    // With these spans, an error about serde points at the parameter's type.
    let (write, read): (Vec<_>, Vec<_>) = (task.params.iter())
        .map(|Param { written, name, .. }| {
            let (key, at_type) = (name.unraw().to_string(), generated_at(written.ty.span()));
            (quote_spanned!(at_type=> #json.put(#key, #name);), quote_spanned!(at_type=> #json.take(#key)?))
        })
        .unzip();

    let [body_fn, read_fn, run_fn] =
        ["body", "read", "run"].map(|job| format_ident!("__{job}_{}", task.function.sig.ident));
    let service = options.remote.service.as_ref().filter(|_| task.receiver.is_some());
    let home = service.map(|service| Home { service, of_trait: options.remote.of_trait.as_ref() });
    let owner = home.as_ref().map(Home::qualifier);
    let receiver = task.receiver.as_ref().map(|receiver| match receiver {
        Receiver::Moved(token) => token.to_token_stream(),
        Receiver::Lent(_) => rename_self::owned_receiver().into_token_stream(),
    });
    let receiver = receiver.as_slice();

    let (asyncness, output) = (task.function.sig.asyncness, types::for_value(&task.function.output()));
    let evaluate = task.function.evaluate(body);
    let codec = quote_spanned!(generated_at(output.span())=> {
        use #hooks::ErrorAsText as _;
        #hooks::CodecProbe::<#output>::NEW.codec()
    });
    let entry = Entry { options, function: task.function, service, origin: quote!(Calls) };
    let runner = entry.runner(&run_fn, &codec, |provided, json| {
        let provided = provided.into_iter();
        quote!(#owner #body_fn(#(#provided,)* #owner #read_fn(#json)?))
    });
    let functions = [
        quote! {
            #asyncness fn #body_fn(#(#receiver: ::std::sync::Arc<Self>,)* (#(#names,)*): (#(#owned,)*)) -> #output {
                #rebind #evaluate
            }
        },
        quote! {
            fn #read_fn(
                #json: &#hooks::ArgumentReader<'_>,
            ) -> ::core::result::Result<(#(#owned,)*), #hooks::Malformed> {
                ::core::result::Result::Ok((#(#read,)*))
            }
        },
        runner,
    ];
    let functions = home.map_or_else(|| quote!(#(#functions)*), |home| home.around(&functions));
    let (site, registration) = (site::items(task), entry.register(name, &quote!(#owner #run_fn)));

    let request = quote!(#hooks::Request {
        task: &__TASK,
        key: #key,
        arguments: #hooks::Arguments {
            values: (#(#names,)*),
            write: |(#(#names,)*), #json| { #(#write)* },
            read: #owner #read_fn,
        },
        codec: #codec,
    });
    let (shape, view, when) = (task.returns.shape(), task.returns.error_view(), options.call.when());
    let call = match asyncness {
        None => quote!(call::<#shape, #output, _, _>),
        Some(_) => quote!(call_async::<#shape, #output, _, _, _>),
    };
    let run = quote!(move |#values| #owner #body_fn(#(#receiver,)* #values));
    let call = task.returns.checked(quote!(#hooks::#call(#request, #run, #view, #when)));
    quote!(#site #functions #registration #call)
}
