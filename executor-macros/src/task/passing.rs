//! How an argument gets from the caller to the body, decided from its type.

use quote::ToTokens;
use syn::{Error, Result, Type, TypeImplTrait, TypeParamBound, TypeReference, parse_quote};

use crate::types::{self, peel};

pub enum Passing {
    /// Owned or `'static`: moved as it is.
    Moved,
    /// `&T`: the task owns a `T` and lends it to the body.
    Lent(Loan),
    /// `Option<&T>`
    LentIfSome(Loan),
    /// `impl Into<U>`: converted to this `U` at the call.
    Converted(Type),
    /// `impl AsRef<U>`: this `U` is copied at the call.
    Viewed(Type),
}

pub struct Loan {
    /// The `T` of `&T`.
    pub referent: Type,
    pub source: Source,
}

/// Where a task gets its own `T` from.
pub enum Source {
    /// Text, a slice or a path is copied.
    Copy,
    /// Anything else must be a `SharedHandle`, and is cloned.
    Handle,
}

impl Passing {
    pub fn of(ty: &Type) -> Result<Self> {
        if let Some(reference) = short_reference(ty) {
            return Loan::of(reference).map(Self::Lent);
        }
        if let Type::Path(path) = peel(ty)
            && let Some(reference) = types::sole_argument(&path.path, "Option").and_then(short_reference)
        {
            return Loan::of(reference).map(Self::LentIfSome);
        }
        refuse_borrows(ty)?;
        Ok(match peel(ty) {
            Type::ImplTrait(bounds) => Self::of_impl_trait(bounds).unwrap_or(Self::Moved),
            _ => Self::Moved,
        })
    }

    /// A conversion loses the argument's type, so it is done only if the body can rely on no
    /// other trait.
    fn of_impl_trait(ty: &TypeImplTrait) -> Option<Self> {
        let mut bounds = ty
            .bounds
            .iter()
            .filter(|bound| !matches!(bound, TypeParamBound::Trait(it) if types::ends_in(&it.path, &["Send", "Sync"])));
        let (Some(TypeParamBound::Trait(bound)), None) = (bounds.next(), bounds.next()) else {
            return None;
        };
        if let Some(target) = types::sole_argument(&bound.path, "Into") {
            return Some(Self::Converted(target.clone()));
        }
        types::sole_argument(&bound.path, "AsRef")
            .filter(|target| is_copied(target))
            .map(|target| Self::Viewed(target.clone()))
    }

    /// The owned type that a remote call carries, for an argument written as `written`.
    pub fn owned_type(&self, written: &Type) -> Type {
        match self {
            Self::Moved => written.clone(),
            Self::Lent(loan) => loan.owned_type(),
            Self::LentIfSome(loan) => {
                let owned = loan.owned_type();
                parse_quote!(::core::option::Option<#owned>)
            }
            Self::Converted(target) => target.clone(),
            Self::Viewed(target) => boxed(target),
        }
    }

    /// The element type, if a slice is copied.
    pub fn copied_element(&self) -> Option<&Type> {
        let (Self::Lent(Loan { referent, .. }) | Self::LentIfSome(Loan { referent, .. }) | Self::Viewed(referent)) =
            self
        else {
            return None;
        };
        match peel(referent) {
            Type::Slice(slice) => Some(&slice.elem),
            _ => None,
        }
    }
}

impl Loan {
    fn of(reference: &TypeReference) -> Result<Self> {
        let referent = &*reference.elem;
        if reference.mutability.is_some() {
            return Err(Error::new_spanned(
                reference,
                "a task cannot take `&mut`, because the caller goes on while it runs; \
                 take the value and return it, or share it as `&Arc<Mutex<_>>`",
            ));
        }
        if let Type::TraitObject(_) = peel(referent) {
            return Err(Error::new_spanned(
                reference,
                "a task cannot keep a borrowed trait object; \
                 take `&Arc<dyn Trait + Send + Sync>` or `Box<dyn Trait + Send>`",
            ));
        }
        refuse_borrows(referent)?;
        let source = if is_copied(referent) { Source::Copy } else { Source::Handle };
        Ok(Self { referent: referent.clone(), source })
    }

    fn owned_type(&self) -> Type {
        match self.source {
            Source::Copy => boxed(&self.referent),
            Source::Handle => self.referent.clone(),
        }
    }
}

/// A reference that may end before the task does.
fn short_reference(ty: &Type) -> Option<&TypeReference> {
    match peel(ty) {
        Type::Reference(it) if !types::is_static(it.lifetime.as_ref()) => Some(it),
        _ => None,
    }
}

fn is_copied(referent: &Type) -> bool {
    match peel(referent) {
        Type::Slice(_) => true,
        Type::Path(it) => {
            types::ends_in(&it.path, &["str", "Path", "OsStr", "CStr"])
                && it.path.segments.iter().all(|segment| segment.arguments.is_none())
        }
        _ => false,
    }
}

/// Whether a short copy can stand in the call's own block. Other slices may need their elements dropped.
pub fn is_plain(copied: &Type) -> bool {
    const NUMBERS: [&str; 12] = ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64"];
    match peel(copied) {
        Type::Slice(slice) => types::as_ident(&slice.elem).is_some_and(|name| NUMBERS.iter().any(|it| name == it)),
        _ => true,
    }
}

fn boxed(ty: &impl ToTokens) -> Type {
    parse_quote!(::std::boxed::Box<#ty>)
}

fn refuse_borrows(ty: &Type) -> Result<()> {
    types::first_borrow(ty).map_or(Ok(()), |borrow| {
        Err(Error::new_spanned(
            borrow,
            "this borrow may end before the task runs, and cannot be copied inside another type; \
             use an owned type (`String` for `&str` or `Cow<str>`), or a `'static` lifetime",
        ))
    })
}
