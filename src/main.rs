//! The `skillstow` command.

fn main() -> std::process::ExitCode {
    skillstow::main()
}
