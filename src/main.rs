//! The `skillstow` command.

mod cli;
#[cfg(feature = "mcp")]
mod mcp;
mod printable;
#[cfg(feature = "tui")]
mod tui;

fn main() -> std::process::ExitCode {
    cli::main()
}
