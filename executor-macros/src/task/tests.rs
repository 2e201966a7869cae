//! Refusals of remote tasks, whose wording depends on a broker's feature and so has no snapshot.

use proc_macro2::TokenStream;
use quote::quote;

use super::remote_options::MAX_NAME_BYTES;

fn expansion(options: TokenStream, function: TokenStream) -> String {
    super::attribute(options, function).to_string()
}

#[test]
fn a_function_that_no_worker_could_call_gets_one_error() {
    for (function, cause) in [
        (quote! { fn f(self) {} }, "write `self: &Arc<Self>`"),
        (quote! { fn f(&self) {} }, "write `self: &Arc<Self>`"),
        (quote! { fn f(self: &Arc<Self>) {} }, "put `#[offhand::service]` on its impl block"),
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
    assert_eq!(text.contains("a broker's feature"), !cfg!(feature = "remote"));
}
