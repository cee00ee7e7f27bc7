fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&transform_processor::APP)
}
