//! Standard input as a source.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use ferroflow_app::{Batch, Error, Inlet, Message, Origin, Result, Running};
use futures_executor::block_on;

const MAX_MESSAGE_BYTES: usize = 1 << 30;
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn start(inlet: Inlet, whole: bool) -> Running {
    let reading = tokio::task::spawn_blocking(move || read(&inlet, whole));
    Running::Task(Box::pin(async { reading.await.map_err(Error::fatal)? }))
}

fn read(inlet: &Inlet, whole: bool) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 20, std::io::stdin().lock());
    let (mut line, mut batch, mut receipts) = (Vec::new(), Batch::default(), VecDeque::new());
    let mut result = Ok(());
    for number in 1.. {
        line.clear();
        let mut limited = input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1);
        let read = if whole {
            limited.read_to_end(&mut line)
        } else {
            limited.read_until(b'\n', &mut line)
        };
        let goes_on = match read {
            Ok(_) if number == 1 && UTF16_MARKS.iter().any(|mark| line.starts_with(mark)) => {
                return Err(Error::fatal("standard input is UTF-16; save it as UTF-8"));
            }
            Ok(size @ ..=MAX_MESSAGE_BYTES) => {
                if let Some(payload) = payload(&line, number == 1) {
                    batch.push(Message {
                        origin: Origin { offset: number, ..Origin::default() },
                        ..Message::new(payload)
                    });
                }
                size > 0
            }
            failed => {
                let reason = failed.map_or_else(
                    |error| error.to_string(),
                    |_| "a message may be at most 1 GB".into(),
                );
                result = Err(Error::fatal(format!(
                    "cannot read line {number} of standard input: {reason}"
                )));
                false
            }
        };
        // With no whole line at hand the next read may block, as under `tail -f`.
        if !batch.is_empty() && (!goes_on || batch.is_full() || !input.buffer().contains(&b'\n')) {
            let Ok(receipt) = block_on(inlet.submit(std::mem::take(&mut batch), None)) else {
                break;
            };
            receipts.push_back(receipt);
            while receipts.pop_front_if(|receipt| !receipt.is_empty()).is_some() {}
        }
        if !goes_on {
            break;
        }
    }
    // Dropping a receipt would withdraw its lines.
    receipts.into_iter().for_each(|receipt| drop(receipt.blocking_recv()));
    result
}

/// The line without what an editor adds; `None` if it is blank.
fn payload(line: &[u8], is_first: bool) -> Option<&[u8]> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| is_first).unwrap_or(line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    (!line.trim_ascii_start().is_empty()).then_some(line)
}
