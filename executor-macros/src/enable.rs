//! `#[enable_async]`

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, Expr, ExprPath, LitBool, Result};

use crate::function::Function;
use crate::options::{self, Entry};
use crate::paths::{CratePath, hidden_variable};
use crate::{types, with_error};

const EXPECTED: &str = "`before = function`, `config = \"path\"`, `signals = false` or `crate = path`";

#[derive(Default)]
struct Options {
    before: Option<ExprPath>,
    config: Option<Expr>,
    signals: Option<LitBool>,
    krate: CratePath,
}

pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item.clone()).unwrap_or_else(|error| with_error(item, Err(error)))
}

fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options = parse_options(options)?;
    let (mut main, body) = parse_main(item)?;

    let krate = &options.krate;
    let private = krate.private();
    let config = match &options.config {
        Some(path) => quote!(Some(#path)),
        None => quote!(None),
    };
    let signals = match options.signals {
        Some(LitBool { value: false, .. }) => quote!(LeaveAlone),
        _ => quote!(Drain),
    };
    let before = options.before.as_ref().map(|function| {
        let name = function.to_token_stream().to_string().replace(' ', "");
        quote!(#private::call_before(#name, #function);)
    });
    let options = quote! {
        #private::MainOptions {
            config: ::core::option::Option::#config,
            signals: #krate::Signals::#signals,
        }
    };

    let evaluate = main.evaluate(&body);
    let guard = hidden_variable("__guard");
    let mut statements = match main.sig.asyncness {
        Some(_) => quote!(#private::async_main(#options, async move { #evaluate }).await),
        None => quote!(let #guard = #private::enter_main(#options); #evaluate),
    };
    if let syn::Type::Never(_) = types::peel(&main.output()) {
        statements = quote!(match { #statements } {});
    }
    if let Some(before) = before.as_ref().filter(|_| starts_a_runtime(&main)) {
        main.set_statements(statements);
        return Ok(wrap_in_plain_main(main, before));
    }
    main.set_statements(quote!(#before #statements));
    Ok(main.into_token_stream())
}

/// Whether an attribute such as `#[tokio::main]` will turn this function into a plain `main`.
fn starts_a_runtime(main: &Function) -> bool {
    let is_main = |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "main");
    main.sig.asyncness.is_some() && main.sig.inputs.is_empty() && main.attrs.iter().any(is_main)
}

/// Runs `before` ahead of the runtime. Setting a variable is sound only while the process has one thread, and the
/// runtime reads variables of its own.
fn wrap_in_plain_main(mut inner: Function, before: &TokenStream) -> TokenStream {
    let mut outer = inner.clone();
    outer.sig.asyncness = None;
    (outer.attrs, inner.attrs) = inner.attrs.into_iter().partition(|attribute| attribute.path().is_ident("doc"));
    inner.vis = syn::Visibility::Inherited;
    let name = &inner.sig.ident;
    outer.set_statements(quote!(#inner #before #name()));
    outer.into_token_stream()
}

fn parse_options(tokens: TokenStream) -> Result<Options> {
    let mut this = Options::default();
    options::parse(tokens, &mut this.krate, |entry| match entry {
        Entry::Key(key, input) if key == "before" => {
            options::set_once(&mut this.before, function_path(options::value(input)?)?, &key)
        }
        Entry::Key(key, input) if key == "config" => options::set_once(&mut this.config, options::value(input)?, &key),
        Entry::Key(key, input) if key == "signals" => {
            options::set_once(&mut this.signals, options::value(input)?, &key)
        }
        other => Err(options::unknown(&other, EXPECTED)),
    })?;
    Ok(this)
}

fn function_path(value: Expr) -> Result<ExprPath> {
    match value {
        Expr::Path(path) => Ok(path),
        // A `macro_rules!` fragment arrives in an invisible group.
        Expr::Group(group) => function_path(*group.expr),
        other => Err(Error::new_spanned(
            other,
            "expected the path of a function, without quotes or `()`, as in `before = dotenvy::dotenv`",
        )),
    }
}

fn parse_main(item: TokenStream) -> Result<(Function, Group)> {
    let main = syn::parse2::<Function>(item).ok().filter(|it| it.sig.ident == "main");
    let Some((body, main)) = main.and_then(|main| Some((main.body.clone()?, main))) else {
        return Err(Error::new(
            Span::call_site(),
            "`#[enable_async]` goes on `fn main`; elsewhere, keep the guard of \
             `offhand::builder().start()`, or in a test that of `offhand::test_scope()`",
        ));
    };
    if main.sig.asyncness.is_none() && is_tokio_expansion(&body) {
        return Err(Error::new(
            Span::call_site(),
            "put `#[enable_async]` above `#[tokio::main]`: below it, tasks would be drained after \
             the runtime and its connections are gone",
        ));
    }
    Ok((main, body))
}

/// `#[tokio::main]` leaves `let body = async ..` first, and last a block that calls `block_on` and
/// carries an attribute.
fn is_tokio_expansion(body: &Group) -> bool {
    let tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let opening = tokens.iter().take(4).map(ToString::to_string);
    let blocks_on = |token: TokenTree| matches!(token, TokenTree::Ident(it) if it == "block_on");
    opening.eq(["let", "body", "=", "async"])
        && matches!(&tokens[..], [.., TokenTree::Punct(pound), _, TokenTree::Group(last)]
            if pound.as_char() == '#' && last.stream().into_iter().any(blocks_on))
}
