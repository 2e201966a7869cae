//! The options that concern each call: `retry`, `timeout` and `key`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, Lit, Result, Token, parenthesized, token};

use crate::options::{set_once, value};

const RETRY_NUMBERS: [&str; 5] = ["max_retries", "delay", "multiplier", "max_delay", "jitter"];

#[derive(Default)]
pub struct CallOptions {
    pub retry: Option<Retry>,
    pub timeout: Option<Written>,
    pub key: Option<Expr>,
}

pub struct Retry {
    pub keyword: Ident,
    /// They are in the order of `RETRY_NUMBERS`.
    numbers: [Option<Written>; RETRY_NUMBERS.len()],
    pub when: Option<Expr>,
}

/// A number, or a text in quotes. Start-up reads it, since it may be a placeholder.
pub struct Written(Lit);

impl Parse for Written {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        match input.parse() {
            Ok(Lit::Int(int)) if int.suffix().is_empty() => Ok(Self(Lit::Int(int))),
            Ok(Lit::Float(float)) if float.suffix().is_empty() => Ok(Self(Lit::Float(float))),
            Ok(text @ Lit::Str(_)) => Ok(Self(text)),
            other => Err(Error::new(
                other.map_or_else(|error| error.span(), |literal| literal.span()),
                "expected a number, or a duration or placeholder in quotes, such as \"10s\" or \"${mail.timeout:10s}\"",
            )),
        }
    }
}

impl Written {
    /// Reads the `= value` of a duration, which has to name its unit.
    pub fn duration(input: ParseStream<'_>) -> Result<Self> {
        match value(input)? {
            Self(Lit::Str(text)) => Ok(Self(Lit::Str(text))),
            Self(number) => {
                Err(Error::new(number.span(), "a duration is written in quotes and with its unit, as \"500ms\""))
            }
        }
    }

    pub fn span(&self) -> Span {
        self.0.span()
    }

    /// An `Option<&'static str>`.
    pub fn to_text(written: Option<&Self>) -> TokenStream {
        let text = written.map(|Self(literal)| match literal {
            Lit::Str(text) => text.value(),
            Lit::Int(int) => int.base10_digits().to_owned(),
            other => other.to_token_stream().to_string().replace(['_', ' '], ""),
        });
        text.map_or_else(|| quote!(::core::option::Option::None), |text| quote!(::core::option::Option::Some(#text)))
    }
}

impl ToTokens for Written {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

impl Retry {
    fn parse(keyword: &Ident, input: ParseStream<'_>) -> Result<Self> {
        let mut retry = Self { keyword: keyword.clone(), numbers: Default::default(), when: None };
        if input.peek(Token![=]) {
            return Err(input.error("write `retry`, or `retry(max_retries = 3, delay = \"1s\")`"));
        } else if !input.peek(token::Paren) {
            return Ok(retry);
        }
        let list;
        parenthesized!(list in input);
        while !list.is_empty() {
            retry.read(&list.parse()?, &list)?;
            if !list.is_empty() {
                list.parse::<Token![,]>()?;
            }
        }
        Ok(retry)
    }

    fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        if key == "when" {
            return set_once(&mut self.when, value(input)?, key);
        }
        let Some(index) = RETRY_NUMBERS.iter().position(|known| key == known) else {
            let message = format!("unknown option `{key}`; `retry` takes `{}` and `when`", RETRY_NUMBERS.join("`, `"));
            return Err(Error::new(key.span(), message));
        };
        let is_number = key == "max_retries" || key == "multiplier";
        set_once(&mut self.numbers[index], if is_number { value(input)? } else { Written::duration(input)? }, key)
    }

    fn numbers(&self) -> impl Iterator<Item = (Ident, Option<&Written>)> {
        RETRY_NUMBERS
            .iter()
            .zip(&self.numbers)
            .map(|(name, number)| (Ident::new(name, Span::call_site()), number.as_ref()))
    }
}

impl CallOptions {
    pub fn takes(key: &Ident) -> bool {
        ["retry", "timeout", "key"].iter().any(|known| key == known)
    }

    pub fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> Result<()> {
        if key == "retry" {
            set_once(&mut self.retry, Retry::parse(key, input)?, key)
        } else if key == "timeout" {
            set_once(&mut self.timeout, Written::duration(input)?, key)
        } else {
            set_once(&mut self.key, value(input)?, key)
        }
    }

    /// Where one of the options stands, if there is any.
    pub fn span(&self) -> Option<Span> {
        let (retry, timeout) =
            (self.retry.as_ref().map(|retry| retry.keyword.span()), self.timeout.as_ref().map(Written::span));
        retry.or(timeout).or(self.key.as_ref().map(syn::spanned::Spanned::span))
    }

    /// The function that says whether an error may be retried.
    pub fn when(&self) -> TokenStream {
        let when = self.retry.as_ref().and_then(|retry| retry.when.as_ref());
        when.map_or_else(|| quote!(|_| true), ToTokens::to_token_stream)
    }

    /// An `Option<&'static SiteOptions>`.
    pub fn to_site_options(&self, private: &TokenStream) -> TokenStream {
        if self.span().is_none() {
            return quote!(::core::option::Option::None);
        }
        let retry = self.retry.as_ref().map_or(quote!(::core::option::Option::None), |retry| {
            let (names, numbers): (Vec<_>, Vec<_>) =
                retry.numbers().map(|(name, number)| (name, Written::to_text(number))).unzip();
            quote!(::core::option::Option::Some(#private::RetryOptions { #(#names: #numbers,)* }))
        });
        let (timeout, has_key) = (Written::to_text(self.timeout.as_ref()), self.key.is_some());
        quote!(::core::option::Option::Some(&#private::SiteOptions { retry: #retry, timeout: #timeout, has_key: #has_key }))
    }
}

/// The options as the user would write them, each with its comma.
impl ToTokens for CallOptions {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if let Some(retry @ Retry { keyword, when, .. }) = &self.retry {
            let numbers = retry.numbers().filter_map(|(name, number)| number.map(|number| quote!(#name = #number,)));
            let when = when.iter();
            tokens.extend(quote!(#keyword(#(#numbers)* #(when = #when,)*),));
        }
        let (timeout, key) = (self.timeout.iter(), self.key.iter());
        tokens.extend(quote!(#(timeout = #timeout,)* #(key = #key,)*));
    }
}
