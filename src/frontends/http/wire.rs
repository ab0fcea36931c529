//! Reading requests and reporting failures, alike on every route.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use crate::error::{Code, Error};

pub type Answer<T> = Result<Json<T>, Failure>;

/// Why a request failed.
#[derive(Serialize, ToSchema)]
pub struct Failure {
    #[serde(skip)]
    pub status: StatusCode,
    pub error: String,
    /// The class of a file's error, such as `not_found` or `read_only`.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
}

impl Failure {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Failure {
        Failure { status, error: error.into(), kind: None }
    }

    pub fn bad_request(error: impl Into<String>) -> Failure {
        Failure::new(StatusCode::BAD_REQUEST, error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let status = match error.code() {
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Exists | Code::NotEmpty | Code::Conflict => StatusCode::CONFLICT,
            Code::PermissionDenied | Code::NotPermitted | Code::ReadOnly => StatusCode::FORBIDDEN,
            Code::Unsupported => StatusCode::NOT_IMPLEMENTED,
            Code::Unavailable | Code::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            Code::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            Code::Limit | Code::NoSpace => StatusCode::INSUFFICIENT_STORAGE,
            Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Failure { status, error: error.to_string(), kind: Some(error.code().kind()) }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Json(self)).into_response()
    }
}

/// A JSON body. In a request it may have any content type, so that `curl -d` is enough.
pub struct Json<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<T> {
        let body =
            Bytes::from_request(request, state).await.map_err(|error| Failure::bad_request(error.body_text()))?;
        serde_json::from_slice(&body)
            .map(Json)
            .map_err(|error| Failure::bad_request(format!("bad request body: {error}")))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

/// A query string.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Query<T>, Failure> {
        let parsed = axum::extract::Query::try_from_uri(&parts.uri);
        parsed.map(|query| Query(query.0)).map_err(|error| Failure::bad_request(error.body_text()))
    }
}

/// A header's value, or nothing if it is missing or is not text.
pub fn header_text(headers: &header::HeaderMap, name: impl header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
