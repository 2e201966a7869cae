//! Callers that were right before the attribute was added, and that depend on the error's exact type.

use std::io;

use offhand::{BoxError, async_task};

#[derive(Debug, thiserror::Error)]
enum MailError {
    #[error("refused")]
    Refused,
}

macro_rules! failing {
    ($($name:ident: $error:ty = $make:expr;)*) => {$(
        #[async_task]
        async fn $name() -> Result<(), $error> {
            Err($make)
        }
    )*};
}

failing! {
    with_io: io::Error = io::Error::other("no");
    with_box: BoxError = "no".into();
    with_anyhow: anyhow::Error = anyhow::anyhow!("no");
    with_enum: MailError = MailError::Refused;
    with_string: String = String::new();
}

async fn match_on_a_variant() -> bool {
    matches!(with_enum().await, Err(MailError::Refused))
}

async fn compare_an_io_kind() -> bool {
    with_io().await.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

async fn downcast() {
    if let Err(error) = with_box().await {
        error.is::<MailError>();
    }
    if let Err(error) = with_anyhow().await {
        error.is::<MailError>();
    }
}

async fn pass_on_an_enum() -> Result<(), MailError> {
    with_enum().await?;
    Ok(())
}

async fn pass_on_a_string() -> Result<(), String> {
    with_string().await?;
    Ok(())
}

fn main() {}
