//! Points the body's `self` at the task's own handle, since no `let` can bind that name.
//!
//! This works on tokens, so it reaches into macro calls and survives half-typed code.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, LitStr};

use crate::function::regroup;
use crate::paths::generated_at;

/// The variable that owns what a lent `self` refers to.
pub fn owned_receiver() -> syn::Ident {
    crate::paths::hidden_variable("__receiver")
}

/// Macros whose first string is data, not a format.
const NOT_FORMATTING: &[&str] = &["concat", "dbg", "json", "matches", "vec"];

/// What stands for the `self` at `span`, with that token's place and hygiene.
pub fn replacement(span: Span) -> Ident {
    Ident::new("__self", span)
}

pub fn in_body(body: &Group) -> Group {
    in_group(body, None).unwrap_or_else(|| body.clone())
}

/// Returns `None` if nothing changes. `called` is the macro whose arguments the group holds.
fn in_group(group: &Group, called: Option<&Ident>) -> Option<Group> {
    if called.is_some_and(|name| name == "stringify") {
        return None;
    }
    let mut tokens: Vec<TokenTree> = group.stream().into_iter().collect();
    let mut changed = false;
    let mut at = 0;
    while at < tokens.len() {
        let (before, rest) = tokens.split_at(at);
        let renamed = match &rest[0] {
            TokenTree::Ident(word) if word == "self" => {
                let is_name = starts_path(&rest[1..]) || (called.is_some() && is_key(before, rest));
                (!is_name).then(|| replacement(word.span()).into())
            }
            TokenTree::Group(inner) => in_group(inner, macro_name(before)).map(TokenTree::Group),
            _ => None,
        };
        let step = foreign_length(rest).unwrap_or(1);
        if let Some(renamed) = renamed {
            tokens[at] = renamed;
            changed = true;
        }
        at += step;
    }
    if let Some(argument) = called.and_then(|name| format_argument(name, &tokens)) {
        tokens.extend(argument);
        changed = true;
    }
    changed.then(|| regroup(group, tokens.into_iter().map(keep_precedence).collect()))
}

/// The length of an item at the start of `tokens` in which `self` means something else: a nested
/// function, a `use`, or `pub(self)`.
fn foreign_length(tokens: &[TokenTree]) -> Option<usize> {
    let [TokenTree::Ident(keyword), next, ..] = tokens else {
        return None;
    };
    let last = match next {
        TokenTree::Group(it) if keyword == "pub" && it.delimiter() == Delimiter::Parenthesis => 1,
        _ if keyword == "use" && !is_punct(next, '<') => tokens.iter().position(|token| is_punct(token, ';'))?,
        TokenTree::Group(it) if it.delimiter() == Delimiter::Parenthesis => return None,
        _ if keyword == "fn" => (1..tokens.len()).find(|&at| ends_function(&tokens[at..]))?,
        _ => return None,
    };
    Some(last + 1)
}

fn ends_function(tokens: &[TokenTree]) -> bool {
    match tokens {
        // Braces around a const argument, as in `Buffer<{ N }>`.
        [_, next, ..] if is_punct(next, '>') || is_punct(next, ',') => false,
        [TokenTree::Group(body), ..] => body.delimiter() == Delimiter::Brace,
        [token, ..] => is_punct(token, ';'),
        [] => false,
    }
}

fn starts_path(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), second, ..]
        if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_punct(second, ':'))
}

/// Whether `rest` opens a macro argument such as `self = ..` or `self.id = ..`. That names a format
/// argument or a tracing field: nothing can be assigned through a shared reference.
fn is_key(before: &[TokenTree], rest: &[TokenTree]) -> bool {
    let in_name = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, '.');
    let mut after = rest.iter().skip_while(in_name);
    before.last().is_none_or(|token| is_punct(token, ','))
        && after.next().is_some_and(|token| is_punct(token, '='))
        && after.next().is_some_and(|token| !is_punct(token, '=') && !is_punct(token, '>'))
}

fn macro_name(before: &[TokenTree]) -> Option<&Ident> {
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => Some(name),
        _ => None,
    }
}

/// `, self = __self`, if the macro's format string captures `self`. The string is left as it is,
/// so a wrong guess is a compile error and never changed text.
fn format_argument(called: &Ident, tokens: &[TokenTree]) -> Option<TokenStream> {
    let called = called.to_string();
    let arguments = || tokens.split(|token| is_punct(token, ','));
    let is_given = |argument: &[TokenTree]| matches!(argument, [TokenTree::Ident(key), next, ..] if key == "self" && is_punct(next, '='));
    if NOT_FORMATTING.contains(&called.as_str()) || arguments().any(is_given) {
        return None;
    }
    let operands = if called.ends_with("assert_eq") || called.ends_with("assert_ne") { 2 } else { 0 };
    let format = arguments().skip(operands).find_map(|argument| match argument {
        [only] => syn::parse2::<LitStr>(only.to_token_stream()).ok(),
        _ => None,
    })?;
    let text = format.value().replace("{{", "");
    (text.contains("{self}") || text.contains("{self:")).then(|| {
        let comma = tokens.last().filter(|last| !is_punct(last, ',')).map(|_| quote!(,));
        let value = replacement(format.span());
        quote!(#comma self = &#value)
    })
}

/// The compiler ignores the invisible group of an `$e:expr` once a macro has rebuilt the tokens
/// around it, which would turn `$e * 2` into `1 + 1 * 2`.
fn keep_precedence(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None && binds_loosely(group.stream()) => {
            let mut visible = Group::new(Delimiter::Parenthesis, group.stream());
            visible.set_span(generated_at(group.span()));
            visible.into()
        }
        _ => token,
    }
}

fn binds_loosely(tokens: TokenStream) -> bool {
    syn::parse2(tokens).is_ok_and(|expr| {
        matches!(expr, Expr::Binary(_) | Expr::Cast(_) | Expr::Closure(_) | Expr::Range(_) | Expr::Unary(_))
    })
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}
