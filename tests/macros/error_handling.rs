//! Async code that handled errors before `#[async_task]` was added still sees them afterwards.
//!
//! The lines that stop compiling are in `executor-macros/tests/ui/error_handling.rs`.

use std::error::Error;
use std::io;

use offhand::BoxError;

use crate::support::block_on;

#[derive(Debug, thiserror::Error)]
pub enum MailError {
    #[error("the mail was refused")]
    Refused(#[source] io::Error),
}

pub fn refused() -> MailError {
    MailError::Refused(io::Error::other("mailbox full"))
}

/// The texts of an error and of its sources.
fn chain(error: &(dyn Error + 'static)) -> Vec<String> {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect()
}

/// Compiles the same callers twice: for `send` as it was written, and with only the attribute added.
macro_rules! with_and_without_the_attribute {
    ($name:ident: $error:ty = $make:expr, has $texts:expr, converts to [$($target:ident),*]) => {
        mod $name {
            with_and_without_the_attribute!(@ without [] $error, $make, $texts, $($target)*);
            with_and_without_the_attribute!(@ with [#[offhand::async_task]] $error, $make, $texts, $($target)*);
        }
    };
    (@ $module:ident [$($attribute:tt)*] $error:ty, $make:expr, $texts:expr, $($target:ident)*) => {
        mod $module {
            use super::super::*;

            $($attribute)*
            async fn send() -> Result<(), $error> {
                std::future::ready(Err($make)).await
            }

            #[test]
            fn match_if_let_and_is_ok_see_the_failure() {
                block_on(async {
                    let matched = match send().await {
                        Ok(_) => "sent".to_owned(),
                        Err(error) => error.to_string(),
                    };
                    let mut seen = None;
                    if let Err(error) = send().await {
                        seen = Some(error.to_string());
                    }
                    let is_ok = send().await.is_ok();
                    assert_eq!((&*matched, seen.as_deref(), is_ok), ($texts[0], Some($texts[0]), false));
                });
            }

            $(#[test]
            fn $target() {
                async fn caller() -> Result<(), targets::$target::Error> {
                    send().await?;
                    Ok(())
                }
                assert_eq!(targets::$target::texts(&block_on(caller()).unwrap_err()), $texts);
            })*
        }
    };
}

/// The error types that `?` converts to.
mod targets {
    pub mod question_mark_to_box {
        pub type Error = offhand::BoxError;

        pub fn texts(error: &Error) -> Vec<String> {
            super::super::chain(&**error)
        }
    }

    pub mod question_mark_to_anyhow {
        pub type Error = anyhow::Error;

        pub fn texts(error: &Error) -> Vec<String> {
            super::super::chain(&**error)
        }
    }

    pub mod question_mark_to_io {
        pub type Error = std::io::Error;

        pub fn texts(error: &Error) -> Vec<String> {
            super::super::chain(error)
        }
    }
}

const TEXTS: [&str; 2] = ["the mail was refused", "mailbox full"];

with_and_without_the_attribute!(io_error: io::Error = io::Error::other(refused()), has TEXTS,
    converts to [question_mark_to_box, question_mark_to_anyhow, question_mark_to_io]);
with_and_without_the_attribute!(box_error: BoxError = refused().into(), has TEXTS,
    converts to [question_mark_to_box]);
with_and_without_the_attribute!(anyhow_error: anyhow::Error = refused().into(), has TEXTS,
    converts to [question_mark_to_box, question_mark_to_anyhow]);
with_and_without_the_attribute!(thiserror_enum: MailError = refused(), has TEXTS,
    converts to [question_mark_to_box, question_mark_to_anyhow]);
with_and_without_the_attribute!(string: String = "no".to_owned(), has ["no"],
    converts to [question_mark_to_box]);

#[test]
fn an_io_error_converts_back_to_itself_and_any_other_is_wrapped() {
    #[offhand::async_task]
    fn open() -> io::Result<()> {
        Err(io::Error::from_raw_os_error(2))
    }

    #[offhand::async_task]
    fn send() -> anyhow::Result<()> {
        Err(refused().into())
    }

    assert_eq!(io::Error::from(open().join().unwrap_err()).raw_os_error(), Some(2));
    assert_eq!(chain(&io::Error::from(send().join().unwrap_err())), TEXTS);
}

#[test]
fn downcasting_to_the_bodys_error_needs_flatten() {
    #[offhand::async_task]
    fn send() -> anyhow::Result<()> {
        Err(refused().into())
    }

    let converted = anyhow::Error::from(send().join().unwrap_err());
    assert!(converted.is::<offhand::TaskError<anyhow::Error>>() && !converted.is::<MailError>());
    assert!(send().flatten().join().unwrap_err().is::<MailError>());
}
