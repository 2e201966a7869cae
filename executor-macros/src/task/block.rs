//! `#[async_task]` on an impl block or a trait: it only passes the attribute on to the methods.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Generics, Ident, Result, Token, Visibility};

use super::options::Options;
use crate::function::{Function, regroup};
use crate::{types, with_error};

pub struct Block {
    /// Everything before the braces.
    header: TokenStream,
    outline: Outline,
    members: Group,
}

/// What the header says about the block.
struct Outline {
    attrs: Vec<Attribute>,
    kind: Kind,
    generics: Vec<Ident>,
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
    /// The names of the block's type and const parameters.
    pub fn generics(&self) -> &[Ident] {
        &self.outline.generics
    }

    /// Whether mockall's `#[automock]` is still to be applied to the block.
    pub fn is_automocked(&self) -> bool {
        self.outline.attrs.iter().any(|attr| types::ends_in(attr.path(), &["automock"]))
    }

    /// Adds the attribute to the methods that it covers. `emit` gives the tokens of every function.
    pub fn mark_methods(&self, options: &Options, emit: impl Fn(Function) -> TokenStream) -> TokenStream {
        let members = match members.parse2(self.members.stream()) {
            Ok(members) => members,
            Err(error) => return error.into_compile_error(),
        };
        let mut marked = 0;
        let members = members.into_iter().map(|member| match member {
            Member::Function(mut function) => {
                if self.covers(&function) {
                    function.attrs.push(options.to_deferred_attribute());
                    marked += 1;
                }
                emit(*function)
            }
            Member::Other(token) => token.into(),
        });
        let header = &self.header;
        let members = regroup(&self.members, members.collect());
        with_error(quote!(#header #members), check(options, marked))
    }

    fn covers(&self, function: &Function) -> bool {
        let private = matches!((&self.outline.kind, &function.vis), (Kind::Inherent, Visibility::Inherited));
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
        let outline = outline(&input.fork())?;
        let mut header = TokenStream::new();
        loop {
            match input.parse()? {
                TokenTree::Group(members) if input.is_empty() && members.delimiter() == Delimiter::Brace => {
                    return Ok(Self { header, outline, members });
                }
                token => header.extend([token]),
            }
        }
    }
}

fn outline(header: ParseStream<'_>) -> Result<Outline> {
    let attrs = header.call(Attribute::parse_outer)?;
    header.parse::<Visibility>()?;
    header.parse::<Option<Token![unsafe]>>()?;
    let (kind, generics): (_, Generics) = if header.parse::<Option<Token![trait]>>()?.is_some() {
        header.parse::<Ident>()?;
        (Kind::Trait, header.parse()?)
    } else {
        header.parse::<Token![impl]>()?;
        let generics = header.parse()?;
        header.parse::<syn::Type>()?;
        (if header.peek(Token![for]) { Kind::Trait } else { Kind::Inherent }, generics)
    };
    Ok(Outline { attrs, kind, generics: types::parameter_names(&generics).cloned().collect() })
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
