//! The images and the chart, on the cluster that `scripts/test-cluster` starts.

mod broker;
mod data_flow;

mod images;
mod namespace;
#[path = "../suite/data_flow/stand_in.rs"]
#[expect(dead_code, reason = "the suite uses the rest")]
mod stand_in;
mod streams;
mod values;
