//! MCP's streamable HTTP transport at `/mcp`. Each MCP session has a shell of its own.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::IntoResponse;
use axum::routing::any;
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::{App, sessions};
use crate::frontends::mcp::Server;

pub fn routes(app: &App) -> Router<App> {
    let mut manager = LocalSessionManager::default();
    manager.session_config.keep_alive = Some(Duration::from_secs(app.service.cli.session_idle));
    // The guard has checked the host and the size.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_max_request_body_bytes(usize::MAX);
    let (manager, app) = (Arc::new(manager), app.clone());
    let transport = StreamableHttpService::new(move || Ok(Server::over_http(app.session()?)), manager.clone(), config);
    let handler = async move |State(app): State<App>, request: Request| {
        let most = app.service.cli.max_sessions;
        if !request.headers().contains_key("mcp-session-id") && manager.sessions.read().await.len() as u64 >= most {
            return sessions::too_many(most).into_response();
        }
        let only_listens = request.method() == Method::GET;
        let response = transport.handle(request).await.map(Body::new);
        // Such a stream has no end of its own, and must not keep the server from stopping.
        let until_stopped = |body: Body| Body::from_stream(body.into_data_stream().take_until(app.service.stopping()));
        if only_listens { response.map(until_stopped) } else { response }
    };
    Router::new().route("/mcp", any(handler))
}
