//! One test binary, since linking several would cost more than running them.

mod beside_spring;
mod bindings;
mod chaos;
mod chart;
mod command_line;
mod data_flow;
mod data_quality;
mod dead_letters;
mod dedup;
mod dedup_on_kafka;
mod dedup_time;
mod delivery;
mod filter_and_transform;
mod gdelt;
mod http;
mod launch_cases;
mod metadata;
mod monitoring;
mod packaging;
mod reference_streams;
mod run_once;
mod secured;
mod splitter;
mod state_dir;
mod support;
mod windows;
