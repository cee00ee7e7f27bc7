//! The metadata jar: the manifest, and the lists that make its options visible.

use std::io::{Cursor, Write};

use ferroflow_app::{App, Shape};
use ferroflow_runtime::manifest::{self, offered_options};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

pub fn of(app: &App) -> ZipResult<Vec<u8>> {
    let ids = Vec::from_iter(offered_options(app).into_iter().map(|option| option.id));
    let visible = format!("configuration-properties.names={}\n", ids.join(","));
    let mut ports = String::new();
    if !matches!(app.shape, Shape::Source(_)) {
        ports += "configuration-properties.inbound-ports=input\n";
    }
    if !matches!(app.shape, Shape::Sink(_)) {
        ports += "configuration-properties.outbound-ports=output\n";
    }
    let entries = [
        ("spring-configuration-metadata.json", &manifest::of(app)),
        ("dataflow-configuration-metadata.properties", &visible),
        // Servers up to 2.6 know the list only by these two names.
        ("dataflow-configuration-metadata-whitelist.properties", &visible),
        ("spring-configuration-metadata-whitelist.properties", &visible),
        ("dataflow-configuration-port-mapping.properties", &ports),
    ];

    // No clock and no compressor, so that every build gives the same bytes.
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .last_modified_time(DateTime::DEFAULT);
    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    // Spring's `classpath*:` patterns look for the folder's own entry.
    jar.add_directory("META-INF", options)?;
    for (name, content) in entries {
        jar.start_file(format!("META-INF/{name}"), options)?;
        jar.write_all(content.as_bytes())?;
    }
    Ok(jar.finish()?.into_inner())
}
