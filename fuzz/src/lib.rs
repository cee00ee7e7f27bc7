//! What the targets in `bin` share.
//!
//! A target takes in a private parser of the runtime or of an app by its file. To depend on those
//! crates would link librdkafka, and an allocator that cannot be measured.

use ferroflow_message::HeadersBuf;
use peak_alloc::PeakAlloc;
use serde_json::value::RawValue;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

pub const MIB: usize = 1 << 20;

/// Runs `check`, which may take `fixed` bytes of heap and 512 more for each byte of `input`.
pub fn within_memory(fixed: usize, input: &[u8], check: impl FnOnce(&[u8])) {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    check(input);
    let taken = HEAP.peak_usage().saturating_sub(before);
    assert!(taken <= fixed + 512 * input.len(), "{} bytes took {taken}", input.len());
}

/// The first field and the rest. The unit separator parts them, so that a seed can be text.
pub fn field(input: &[u8]) -> (&[u8], &[u8]) {
    let mut fields = input.splitn(2, |&byte| byte == 0x1f);
    (fields.next().unwrap_or_default(), fields.next().unwrap_or_default())
}

/// Headers from fields that are names and values in turn.
pub fn headers(mut input: &[u8]) -> HeadersBuf {
    let mut headers = HeadersBuf::default();
    while !input.is_empty() {
        let (name, rest) = field(input);
        let value;
        (value, input) = field(rest);
        let value = (value != b"\0").then_some(value);
        headers.push(ferroflow_message::Header { name, value });
    }
    headers
}

/// By serde_json's grammar alone, which limits neither depth nor numbers nor surrogates.
pub fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<&RawValue>(bytes).is_ok()
}
