//! What the `ferroflow` command does, apart from reading its command line.

mod bridge;
pub mod catalog;
pub mod dataflow;
pub mod dead_letters;
pub mod metadata;
pub mod reset;
pub mod stream;
pub mod values;
mod yaml;
