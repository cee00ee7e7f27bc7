//! Standard input as a source.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use ferroflow_app::{
    Batch, Error, Inlet, Message, Origin, Result, Running, saved_text, without_byte_order_mark,
};
use futures_executor::block_on;

const MAX_MESSAGE_BYTES: usize = 1 << 30;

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
        if number == 1 {
            check_first_line(&line, whole)
                .map_err(|reason| Error::fatal(format!("cannot read standard input: {reason}")))?;
        }
        let goes_on = match read {
            Ok(size @ ..=MAX_MESSAGE_BYTES) => {
                if let Some(payload) = payload(&line) {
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

fn check_first_line(line: &[u8], whole: bool) -> Result<(), &'static str> {
    let text = saved_text(line)?;
    if !whole && !text.ends_with(b"\n") && text.trim_ascii().contains(&b'\r') {
        return Err(
            r"its lines end with CR alone; pass it through tr '\r' '\n', or give --whole-input",
        );
    }
    Ok(())
}

/// The line without what an editor adds; `None` if it is blank.
fn payload(line: &[u8]) -> Option<&[u8]> {
    // On any line, since files are joined with `cat`.
    let line = without_byte_order_mark(line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    (!line.trim_ascii_start().is_empty()).then_some(line)
}
