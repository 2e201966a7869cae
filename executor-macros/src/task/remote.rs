//! `remote = "name"`: a task whose arguments and result can cross a broker.

use proc_macro2::{Group, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, Ident, LitInt, LitStr, Pat, Result, Type};

use super::ast::{Param, Task};
use super::expand;
use crate::options::{set_once, value};
use crate::paths::{generated_at, hidden_variable};
use crate::types;

/// What AMQP allows a name.
const MAX_NAME_BYTES: usize = 255;

/// `remote = "name"`, `alias = "old name"` and `version = 2`.
#[derive(Default)]
pub struct Remote {
    pub name: Option<LitStr>,
    aliases: Vec<LitStr>,
    version: Option<LitInt>,
}

impl Remote {
    pub fn takes(key: &Ident) -> bool {
        ["remote", "alias", "version"].iter().any(|known| key == known)
    }

    pub fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        if key == "version" {
            let version: LitInt = value(input)?;
            if !version.base10_parse::<u32>().is_ok_and(|version| version > 0) {
                return Err(Error::new(version.span(), "a version is a `u32` from 1 up"));
            }
            return set_once(&mut self.version, version, key);
        }
        let name: LitStr = value(input)?;
        let text = name.value();
        if text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
            let message = format!("a name on the wire has 1 to {MAX_NAME_BYTES} bytes, and no control character");
            return Err(Error::new(name.span(), message));
        }
        if key == "remote" {
            return set_once(&mut self.name, name, key);
        }
        self.aliases.push(name);
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let extra = self.aliases.first().map(LitStr::span).or(self.version.as_ref().map(LitInt::span));
        match (&self.name, extra) {
            (None, Some(extra)) => Err(Error::new(extra, "this concerns remote tasks; add `remote = \"name\"`")),
            _ => Ok(()),
        }
    }
}

/// The options as the user would write them, each with its comma.
impl ToTokens for Remote {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, aliases, version) = (self.name.iter(), &self.aliases, self.version.iter());
        tokens.extend(quote!(#(remote = #name,)* #(alias = #aliases,)* #(version = #version,)*));
    }
}

/// A worker must be able to call the function knowing only its name and a JSON object.
pub fn check(task: &Task<'_>) -> Result<()> {
    let Some(name) = &task.options.remote.name else { return Ok(()) };
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    let sig = &task.function.sig;
    let mut types = task.params.iter().map(Param::owned_type).chain([task.function.output()]);
    if let Some(receiver) = sig.receiver() {
        refuse(receiver, "a remote task runs in a process that has no `self`; make it a free function")
    } else if task.function.body.is_none() {
        refuse(name, "a remote task needs its body; make it a free function")
    } else if let Some(generic) = sig.generics.params.iter().find(|it| !matches!(it, syn::GenericParam::Lifetime(_))) {
        refuse(generic, "a remote task cannot be generic, because its worker has to know the types; name them")
    } else if let Some(unnamed) = types.find(has_impl_trait) {
        refuse(&unnamed, "a remote task cannot use `impl Trait` here, because its worker has to know the type; name it")
    } else if let Some(param) = task.params.iter().find(|param| !matches!(*param.written.pat, Pat::Ident(_))) {
        refuse(&param.written.pat, "a remote task's arguments are sent by name; give this parameter one")
    } else if let Some(cfg) = task.params.iter().flat_map(Param::cfgs).next() {
        refuse(cfg, "every build of a remote task must have the same parameters; take an `Option` instead")
    } else if !cfg!(feature = "amqp") {
        refuse(name, "`remote` needs offhand's `amqp` feature; turn it on with `cargo add offhand --features amqp`")
    } else {
        Ok(())
    }
}

fn has_impl_trait(ty: &Type) -> bool {
    struct Search(bool);
    impl VisitMut for Search {
        fn visit_type_impl_trait_mut(&mut self, _: &mut syn::TypeImplTrait) {
            self.0 = true;
        }
    }
    let mut search = Search(false);
    search.visit_type_mut(&mut ty.clone());
    search.0
}

