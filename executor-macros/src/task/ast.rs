//! A function that can be a task. Building the tree validates it, so expansion cannot fail.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, Ident, Pat, PatType, ReceiverKind, Result, Safety, Signature, Token, Type};

use super::options::Options;
use super::passing::Passing;
use super::returns::Returns;
use crate::function::Function;
use crate::paths::generated_at;
use crate::types::{self, peel};

pub struct Task<'a> {
    pub options: &'a Options,
    /// The function as written.
    pub function: &'a Function,
    pub receiver: Option<Receiver>,
    /// The parameters after the receiver.
    pub params: Vec<Param<'a>>,
    pub returns: Returns<'a>,
}

pub enum Receiver {
    /// `self`, `self: Arc<Self>`, `&'static self`: moved into the task.
    Moved(Token![self]),
    /// `&self`, `self: &Arc<Self>`: the task owns a clone of the handle and lends it to the body.
    Lent(Token![self]),
}

pub struct Param<'a> {
    pub written: &'a PatType,
    /// Its name in the new signature, which the body cannot see: the user's, or `arg1` and so on
    /// for a pattern.
    pub name: Ident,
    pub passing: Passing,
}

impl<'a> Task<'a> {
    pub fn new(options: &'a Options, function: &'a Function) -> Result<Self> {
        check_qualifiers(&function.sig)?;
        let mut errors = Vec::new();
        let mut task =
            Self { options, function, receiver: None, params: Vec::new(), returns: Returns::of(options, function) };
        for input in &function.sig.inputs {
            errors.extend(task.add(input).err());
        }
        errors.extend(check_output(&function.output()).err());
        errors.extend(check_remote(&task).err());
        let combined = errors.into_iter().reduce(|mut all, next| {
            all.combine(next);
            all
        });
        combined.map_or(Ok(task), Err)
    }

    fn add(&mut self, input: &'a FnArg) -> Result<()> {
        match input {
            FnArg::Receiver(receiver) => self.receiver = Some(Receiver::of(receiver)?),
            FnArg::Typed(written) => self.params.push(Param {
                written,
                name: self.name_for(&written.pat),
                passing: Passing::of(&written.ty)?,
            }),
        }
        Ok(())
    }

    fn name_for(&self, pattern: &Pat) -> Ident {
        let mut name = match pattern {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => quote::format_ident!("arg{}", self.params.len() + 1),
        };
        while self.params.iter().any(|param| param.name == name) {
            name = quote::format_ident!("{name}_");
        }
        name.set_span(generated_at(pattern.span()));
        name
    }
}

impl Receiver {
    fn of(receiver: &syn::Receiver) -> Result<Self> {
        let reference = match &receiver.kind {
            ReceiverKind::Reference(_, lifetime, mutability) => Some((lifetime, mutability)),
            ReceiverKind::Typed(_, ty) => match peel(ty) {
                Type::Reference(it) => Some((&it.lifetime, &it.mutability)),
                other if types::first_borrow(other).is_some() => return Err(borrowed(receiver)),
                _ => None,
            },
            _ => None,
        };
        match reference.filter(|(lifetime, _)| !types::is_static(lifetime.as_ref())) {
            None => Ok(Self::Moved(receiver.self_token)),
            Some((_, None)) => Ok(Self::Lent(receiver.self_token)),
            Some((_, Some(_))) => Err(borrowed(receiver)),
        }
    }
}

impl Param<'_> {
    /// The owned type: `Box<str>` for `&str`, `U` for `impl Into<U>`.
    pub fn owned_type(&self) -> Type {
        self.passing.owned_type(&self.written.ty)
    }

    /// Its `#[cfg]`s, which every statement about it must repeat.
    pub fn cfgs(&self) -> Vec<&Attribute> {
        self.written.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect()
    }
}

fn borrowed(receiver: &syn::Receiver) -> Error {
    Error::new_spanned(
        receiver,
        "a task cannot borrow `self` like this, because the caller goes on while it runs; \
         write `self: &Arc<Self>` and keep what changes in a `Mutex`, take `self` by value, \
         or leave the method out with `#[async_task(skip)]`",
    )
}

fn check_qualifiers(sig: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if let Some(constness) = &sig.constness {
        refuse(constness, "a task runs on an executor, not at compile time; remove `const`")
    } else if let Safety::Unsafe(unsafety) = &sig.safety {
        refuse(
            unsafety,
            "a task cannot be an `unsafe fn`, because what its caller guarantees may be over when \
             it runs; make it safe, with an `unsafe` block inside",
        )
    } else if let Some(abi) = &sig.abi {
        refuse(
            abi,
            "a task returns a `TaskHandle`, which foreign code cannot use; \
             call the task from a separate `extern` function",
        )
    } else if sig.generics.lifetimes().any(|it| it.lifetime.ident == "async_trait") {
        Err(Error::new(
            Span::call_site().located_at(sig.ident.span()),
            "`#[async_trait]` has already rewritten this method; a task needs no such help to be \
             called through `dyn`, so move it to a trait without `#[async_trait]`",
        ))
    } else {
        Ok(())
    }
}

fn check_output(output: &Type) -> Result<()> {
    types::first_borrow(output).map_or(Ok(()), |borrow| {
        Err(Error::new_spanned(
            borrow,
            "a task cannot return a borrow, because its arguments are gone when it ends; \
             return an owned type (`String` for `&str`), or use a `'static` lifetime",
        ))
    })
}

/// A worker must be able to call the function knowing only its name and a JSON object.
fn check_remote(task: &Task<'_>) -> Result<()> {
    let Some(name) = &task.options.remote.name else { return Ok(()) };
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    let sig = &task.function.sig;
    let mut types = task.params.iter().map(Param::owned_type).chain([task.function.output()]);
    if task.function.body.is_none() {
        refuse(name, "a remote task needs its body; write `remote` in the impl block, and not in the trait")
    } else if let Some(receiver) = sig.receiver().filter(|receiver| !is_shared(receiver)) {
        refuse(receiver, "a worker calls a remote method on the value that was provided; write `self: &Arc<Self>`")
    } else if let Some(receiver) = sig.receiver().filter(|_| task.options.remote.service.is_none()) {
        refuse(
            receiver,
            "a remote method cannot see its type; put `#[offhand::service]` on its impl block, and give \
             `offhand::provide` the value to call it on",
        )
    } else if let Some(generic) = sig.generics.params.iter().find(|it| !matches!(it, syn::GenericParam::Lifetime(_))) {
        refuse(generic, "a remote task cannot be generic, because its worker has to know the types; name them")
    } else if let Some(unnamed) = types.find(types::has_impl_trait) {
        refuse(&unnamed, "a remote task cannot use `impl Trait` here, because its worker has to know the type; name it")
    } else if let Some(param) = task.params.iter().find(|param| !matches!(*param.written.pat, Pat::Ident(_))) {
        refuse(&param.written.pat, "a remote task's arguments are sent by name; give this parameter one")
    } else if let Some(cfg) = task.params.iter().flat_map(Param::cfgs).next() {
        refuse(cfg, "every build of a remote task must have the same parameters; take an `Option` instead")
    } else {
        task.options.remote.check_feature()
    }
}

/// Whether it is `self: &Arc<Self>` or `self: Arc<Self>`.
fn is_shared(receiver: &syn::Receiver) -> bool {
    let ReceiverKind::Typed(_, ty) = &receiver.kind else { return false };
    match peel(ty) {
        Type::Reference(it) => it.lifetime.is_none() && types::is_arc(&it.elem),
        other => types::is_arc(other),
    }
}
