//! One session with a server, and what the server has listed in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{ClientConfig, ErrorCode, Implementation, PaginatedRequestParams};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientCacheConfig, ClientHandler, Peer, RoleClient, ServiceError, ServiceExt};
use serde::Serialize;
use serde_json::Value;

use super::catalog::{Item, Section};
use super::child::{Child, Program};
use crate::error::{Code, Error, Result};
use crate::providers::net::api::Api;
use crate::providers::net::{Answer, Retry, client, failure, runtime, wait};
use crate::providers::snapshot::{Recent, Snapshot};

/// How long a list is trusted if the server does not say that it has changed.
const LIST_LIFETIME: Duration = Duration::from_secs(60);

pub enum Endpoint {
    Program(Program),
    Http(Api),
}

impl Endpoint {
    pub fn scrub(&self, text: &str) -> String {
        match self {
            Endpoint::Program(program) => program.scrub(text),
            Endpoint::Http(api) => api.scrub(text),
        }
    }

    /// The error for a session that broke, with what the server said as it ended.
    fn broken(&self, what: &str, cause: &dyn std::error::Error, child: Option<&Child>) -> Error {
        let cause = child.and_then(Child::last_words).unwrap_or_else(|| failure(cause).message().to_owned());
        Error::unavailable(format!("{what}: {}", self.scrub(&cause)))
    }
}

/// Notes which sections the server says have changed.
#[derive(Default)]
struct Listener([AtomicBool; 3]);

impl Listener {
    fn set_changed(&self, section: Section, changed: bool) -> bool {
        self.0[section as usize].swap(changed, Ordering::Relaxed)
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("grasp", env!("CARGO_PKG_VERSION")))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.set_changed(Section::Tools, true);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.set_changed(Section::Prompts, true);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.set_changed(Section::Resources, true);
    }
}

type Service = RunningService<RoleClient, Listener>;

fn connect(api: &Api, timeout: Duration) -> Result<Result<Service, ClientInitializeError>> {
    let headers = api.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    let config = StreamableHttpClientTransportConfig::with_uri(api.url.as_str()).custom_headers(headers);
    let attempt = || {
        let transport = StreamableHttpClientTransport::with_client(client()?.clone(), config.clone());
        wait(timeout, async { Ok(Listener::default().serve(transport).await) })
    };
    Retry::Safe.run(attempt, |service| match service {
        Err(ClientInitializeError::TransportError { error, .. }) => judge(error),
        _ => Answer::Final,
    })
}

/// What an HTTP server said to a message that could not be sent.
fn judge(failure: &DynamicTransportError) -> Answer<'_> {
    match failure.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::HttpStatus(said)) => Answer::Status(said.status, said.retry_after.as_deref()),
        Some(StreamableHttpError::Client(error)) if !error.is_connect() => Answer::Broken,
        _ => Answer::Final,
    }
}

pub struct Connection {
    /// It is dropped first, which closes the child's stdin and so asks it to end.
    service: Service,
    child: Option<Arc<Child>>,
    endpoint: Arc<Endpoint>,
    timeout: Duration,
    failed: AtomicBool,
    catalogs: [Recent<Snapshot<Item>>; 3],
}

impl Connection {
    pub fn open(endpoint: &Arc<Endpoint>, timeout: Duration) -> Result<Connection> {
        let _context = runtime()?.enter();
        let (child, service) = match &**endpoint {
            Endpoint::Program(program) => {
                let (child, pipes) = program.start()?;
                let service = wait(timeout, async { Ok(Listener::default().serve(pipes).await) })?;
                (Some(child), service)
            }
            Endpoint::Http(api) => (None, connect(api, timeout)?),
        };
        let service =
            service.map_err(|error| endpoint.broken("cannot connect to the server", &error, child.as_deref()))?;
        // rmcp would otherwise answer from its own cache when the server is down.
        wait(timeout, async {
            service.peer().set_response_cache_config(ClientCacheConfig::disabled()).await;
            Ok(())
        })?;
        let catalogs = Section::ALL.map(|_| Recent::new(LIST_LIFETIME));
        Ok(Connection { service, child, endpoint: endpoint.clone(), timeout, failed: false.into(), catalogs })
    }

    pub fn is_alive(&self) -> bool {
        !self.failed.load(Ordering::Relaxed)
            && !self.service.peer().is_transport_closed()
            && !self.child.as_ref().is_some_and(|child| child.ends_within(Duration::ZERO))
    }

    fn greeting(&self) -> Value {
        serde_json::to_value(self.service.peer().peer_info().as_deref()).unwrap_or_default()
    }

    /// What the server tells agents of itself.
    pub fn instructions(&self) -> String {
        self.greeting()["instructions"].as_str().unwrap_or_default().to_owned()
    }

    /// Makes one request, and gives its result as it was on the wire.
    pub fn ask<T: Serialize>(
        &self,
        retry: Retry,
        request: impl AsyncFn(&Peer<RoleClient>) -> Result<T, ServiceError>,
    ) -> Result<Value> {
        let attempt = || wait(self.timeout, async { Ok(request(self.service.peer()).await) });
        let answer = retry.run(attempt, |answer| match answer {
            Err(ServiceError::TransportSend(failure)) => judge(failure),
            _ => Answer::Final,
        });
        let answer = answer.and_then(|answer| {
            answer.map_err(|error| match error {
                ServiceError::McpError(refusal) => {
                    let code = match refusal.code {
                        ErrorCode::RESOURCE_NOT_FOUND => Code::NotFound,
                        ErrorCode::METHOD_NOT_FOUND => Code::Unsupported,
                        _ => Code::Invalid,
                    };
                    Error::new(code, self.endpoint.scrub(&refusal.message))
                }
                error => {
                    self.endpoint.broken("the server failed before it had answered", &error, self.child.as_deref())
                }
            })
        });
        self.failed.fetch_or(answer.as_ref().is_err_and(|error| error.code() == Code::Unavailable), Ordering::Relaxed);
        serde_json::to_value(answer?).map_err(Error::unavailable)
    }

    pub fn catalog(&self, section: Section) -> Result<Arc<Snapshot<Item>>> {
        let catalog = &self.catalogs[section as usize];
        if self.service.service().set_changed(section, false) {
            catalog.expire()?;
        }
        catalog.get(|_| Ok(section.files(&self.list(section)?)))
    }

    fn list(&self, section: Section) -> Result<Vec<Value>> {
        let (mut listed, mut cursors) = (Vec::new(), indexmap::IndexSet::<String>::new());
        while !self.greeting()["capabilities"][section.name()].is_null() {
            let from = Some(PaginatedRequestParams::default().with_cursor(cursors.last().cloned()));
            let mut page = match section {
                Section::Tools => self.ask(Retry::Safe, async |peer| peer.list_tools(from.clone()).await),
                Section::Prompts => self.ask(Retry::Safe, async |peer| peer.list_prompts(from.clone()).await),
                Section::Resources => self.ask(Retry::Safe, async |peer| peer.list_resources(from.clone()).await),
            }?;
            listed.extend(page[section.name()].as_array_mut().map(std::mem::take).unwrap_or_default());
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            if !cursors.insert(cursor.to_owned()) {
                return Err(Error::unavailable("the server's pages go round in a circle"));
            }
        }
        Ok(listed)
    }
}