/// The body moves to a nested function, which both this process and a worker's can call.
pub fn hand_over(task: &Task<'_>, name: &LitStr, rebind: &TokenStream, body: &Group) -> TokenStream {
    let private = task.options.krate.private();
    let hooks = quote!(#private::remote);
    let Remote { aliases, version, .. } = &task.options.remote;
    let version = version.as_ref().map_or_else(|| quote!(1), ToTokens::to_token_stream);
    let (json, run) = (hidden_variable("__json"), hidden_variable("__run"));

    let names: Vec<_> = task.params.iter().map(|param| &param.name).collect();
    let owned = task.params.iter().map(Param::owned_type);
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
    let inspect = expand::inspector(task);
    let (kind, call, outcome) = match asyncness {
        None => (quote!(Plain), quote!(call), quote!(#hooks::Returned::of(#run, #inspect))),
        Some(_) => (
            quote!(Async),
            quote!(call_async),
            quote!(::std::boxed::Box::pin(async move { #hooks::Returned::of(#run.await, #inspect) })),
        ),
    };
    let site = expand::site_items(task);
    quote! {
        #site
        #asyncness fn __body((#(#names,)*): (#(#owned,)*)) -> #output { #rebind #evaluate }
        static __TASK: #hooks::RemoteTask = #hooks::RemoteTask {
            site: &__SITE,
            name: #name,
            aliases: &[#(#aliases),*],
            version: #version,
            runner: #hooks::Runner::#kind(|#json| {
                let #run = __body((#(#read,)*));
                ::core::result::Result::Ok(#outcome)
            }),
        };
        #private::inventory::submit!(#hooks::RemoteEntry(&__TASK));
        #hooks::#call(&__TASK, (#(#names,)*), |(#(#names,)*), #json| { #(#write)* }, __body, #inspect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expansion(options: TokenStream, function: TokenStream) -> String {
        crate::task::attribute(options, function).to_string()
    }

    #[test]
    fn a_function_that_no_worker_could_call_gets_one_error() {
        for (function, cause) in [
            (quote! { fn f(self) {} }, "has no `self`"),
            (quote! { fn f<T>(t: T) {} }, "cannot be generic"),
            (quote! { fn f(t: Vec<impl Clone>) {} }, "`impl Trait`"),
            (quote! { fn f() -> impl Clone {} }, "`impl Trait`"),
            (quote! { fn f((a, b): (u8, u8)) {} }, "sent by name"),
            (quote! { fn f(#[cfg(unix)] a: u8) {} }, "same parameters"),
            (quote! { fn f(); }, "needs its body"),
        ] {
            let text = expansion(quote!(remote = "f"), function);
            assert!(text.contains(cause) && text.matches("compile_error").count() == 1, "{text}");
        }
    }

    #[test]
    fn options_that_the_wire_cannot_carry_are_refused() {
        let long = "n".repeat(MAX_NAME_BYTES + 1);
        for (options, cause) in [
            (quote!(remote = #long), "1 to 255 bytes"),
            (quote!(remote = ""), "1 to 255 bytes"),
            (quote!(remote = "a", alias = "b\0"), "control character"),
            (quote!(remote = "a", remote = "b"), "given twice"),
            (quote!(remote = "a", version = 0), "from 1 up"),
            (quote!(version = 2), "concerns remote tasks"),
        ] {
            let text = expansion(options, quote! { fn f() {} });
            assert!(text.contains(cause), "{text}");
        }
    }

    #[test]
    fn the_feature_is_asked_for_exactly_when_it_is_off() {
        let text = expansion(quote!(remote = "f"), quote! { fn f() {} });
        assert_eq!(text.contains("`amqp` feature"), !cfg!(feature = "amqp"));
    }
}
