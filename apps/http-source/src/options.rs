use std::time::Duration;

use ferroflow_app::value;

#[derive(clap::Args)]
pub struct Options {
    /// The paths that take messages. `*` and `{name}` stand for one segment, and `**` for any.
    #[arg(long, default_value = "/")]
    pub path_pattern: String,

    /// The request headers to copy to the message, with `*` as a wildcard. HTTP_REQUEST_HEADERS
    /// stands for the standard ones. A credential is copied only if it is named in full.
    #[arg(long, value_delimiter = ',', default_value = "HTTP_REQUEST_HEADERS")]
    pub mapped_request_headers: Vec<String>,

    /// The largest body, after inflating. A larger one gets 413.
    #[arg(long, default_value = "900KB", value_name = "SIZE", value_parser = body_size)]
    pub max_body_size: usize,

    /// How long a request waits for its message to be safe before it gets 503.
    #[arg(long, default_value = "10s", value_parser = value::duration)]
    pub timeout: Duration,

    /// A token that each request must bring as `Authorization: Bearer`.
    #[arg(long)]
    pub bearer_token: Option<String>,

    /// The origins whose pages may post.
    #[arg(long = "cors.allowed-origins", value_delimiter = ',', default_value = "*")]
    pub allowed_origins: Vec<String>,

    /// The request headers that such pages may set.
    #[arg(long = "cors.allowed-headers", value_delimiter = ',', default_value = "*")]
    pub allowed_headers: Vec<String>,

    /// Whether such pages may send cookies. The origins must then be listed.
    #[arg(long = "cors.allow-credentials")]
    pub allow_credentials: bool,
}

fn body_size(text: &str) -> Result<usize, String> {
    let size = value::data_size(text)?;
    if size > 1 << 30 { Err("the most is 1GB".into()) } else { Ok(size) }
}
