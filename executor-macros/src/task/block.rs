//! `#[async_task]` on an impl block or a trait: it only passes the attribute on to the methods.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Result, Token, Visibility};

use super::options::Options;
use crate::function::{Function, regroup};
use crate::with_error;

pub struct Block {
    /// Everything before the braces.
    header: TokenStream,
    kind: Kind,
    members: Group,
}

enum Kind {
    /// `impl Type`, whose methods each have a visibility.
    Inherent,
    /// A trait or its impl, whose methods are as visible as the trait.
    Trait,
}

enum Member {
    Function(Box<Function>),
    /// A token of a constant, a type, a macro call or half-typed code.
    Other(TokenTree),
}

impl Block {
    pub fn mark_methods(&self, options: &Options) -> TokenStream {
        let mut members = match members.parse2(self.members.stream()) {
            Ok(members) => members,
            Err(error) => return error.into_compile_error(),
        };
        let mut marked = 0;
        for member in &mut members {
            if let Member::Function(function) = member
                && self.covers(function)
            {
                function.attrs.push(options.to_deferred_attribute());
                marked += 1;
            }
        }
        let header = &self.header;
        let members = regroup(&self.members, quote!(#(#members)*));
        with_error(quote!(#header #members), check(options, marked))
    }

    fn covers(&self, function: &Function) -> bool {
        let private = matches!((&self.kind, &function.vis), (Kind::Inherent, Visibility::Inherited));
        function.sig.receiver().is_some() && !private
    }
}

fn check(options: &Options, marked: usize) -> Result<()> {
    if let Some(skip) = &options.skip {
        Err(Error::new(skip.span(), "`skip` goes on a method inside the block"))
    } else if marked == 0 {
        Err(Error::new(
            Span::call_site(),
            "`#[async_task]` on a block covers the methods that take `self` and are not private, \
             and this block has none; make one `pub`, or put the attribute on the function itself",
        ))
    } else {
        Ok(())
    }
}

impl Parse for Block {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let kind = kind(&input.fork())?;
        let mut header = TokenStream::new();
        loop {
            match input.parse()? {
                TokenTree::Group(members) if input.is_empty() && members.delimiter() == Delimiter::Brace => {
                    return Ok(Self { header, kind, members });
                }
                token => header.extend([token]),
            }
        }
    }
}

fn kind(header: ParseStream<'_>) -> Result<Kind> {
    header.call(Attribute::parse_outer)?;
    header.parse::<Visibility>()?;
    header.parse::<Option<Token![unsafe]>>()?;
    if header.peek(Token![trait]) {
        return Ok(Kind::Trait);
    }
    header.parse::<Token![impl]>()?;
    header.parse::<syn::Generics>()?;
    header.parse::<syn::Type>()?;
    Ok(if header.peek(Token![for]) { Kind::Trait } else { Kind::Inherent })
}

fn members(input: ParseStream<'_>) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    while !input.is_empty() {
        let ahead = input.fork();
        members.push(match ahead.parse() {
            Ok(function) => {
                input.advance_to(&ahead);
                Member::Function(function)
            }
            Err(_) => Member::Other(input.parse()?),
        });
    }
    Ok(members)
}

impl ToTokens for Member {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Function(function) => function.to_tokens(tokens),
            Self::Other(token) => token.to_tokens(tokens),
        }
    }
}
