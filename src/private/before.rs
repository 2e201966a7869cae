//! Calls the function of `#[enable_async(before = path)]`.

use std::error::Error;

use offhand_core::BoxError;

use offhand_core::hooks::startup::exit_unstarted;

/// `Shape` only keeps the impls apart, which would otherwise overlap. The compiler infers it.
#[diagnostic::on_unimplemented(
    message = "`before` takes a plain function without arguments that returns `()` or a `Result`",
    label = "this has another shape",
    note = "wrap it in a `fn set_up()` or a `fn set_up() -> Result<(), offhand::BoxError>`, and write `before = set_up`",
    note = "the function cannot be `async`, and its error must convert to `offhand::BoxError`"
)]
pub trait Before<Shape> {
    fn call(self) -> Result<(), Box<dyn Error>>;
}

#[diagnostic::do_not_recommend]
impl<F: FnOnce()> Before<()> for F {
    fn call(self) -> Result<(), Box<dyn Error>> {
        self();
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> Result<T, E>, T, E: Into<BoxError>> Before<BoxError> for F {
    fn call(self) -> Result<(), Box<dyn Error>> {
        self().map(drop).map_err(|error| error.into() as _)
    }
}

#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> Result<T, Box<dyn Error>>, T> Before<Box<dyn Error>> for F {
    fn call(self) -> Result<(), Box<dyn Error>> {
        self().map(drop)
    }
}

/// If `function` fails, this prints the error and its sources, and exits with status 1.
pub fn call_before<Shape>(name: &str, function: impl Before<Shape>) {
    if let Err(error) = function.call() {
        let mut causes: Vec<_> =
            std::iter::successors(Some(&*error), |&error| error.source()).map(ToString::to_string).collect();
        // Many errors repeat the text of their source.
        causes.dedup_by(|source, outer| outer.contains(&**source));
        exit_unstarted(format_args!("`{name}` failed: {}", causes.join(": ")));
    }
}
