//! The calls that rdkafka's safe API lacks or makes slow. It allocates for each message, panics
//! on a header name that is not UTF-8, drops the topic and offset of an end-of-partition event,
//! and waits in steps of 100 ms to flush.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use ferroflow_message::{Header, HeadersBuf, Message, Origin};
use rdkafka::ClientContext;
use rdkafka::bindings::{self as sys, rd_kafka_resp_err_t as RawCode, rd_kafka_vtype_t as Field};
use rdkafka::client::Client;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer, ProducerContext, ThreadedProducer};

/// Holds a record's own timestamp, where its topic would not have kept one so old.
pub const TIMESTAMP_HEADER: &str = "x-ferroflow-timestamp";

pub enum Event<'a> {
    Record(Message<'a>),
    /// All that can be read of the partition, which ends before `offset`, has been delivered.
    End {
        topic: &'a str,
        partition: i32,
        offset: i64,
    },
    Assigned(Vec<(String, i32)>),
    Revoked,
    Failed {
        code: Code,
        reason: &'a str,
    },
    Other,
}

/// A consumer whose events, rebalances included, come back as values.
pub struct NativeConsumer<C: ConsumerContext> {
    queue: NonNull<sys::rd_kafka_queue_t>,
    headers: HeadersBuf,
    pub client: Arc<BaseConsumer<C>>,
}

// SAFETY: librdkafka's queues are safe to use from any thread.
unsafe impl<C: ConsumerContext> Send for NativeConsumer<C> {}

impl<C: ConsumerContext> NativeConsumer<C> {
    /// `None` if the client has no `group.id`.
    pub fn new(client: BaseConsumer<C>) -> Option<Self> {
        // SAFETY: the client is alive, and outlives the reference, which `drop` gives back.
        let queue = NonNull::new(unsafe {
            sys::rd_kafka_queue_get_consumer(client.client().native_ptr())
        })?;
        Some(Self { queue, headers: HeadersBuf::default(), client: Arc::new(client) })
    }

    /// Hands the next event to `handle`; `None` if there is none in time.
    pub fn poll<T>(&mut self, timeout: Duration, handle: impl FnOnce(Event<'_>) -> T) -> Option<T> {
        // SAFETY: the queue is alive. The event is ours, and all that `handle` borrows lives in
        // it or in `self.headers`; the borrow ends before the event is destroyed.
        unsafe {
            let event =
                NonNull::new(sys::rd_kafka_queue_poll(self.queue.as_ptr(), millis(timeout)))?
                    .as_ptr();
            let result = match sys::rd_kafka_event_type(event) {
                sys::RD_KAFKA_EVENT_FETCH => match sys::rd_kafka_event_message_next(event).as_ref()
                {
                    Some(record) => handle(read_record(record, &mut self.headers)),
                    None => handle(Event::Other),
                },
                sys::RD_KAFKA_EVENT_REBALANCE => handle(read_rebalance(event)),
                sys::RD_KAFKA_EVENT_ERROR => handle_error(event, handle),
                sys::RD_KAFKA_EVENT_LOG => {
                    let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
                    sys::rd_kafka_event_log(event, &mut facility, &mut line, &mut level);
                    let level =
                        if level <= 4 { RDKafkaLogLevel::Warning } else { RDKafkaLogLevel::Debug };
                    self.client.context().log(level, text(facility), text(line));
                    handle(Event::Other)
                }
                _ => handle(Event::Other),
            };
            sys::rd_kafka_event_destroy(event);
            Some(result)
        }
    }

    /// The member id and generation; `None` if the consumer has dropped out of its group, since
    /// the broker would not check such a membership at all.
    pub fn membership(&self) -> Option<ConsumerGroupMetadata> {
        let membership = self.client.group_metadata()?;
        // SAFETY: the client is alive, and the copy of its metadata is destroyed after one read.
        let generation = unsafe {
            let copy = NonNull::new(sys::rd_kafka_consumer_group_metadata(
                self.client.client().native_ptr(),
            ))?
            .as_ptr();
            let generation = sys::rd_kafka_consumer_group_metadata_generation_id(copy);
            sys::rd_kafka_consumer_group_metadata_destroy(copy);
            generation
        };
        // Read second: until the next rebalance is served, a generation can only turn invalid.
        (generation >= 0).then_some(membership)
    }

    /// The high watermark that the last fetch reported.
    pub fn high_watermark(&self, topic: &str, partition: i32) -> Option<i64> {
        let (topic, mut low, mut high) = (CString::new(topic).ok()?, -1, -1);
        // SAFETY: the client is alive, and the pointers are to locals.
        unsafe {
            let client = self.client.client().native_ptr();
            sys::rd_kafka_get_watermark_offsets(
                client,
                topic.as_ptr(),
                partition,
                &mut low,
                &mut high,
            );
        }
        (high >= 0).then_some(high)
    }
}

impl<C: ConsumerContext> Drop for NativeConsumer<C> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and the client is dropped after it.
        unsafe { sys::rd_kafka_queue_destroy(self.queue.as_ptr()) }
    }
}

