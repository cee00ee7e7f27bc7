fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&splitter_processor::APP)
}
