//! A function whose body stays raw tokens, so that half-typed code still expands.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{AttrStyle, Attribute, Result, ReturnType, Signature, Token, Type, Visibility};

use crate::paths::hidden_variable;
use crate::types;

/// A function, a method, or a method's declaration in a trait.
#[derive(Clone)]
pub struct Function {
    /// Includes those written as `#![..]` inside the body.
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub sig: Signature,
    /// The user's brace group. A declaration has none.
    pub body: Option<Group>,
}

impl Function {
    /// The return type as written, or `()`.
    pub fn output(&self) -> Type {
        match &self.sig.output {
            ReturnType::Default => syn::parse_quote!(()),
            ReturnType::Type(_, output) => (**output).clone(),
        }
    }

    /// Replaces the body's statements. The braces keep the user's span, so that lints still treat
    /// the function as the user's code.
    pub fn set_statements(&mut self, statements: TokenStream) {
        if let Some(body) = &mut self.body {
            *body = regroup(body, statements);
        }
    }

    /// Statements that run `body` and yield its value, for the end of a block that has locals.
    ///
    /// The value passes through a variable so that the temporaries of the body's last expression
    /// drop before those locals, in every edition. The `match` keeps clippy from taking a body
    /// that ends in a panic for a diverging operand.
    pub fn evaluate(&self, body: &Group) -> TokenStream {
        let output = types::for_annotation(&self.output());
        let value = hidden_variable("__value");
        // An async block has no return type, and takes that of its first `return`.
        let fix_return_type = self.sig.asyncness.map(|_| {
            quote! {
                if let ::core::option::Option::Some(#value) = ::core::option::Option::None::<#output> {
                    return #value;
                }
            }
        });
        quote! {
            #fix_return_type
            let #value: #output = match () { () => #body };
            #[allow(unreachable_code)]
            #value
        }
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let sig = input.parse()?;
        let body = match input.parse::<Option<Token![;]>>()? {
            Some(_) => None,
            None => {
                let body = braces(input.parse()?).ok_or_else(|| input.error("expected a body"))?;
                Some(hoist_inner_attributes(body, &mut attrs)?)
            }
        };
        Ok(Self { attrs, vis, sig, body })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attrs, vis, sig, body } = self;
        tokens.extend(quote!(#(#attrs)* #vis #sig #body));
        if body.is_none() {
            tokens.extend(quote!(;));
        }
    }
}

/// A group like `group`, around other tokens.
pub fn regroup(group: &Group, tokens: TokenStream) -> Group {
    let mut rebuilt = Group::new(group.delimiter(), tokens);
    rebuilt.set_span(group.span());
    rebuilt
}

/// Finds a brace group, also inside the invisible one that a `$body:block` arrives in.
fn braces(tree: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = tree else {
        return None;
    };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        Delimiter::None => braces(group.stream().into_iter().next()?),
        Delimiter::Parenthesis | Delimiter::Bracket => None,
    }
}

/// The body becomes an expression, where `#![..]` is not allowed.
fn hoist_inner_attributes(body: Group, attrs: &mut Vec<Attribute>) -> Result<Group> {
    let split = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_inner)?, input.parse()?));
    let (inner, statements) = split.parse2(body.stream())?;
    if inner.is_empty() {
        return Ok(body);
    }
    attrs.extend(inner.into_iter().map(|attr| Attribute { style: AttrStyle::Outer, ..attr }));
    Ok(regroup(&body, statements))
}
