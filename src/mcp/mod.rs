//! The MCP server, which offers two tools and the skills extension. What may be served is decided
//! in
//! `serve`, not here.

mod skills;
mod tools;

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, GetSkillRequestParams, GetSkillResult,
    Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt as _};

use crate::home::Home;
use crate::serve::audience::Audience;
use crate::util::error::{Error, ErrorKind, Result};

const INSTRUCTIONS: &str = "This server holds the user's library of skills: tested procedures for \
particular tools and tasks. Before starting a task that may have one, call skill_search.";

type Opener = Box<dyn Fn() -> Result<Home> + Send + Sync>;

type Context = RequestContext<RoleServer>;

type Answer<T> = Result<T, ErrorData>;

struct Server {
    open: Arc<Opener>,
    audience: Arc<Audience>,
}

/// Answers on standard input and output until the client hangs up.
pub(crate) fn serve(open: Opener, audience: Audience) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let server = Server {
        open: Arc::new(open),
        audience: Arc::new(audience),
    };
    let outcome = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => running
                .waiting()
                .await
                .map(drop)
                .map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    // Do not wait for the runtime's threads: a read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome.map_err(|cause| {
        Error::invalid(
            format!("the MCP session failed: {cause:.300}"),
            "`skillstow connect AGENT` has an agent run this command",
        )
    })
}

impl Server {
    /// Runs `work` on a thread that may block. The home is opened afresh each time, so that a
    /// revocation holds from the next request.
    async fn with_home<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Home, &Audience) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let open = Arc::clone(&self.open);
        let audience = Arc::clone(&self.audience);
        let outcome = tokio::task::spawn_blocking(move || work(&open()?, &audience)).await;
        outcome.unwrap_or_else(|error| Err(std::io::Error::other(error).into()))
    }
}

fn protocol_error(error: Error) -> ErrorData {
    let message = error.with_next_step();
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::InvalidInput => ErrorData::invalid_params(message, None),
        _ => ErrorData::internal_error(message, None),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_resources()
                .enable_skills()
                .build(),
        )
        .with_server_info(Implementation::new("skillstow", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListToolsResult> {
        Ok(ListToolsResult::with_all_items(tools::all())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(&self, call: CallToolRequestParams, _: Context) -> Answer<CallToolResponse> {
        let tool = tools::find(&call.name).ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool `{:.80}`", call.name), None)
        })?;
        let arguments = call.arguments.unwrap_or_default();
        let outcome = self
            .with_home(move |home, audience| tool(home, audience, &arguments))
            .await;
        Ok(tools::result(outcome).into())
    }

    /// Lists nothing. Skills have a list of their own, and all their files would flood a client.
    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListResourcesResult> {
        Ok(ListResourcesResult::with_all_items(Vec::new())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn list_skills(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Answer<ListSkillsResult> {
        let listed = self
            .with_home(move |home, audience| {
                skills::list(home, audience, page.and_then(|page| page.cursor))
            })
            .await;
        Ok(listed
            .map_err(protocol_error)?
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn get_skill(&self, asked: GetSkillRequestParams, _: Context) -> Answer<GetSkillResult> {
        let skill = self
            .with_home(move |home, audience| skills::get(home, audience, &asked.uri))
            .await;
        Ok(GetSkillResult::new(skill.map_err(protocol_error)?)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn read_resource(
        &self,
        asked: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        let read = self
            .with_home(move |home, audience| skills::read(home, audience, &asked.uri))
            .await
            .map_err(|error| match error.kind() {
                // rmcp gives this the code of the protocol's revision.
                ErrorKind::NotFound => ErrorData::resource_not_found(error.to_string(), None),
                _ => protocol_error(error),
            })?;
        Ok(read
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private)
            .into())
    }
}
