fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&http_source::APP)
}
