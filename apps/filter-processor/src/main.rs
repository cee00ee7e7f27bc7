fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&filter_processor::APP)
}
