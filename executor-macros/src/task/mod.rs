//! `#[async_task]`: `ast` parses and validates a function, and `expand` rewrites it.

mod ast;
mod block;
mod call_options;
mod expand;
mod fallback;
mod key;
mod options;
mod passing;
mod remote;
pub mod remote_entry;
mod remote_home;
mod remote_options;
mod rename_self;
mod returns;
mod signature;
mod site;
#[cfg(test)]
mod tests;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, Error};

use self::ast::Task;
pub use self::block::Block;
pub use self::call_options::{CallOptions, Written};
pub use self::options::Options;
pub use self::remote_options::RemoteOptions;
use crate::function::Function;
use crate::{types, with_error};

/// Attributes that rewrite nothing, so that their order does not matter.
const INERT: &[&str] =
    &["allow", "cfg", "cold", "deny", "deprecated", "doc", "expect", "forbid", "inline", "must_use", "warn"];

/// The attribute as the user writes it.
pub fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, parsed) = Options::parse(options);
    let expansion = if let Ok(function) = syn::parse2(item.clone()) {
        on_function(options, function)
    } else if let Ok(block) = syn::parse2::<Block>(item.clone()) {
        on_block(options, &block)
    } else {
        let message = "`#[async_task]` goes on a function, a method, an impl block or a trait";
        with_error(item, Err(Error::new(Span::call_site(), message)))
    };
    with_error(expansion, parsed)
}

/// The attribute that a block, or the function's own attribute, left last on a function.
pub fn deferred(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, parsed) = Options::parse(options);
    let expansion = match syn::parse2(item.clone()) {
        Ok(function) => expand_now(&options, &function),
        Err(error) => with_error(item, Err(error)),
    };
    with_error(expansion, parsed)
}

/// Expands `function` as a task, and defines its `__SITE` beside it. `path` gives the path that reports name.
pub fn with_outer_site(mut options: Options, function: &Function, path: &TokenStream) -> syn::Result<TokenStream> {
    options.has_outer_site = true;
    let task = Task::new(&options, function)?;
    Ok(TokenStream::from_iter([site::with_path(&task, path), expand::task(&task)]))
}

fn on_block(mut options: Options, block: &Block) -> TokenStream {
    options.block_generics = block.generics().to_vec();
    block.mark_methods(
        &options,
        |method| if block.is_automocked() { expand_early(method) } else { method.into_token_stream() },
    )
}

/// mockall copies a block's signatures before the attributes on its methods expand. So this does the
/// work of a method's own attribute, or of the one that its block left, ahead of the compiler.
fn expand_early(mut method: Function) -> TokenStream {
    let position = |name| method.attrs.iter().position(|attr| types::ends_in(attr.path(), &[name]));
    let Some(index) = position("async_task").or_else(|| position("deferred_task")) else {
        return method.into_token_stream();
    };
    let written = method.attrs.remove(index);
    let (mut options, parsed) =
        Options::parse(written.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default());
    options.replace_inherited(&mut method.attrs);
    let expansion = if options.skip.is_some() { method.into_token_stream() } else { expand_now(&options, &method) };
    with_error(expansion, parsed)
}

fn on_function(mut options: Options, mut function: Function) -> TokenStream {
    options.replace_inherited(&mut function.attrs);
    let is_ours = |attr: &mut Attribute| types::ends_in(attr.path(), &["async_task"]);
    let repeated = function.attrs.extract_if(.., is_ours).last();
    let once =
        repeated.map_or(Ok(()), |attr| Err(Error::new_spanned(attr, "`#[async_task]` is given twice; keep one")));

    let expansion = if options.skip.is_some() {
        function.into_token_stream()
    } else if function.attrs.iter().all(|attr| types::ends_in(attr.path(), INERT)) {
        expand_now(&options, &function)
    } else {
        // Other macros, such as `#[instrument]`, must wrap the body and not the hand-over.
        function.attrs.push(options.to_deferred_attribute());
        function.into_token_stream()
    };
    with_error(expansion, once)
}

fn expand_now(options: &Options, function: &Function) -> TokenStream {
    match Task::new(options, function) {
        Ok(task) => expand::task(&task),
        Err(error) => with_error(fallback::stub(options, function), Err(error)),
    }
}
