fn main() -> std::process::ExitCode {
    lumbridge_sandbox::inside::main().unwrap_or_else(lumbridge_keeper::main)
}
