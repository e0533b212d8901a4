fn main() -> std::process::ExitCode {
    lumbridge_cli::main()
}
