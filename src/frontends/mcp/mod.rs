//! The MCP server: one tool, `shell`, on one session, and the session's files as resources.

mod resources;
mod tool;

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::io::stdio_pipes;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::error::{Code, Error, Result};
use crate::session::{Call, Session};
use crate::vfs::Fs;

/// Serves one client on stdin and stdout, until it leaves.
pub fn serve_stdio(session: Session) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let running = Server::new(session).serve(stdio_pipes()).await;
        running.map_err(Error::unavailable)?.waiting().await.map(drop).map_err(Error::unavailable)
    });
    runtime.shutdown_background();
    served
}

/// One client's server.
#[derive(Clone)]
pub struct Server {
    session: Session,
    /// Keeps calls in the order that they came, and lets one that is waiting be cancelled.
    turn: Arc<tokio::sync::Mutex<()>>,
    latest_version: ProtocolVersion,
}

impl Server {
    pub fn new(session: Session) -> Server {
        Server { session, turn: Arc::default(), latest_version: ProtocolVersion::LATEST }
    }

    /// Over HTTP the later versions have no sessions, so a shell could not last from call to call.
    #[cfg(feature = "serve")]
    pub fn over_http(session: Session) -> Server {
        Server { latest_version: ProtocolVersion::LATEST_WITH_INITIALIZE, ..Server::new(session) }
    }

    /// Runs blocking work on the session's files.
    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Fs) -> Result<T> + Send + 'static,
    ) -> Result<T, ErrorData> {
        let files = self.session.files();
        let done = tokio::task::spawn_blocking(move || work(&files)).await.map_err(Error::unavailable);
        done.flatten().map_err(|error| match error.code() {
            Code::NotFound => ErrorData::resource_not_found(error.to_string(), None),
            Code::Invalid => ErrorData::invalid_params(error.to_string(), None),
            _ => ErrorData::internal_error(error.to_string(), None),
        })
    }
}

type Context = RequestContext<RoleServer>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("grasp", env!("CARGO_PKG_VERSION")))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&self.latest_version).into()
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![tool::describe(&self.session.files())]))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME {
            return Err(ErrorData::invalid_params(
                format!("unknown tool '{}'; the only one is '{}'", request.name, tool::NAME),
                None,
            ));
        }
        let call: Call = match serde_json::from_value(request.arguments.unwrap_or_default().into()) {
            Ok(call) => call,
            Err(error) => return Ok(tool::refusal(&error.to_string()).into()),
        };
        if call.command.trim_ascii().is_empty() {
            return Ok(tool::refusal("the command is empty").into());
        }
        let run = async {
            let _turn = self.turn.lock().await;
            self.session.call_async(call).await
        };
        // Dropping the call cancels it.
        Ok(context
            .ct
            .run_until_cancelled(run)
            .await
            .map_or_else(|| tool::refusal("cancelled"), |reply| tool::result(&reply))
            .into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.with_files(move |files| resources::list(files, page.and_then(|page| page.cursor).as_deref())).await
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(vec![resources::template()]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.with_files(move |files| resources::read(files, request.uri)).await.map(Into::into)
    }
}
