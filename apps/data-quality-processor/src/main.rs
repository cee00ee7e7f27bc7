fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&data_quality_processor::APP)
}
