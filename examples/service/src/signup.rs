//! `POST /signup`: hands over the two tasks, and answers at once.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use offhand::TaskError;
use serde::Deserialize;
use serde_json::json;
use tracing::{info, info_span, warn};
use uuid::Uuid;

use crate::jobs::{AvatarHandle, Jobs};
use crate::mailer::Mailer;
use crate::tasks::{draw_avatar, send_welcome};

const MAX_BODY_BYTES: usize = 4096;
const MAX_NAME_CHARS: usize = 100;

#[derive(Deserialize)]
struct Signup {
    name: String,
    email: String,
}

pub fn routes(mailer: Arc<Mailer>, jobs: Arc<Jobs>) -> Router {
    Router::new()
        .route("/signup", post(sign_up))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state((mailer, jobs))
}

async fn sign_up(State((mailer, jobs)): State<(Arc<Mailer>, Arc<Jobs>)>, Json(signup): Json<Signup>) -> Response {
    if let Err(fault) = signup.check() {
        return (StatusCode::UNPROCESSABLE_ENTITY, fault).into_response();
    }
    let id = Uuid::now_v7();
    // Nothing below awaits, so no request is dropped between handing over its tasks and answering.
    let _span = info_span!("request", %id).entered();
    match hand_over(&mailer, &signup) {
        Ok(avatar) => {
            jobs.insert(id, avatar);
            info!("accepted the sign-up");
            let answer = json!({ "id": id, "name": signup.name, "job": format!("/jobs/{id}") });
            (StatusCode::ACCEPTED, Json(answer)).into_response()
        }
        Err(error) => {
            warn!("refused the sign-up: {error}");
            (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "1")], "too busy; try again in a second")
                .into_response()
        }
    }
}

/// The mail goes last, since it cannot be taken back: a refused request never sends one.
fn hand_over(mailer: &Arc<Mailer>, signup: &Signup) -> Result<AvatarHandle, TaskError> {
    let avatar = draw_avatar(&signup.name).accepted()?;
    if let Err(error) = send_welcome(mailer, &signup.name, &signup.email).accepted() {
        avatar.cancel();
        return Err(error);
    }
    Ok(avatar)
}

impl Signup {
    fn check(&self) -> Result<(), String> {
        if self.name.trim().is_empty() || self.name.chars().count() > MAX_NAME_CHARS {
            return Err(format!("name must have 1 to {MAX_NAME_CHARS} characters"));
        }
        if self.name.contains(char::is_control) {
            return Err("name must be one line, without control characters".into());
        }
        match self.email.parse::<lettre::Address>() {
            Ok(_) => Ok(()),
            Err(error) => Err(format!("email must look like ann@example.com: {error}")),
        }
    }
}
