fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&dedup_processor::APP)
}
