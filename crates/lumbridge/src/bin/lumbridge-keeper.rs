fn main() -> std::process::ExitCode {
    lumbridge_keeper::main()
}
