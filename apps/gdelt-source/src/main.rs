fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&gdelt_source::APP)
}
