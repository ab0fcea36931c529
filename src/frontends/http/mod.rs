//! `grasp serve --http`: the routes, and the connections that they are served on.

mod afs;
mod aup;
mod browse;
mod buckets;
mod guard;
mod mcp;
mod openfs;
mod pages;
mod sessions;
mod streaming;
mod wire;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::get;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use self::sessions::Sessions;
use self::wire::Failure;
use super::serve::{Connection, Listener, Service, off_thread};
use super::setup;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::vfs::Fs;

/// How long a connection may take over the head of its next request.
const IDLE_TIME: Duration = Duration::from_secs(60);

/// What the handlers share.
struct Web {
    service: Arc<Service>,
    is_loopback: bool,
    sessions: Sessions,
    /// The mounts with a `/tmp`, for actions to leave their output in.
    workshop: Fs,
}

type App = Arc<Web>;

impl Web {
    /// A new shell, with the command line's options.
    fn session(&self) -> Result<Session> {
        setup::session(&self.service.cli, &self.service.namespace)
    }

    /// Runs work on the mounts as one turn. The audit log calls it `description`, unless that is `None`.
    async fn with_files<T: Send + 'static>(
        &self,
        description: impl Into<Option<String>>,
        work: impl FnOnce(&Fs) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (service, description) = (self.service.clone(), description.into());
        off_thread(move |cancel| service.turn("http", &cancel, || (description, work(&service.files)))).await
    }
}

/// Checks the settings, and returns the server.
pub fn serve(service: Arc<Service>, listener: Listener) -> Result<impl Future<Output = ()> + Send> {
    let address = listener.address().ok_or_else(|| Error::usage("--http takes HOST:PORT, not a path"))?;
    let app = Arc::new(Web {
        is_loopback: address.ip().is_loopback(),
        sessions: Sessions::new(&service.cli),
        workshop: service.namespace.files(),
        service,
    });
    app.session()?;
    let router = router(&app);
    Ok(async move {
        let serving = listener.run(&app.service, |connection| converse(app.clone(), router.clone(), connection));
        tokio::select! { () = serving => {}, () = app.sessions.expire() => {} }
        app.sessions.end_all().await;
    })
}

fn router(app: &App) -> Router {
    let groups = [openfs::routes(), buckets::routes(), sessions::routes(), browse::routes(), afs::routes()];
    let (router, document) = groups.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge).split_for_parts();
    let document = Arc::new(finish(document));
    router
        .route("/openapi.json", get(move || std::future::ready(axum::Json(OpenApi::clone(&document)))))
        .merge(buckets::aliases())
        .merge(mcp::routes(app))
        .merge(pages::routes())
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "no such route; /openapi.json lists them"))
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::admit))
        .with_state(app.clone())
}

fn finish(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("grasp", env!("CARGO_PKG_VERSION"));
    document.info.description = Some(env!("CARGO_PKG_DESCRIPTION").into());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    document
}

async fn converse(app: App, router: Router, Connection { stream, slot }: Connection) {
    let router = TowerToHyperService::new(router);
    let handler = service_fn(move |mut request: hyper::Request<Incoming>| {
        // A WebSocket outlives this function, and takes the connection's place with it.
        request.extensions_mut().insert(slot.clone());
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), handler).with_upgrades());
    // A connection that fails concerns only its client, who has gone.
    tokio::select! {
        _ = connection.as_mut() => return,
        () = app.service.stopping() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
