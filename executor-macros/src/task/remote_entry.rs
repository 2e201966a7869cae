//! What tells a worker of a remote function, be it a task or a schedule.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, LitStr, Type};

use super::options::Options;
use super::remote_options::RemoteOptions;
use super::returns::Returns;
use crate::function::Function;
use crate::paths::hidden_variable;
use crate::types;

pub struct Entry<'a> {
    pub options: &'a Options,
    pub function: &'a Function,
    /// The type of a method's receiver.
    pub service: Option<&'a Type>,
    /// A variant of the runtime's `Origin`.
    pub origin: TokenStream,
}

impl Entry<'_> {
    /// The function `name`, which a worker calls. `call` gets the variables with the provided
    /// `Arc` and with the JSON, and gives the expression that calls the body.
    pub fn runner(
        &self,
        name: &Ident,
        codec: &TokenStream,
        call: impl FnOnce(Option<&Ident>, &Ident) -> TokenStream,
    ) -> TokenStream {
        let private = self.options.krate.private();
        let hooks = quote!(#private::remote);
        let [invocation, json, provided, run] = ["__invocation", "__json", "__provided", "__run"].map(hidden_variable);
        let receive = self.service.map(|service| quote!(let #provided = #invocation.receiver::<#service>();));
        let call = call(self.service.map(|_| &provided), &json);

        let (returns, output) = (Returns::of(self.options, self.function), types::for_value(&self.function.output()));
        let (shape, view, when) = (returns.shape(), returns.error_view(), self.options.call.when());
        let returned = |value| quote!(#invocation.returned::<#shape, #output>(#value, #codec, #view, #when));
        let (result, value) = match self.function.sig.asyncness {
            None => (quote!(Returned), returned(quote!(#run))),
            Some(_) => {
                let returned = returned(quote!(#run));
                (quote!(Running), quote!(::std::boxed::Box::pin(async move { let #run = #run.await; #returned })))
            }
        };
        quote! {
            #[allow(unused_mut)]
            fn #name(
                mut #invocation: #hooks::Invocation,
                #json: &#hooks::ArgumentReader<'_>,
            ) -> ::core::result::Result<#hooks::#result, #hooks::Malformed> {
                #receive
                let #run = #call;
                ::core::result::Result::Ok(#value)
            }
        }
    }

    /// The items that define and register `__TASK`. They need `__SITE`, and the path of the [`runner`](Self::runner).
    pub fn register(&self, name: &LitStr, runner: &TokenStream) -> TokenStream {
        let (private, origin) = (self.options.krate.private(), &self.origin);
        let hooks = quote!(#private::remote);
        let RemoteOptions { aliases, version, .. } = &self.options.remote;
        let version = version.as_ref().map_or_else(|| quote!(1), ToTokens::to_token_stream);
        let kind = if self.function.sig.asyncness.is_some() { quote!(Async) } else { quote!(Plain) };
        let receiver = receiver_type(&private, self.service);
        quote! {
            static __TASK: #hooks::RemoteTask = #hooks::RemoteTask {
                site: &__SITE,
                name: #name,
                aliases: &[#(#aliases),*],
                version: #version,
                origin: #hooks::Origin::#origin,
                receiver: #receiver,
                runner: #hooks::Runner::#kind(#runner),
            };
            #private::inventory::submit!(#hooks::RemoteEntry(&__TASK));
        }
    }
}

/// An `Option<ReceiverType>`.
pub fn receiver_type(private: &TokenStream, service: Option<&Type>) -> TokenStream {
    match service {
        Some(ty) => quote!(::core::option::Option::Some(#private::ReceiverType::of::<#ty>())),
        None => quote!(::core::option::Option::None),
    }
}
