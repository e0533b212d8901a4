fn main() -> std::process::ExitCode {
    lumbridge_daemon::main()
}
