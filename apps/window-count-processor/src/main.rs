fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&window_count_processor::APP)
}