/// # Safety
/// `record` comes from a fetch event that outlives `'a`.
unsafe fn read_record<'a>(
    record: &'a sys::rd_kafka_message_t,
    headers: &'a mut HeadersBuf,
) -> Event<'a> {
    headers.clear();
    // SAFETY: librdkafka's pointers and lengths describe memory that the event owns.
    unsafe {
        let topic = Some(text(sys::rd_kafka_topic_name(record.rkt)));
        let mut timestamp = sys::rd_kafka_message_timestamp(record, ptr::null_mut());
        let mut list = ptr::null_mut();
        match sys::rd_kafka_message_headers(record, &mut list) {
            RawCode::RD_KAFKA_RESP_ERR_NO_ERROR => {
                let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
                for index in 0..sys::rd_kafka_header_cnt(list) {
                    sys::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut size);
                    let name = CStr::from_ptr(name).to_bytes();
                    let value = bytes(value, size);
                    match value.and_then(|value| value.try_into().ok()) {
                        Some(own) if name == TIMESTAMP_HEADER.as_bytes() => {
                            timestamp = i64::from_be_bytes(own)
                        }
                        _ => headers.push(Header { name, value }),
                    }
                }
            }
            RawCode::RD_KAFKA_RESP_ERR__NOENT => {}
            _ => headers.mark_unreadable(),
        }
        let message = Message {
            key: bytes(record.key, record.key_len),
            payload: bytes(record.payload, record.len),
            headers: headers.as_headers(),
            timestamp,
            origin: Origin { topic, partition: record.partition, offset: record.offset },
        };
        Event::Record(message)
    }
}

/// # Safety
/// `event` is a live rebalance event.
unsafe fn read_rebalance(event: *mut sys::rd_kafka_event_t) -> Event<'static> {
    // SAFETY: the event owns the list, which has `cnt` elements.
    unsafe {
        let list = sys::rd_kafka_event_topic_partition_list(event).as_ref();
        match (sys::rd_kafka_event_error(event), list) {
            (RawCode::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, Some(list)) => {
                let elements = (0..list.cnt as usize).map(|index| &*list.elems.add(index));
                Event::Assigned(
                    elements
                        .map(|element| (text(element.topic).into(), element.partition))
                        .collect(),
                )
            }
            _ => Event::Revoked,
        }
    }
}

/// # Safety
/// `event` is a live error event.
unsafe fn handle_error<T>(
    event: *mut sys::rd_kafka_event_t,
    handle: impl FnOnce(Event<'_>) -> T,
) -> T {
    // SAFETY: the partition is a copy that is ours to destroy, after `handle` is done with it.
    unsafe {
        let code = Code::from(sys::rd_kafka_event_error(event));
        if code != Code::PartitionEOF {
            return handle(Event::Failed {
                code,
                reason: text(sys::rd_kafka_event_error_string(event)),
            });
        }
        let copy = sys::rd_kafka_event_topic_partition(event);
        let Some(end) = copy.as_ref() else { return handle(Event::Other) };
        let result = handle(Event::End {
            topic: text(end.topic),
            partition: end.partition,
            offset: end.offset,
        });
        sys::rd_kafka_topic_partition_destroy(copy);
        result
    }
}

/// A producer that keeps a handle for each topic.
pub struct NativeProducer<C: ProducerContext + 'static> {
    topics: Vec<(String, NonNull<sys::rd_kafka_topic_t>)>,
    pub client: ThreadedProducer<C>,
}

// SAFETY: librdkafka's topic handles are safe to use from any thread.
unsafe impl<C: ProducerContext + 'static> Send for NativeProducer<C> {}

impl<C: ProducerContext<DeliveryOpaque = ()>> NativeProducer<C> {
    pub fn new(client: ThreadedProducer<C>) -> Self {
        Self { topics: Vec::new(), client }
    }

