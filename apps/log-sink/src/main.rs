fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&log_sink::APP)
}
