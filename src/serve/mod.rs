//! Serving skills to agents: search, the hook and the offers of the MCP server.

pub(crate) mod audience;
pub(crate) mod connect;
pub(crate) mod file_info;
mod hidden;
pub(crate) mod offers;
mod own_program;
pub(crate) mod ranking;
pub(crate) mod turn;