    /// Queues a copy of the message.
    pub fn send(
        &mut self,
        topic: &str,
        partition: Option<i32>,
        message: Message<'_>,
    ) -> Result<(), Code> {
        let topic = self.handle(topic).ok_or(Code::InvalidTopic)?;
        let (key, payload) = (pointer(message.key), pointer(message.payload));
        // SAFETY: each field gets the argument types that rdkafka.h gives for it, and all bytes
        // are copied during the call. The header list is librdkafka's on success, else ours.
        unsafe {
            let mut list = ptr::null_mut();
            if !message.headers.is_empty() {
                list = sys::rd_kafka_headers_new(8);
                for Header { name, value } in message.headers.iter() {
                    let (value, size) = pointer(value);
                    sys::rd_kafka_header_add(
                        list,
                        name.as_ptr().cast(),
                        name.len() as isize,
                        value,
                        size as isize,
                    );
                }
            }
            #[rustfmt::skip]
            let code = sys::rd_kafka_producev(
                self.client.client().native_ptr(),
                Field::RD_KAFKA_VTYPE_RKT, topic.as_ptr(),
                Field::RD_KAFKA_VTYPE_PARTITION, partition.unwrap_or(-1),
                Field::RD_KAFKA_VTYPE_MSGFLAGS, sys::RD_KAFKA_MSG_F_COPY,
                Field::RD_KAFKA_VTYPE_KEY, key.0, key.1,
                Field::RD_KAFKA_VTYPE_VALUE, payload.0, payload.1,
                Field::RD_KAFKA_VTYPE_TIMESTAMP, message.timestamp.max(0),
                Field::RD_KAFKA_VTYPE_HEADERS, list,
                Field::RD_KAFKA_VTYPE_END,
            );
            if code == RawCode::RD_KAFKA_RESP_ERR_NO_ERROR {
                return Ok(());
            }
            if !list.is_null() {
                sys::rd_kafka_headers_destroy(list);
            }
            Err(code.into())
        }
    }

    fn handle(&mut self, topic: &str) -> Option<NonNull<sys::rd_kafka_topic_t>> {
        if let Some((_, handle)) = self.topics.iter().find(|(name, _)| name == topic) {
            return Some(*handle);
        }
        let name = CString::new(topic).ok()?;
        // SAFETY: the client is alive, and outlives the handle, which `drop` gives back.
        let handle = unsafe {
            sys::rd_kafka_topic_new(
                self.client.client().native_ptr(),
                name.as_ptr(),
                ptr::null_mut(),
            )
        };
        self.topics.push((topic.into(), NonNull::new(handle)?));
        NonNull::new(handle)
    }
}

impl<C: ProducerContext + 'static> Drop for NativeProducer<C> {
    fn drop(&mut self) {
        for (_, handle) in &self.topics {
            // SAFETY: the handle is ours, and the client is dropped after it.
            unsafe { sys::rd_kafka_topic_destroy(handle.as_ptr()) }
        }
    }
}

/// Waits until the producer's own thread has served every delivery report, and tells if it has.
pub fn flush<C: ClientContext>(producer: &Client<C>, timeout: Duration) -> bool {
    // SAFETY: the client is alive.
    unsafe {
        sys::rd_kafka_flush(producer.native_ptr(), millis(timeout))
            == RawCode::RD_KAFKA_RESP_ERR_NO_ERROR
    }
}

/// The partition that the default partitioner gives a key.
pub fn partition_of(key: &[u8], partitions: usize) -> usize {
    let ((key, size), none) = (pointer(Some(key)), ptr::null_mut());
    // SAFETY: this partitioner reads nothing but the key.
    unsafe {
        sys::rd_kafka_msg_partitioner_murmur2(ptr::null(), key, size, partitions as i32, none, none)
            as usize
    }
}

/// Whether the client has kept any broker that the cluster has told it of.
pub fn knows_brokers<C: ClientContext>(client: &Client<C>) -> bool {
    let mut count = 0;
    // SAFETY: the client is alive, and the list is ours to free.
    unsafe {
        let ids = sys::rd_kafka_brokers_learned_ids(client.native_ptr(), &mut count);
        sys::rd_kafka_mem_free(client.native_ptr(), ids.cast());
    }
    count > 0
}

pub fn add_brokers<C: ClientContext>(client: &Client<C>, brokers: &str) {
    let Ok(brokers) = CString::new(brokers) else { return };
    // SAFETY: the client is alive, and copies the list.
    unsafe { sys::rd_kafka_brokers_add(client.native_ptr(), brokers.as_ptr()) };
}

fn millis(timeout: Duration) -> c_int {
    timeout.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX)
}

fn pointer(bytes: Option<&[u8]>) -> (*const c_void, usize) {
    bytes.map_or((ptr::null(), 0), |bytes| (bytes.as_ptr().cast(), bytes.len()))
}

/// # Safety
/// `start` is null, or the start of `size` bytes that outlive `'a`.
unsafe fn bytes<'a>(start: *const c_void, size: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), size) })
}

/// # Safety
/// `start` is null, or a C string that outlives `'a`.
unsafe fn text<'a>(start: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    if start.is_null() { "" } else { unsafe { CStr::from_ptr(start) }.to_str().unwrap_or_default() }
}
