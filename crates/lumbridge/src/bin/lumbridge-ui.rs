fn main() -> std::process::ExitCode {
    lumbridge_ui::main()
}
