//! `#[async_task]` on an impl block or a trait: it only passes the attribute on to the methods.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Generics, Ident, Path, Result, Token, Type, Visibility};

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
    implemented: Option<(Type, Option<Path>)>,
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
        let mut marked = 0;
        let block = self.map_methods(|mut function| {
            if self.covers(&function) {
                function.attrs.push(options.to_deferred_attribute());
                marked += 1;
            }
            emit(function)
        });
        with_error(block, check(options, marked))
    }

    /// The block, with the tokens that `emit` gives in the place of each function.
    pub fn map_methods(&self, mut emit: impl FnMut(Function) -> TokenStream) -> TokenStream {
        let members = match members.parse2(self.members.stream()) {
            Ok(members) => members,
            Err(error) => return error.into_compile_error(),
        };
        let members = members.into_iter().map(|member| match member {
            Member::Function(function) => emit(*function),
            Member::Other(token) => token.into(),
        });
        let (header, members) = (&self.header, regroup(&self.members, members.collect()));
        quote!(#header #members)
    }

    /// The type of an impl block, and its trait. `None` for a trait's own block.
    pub fn implemented(&self) -> Option<(&Type, Option<&Path>)> {
        self.outline.implemented.as_ref().map(|(self_ty, of_trait)| (self_ty, of_trait.as_ref()))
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
    let (kind, generics, implemented): (_, Generics, _) = if header.parse::<Option<Token![trait]>>()?.is_some() {
        header.parse::<Ident>()?;
        (Kind::Trait, header.parse()?, None)
    } else {
        header.parse::<Token![impl]>()?;
        let generics = header.parse()?;
        match (header.parse()?, header.parse::<Option<Token![for]>>()?) {
            (Type::Path(of_trait), Some(_)) => (Kind::Trait, generics, Some((header.parse()?, Some(of_trait.path)))),
            (_, Some(_)) => (Kind::Trait, generics, None),
            (self_ty, None) => (Kind::Inherent, generics, Some((self_ty, None))),
        }
    };
    Ok(Outline { attrs, kind, generics: types::parameter_names(&generics).cloned().collect(), implemented })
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
