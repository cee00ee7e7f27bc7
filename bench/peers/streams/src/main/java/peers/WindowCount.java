package peers;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Counts by the member "value" over tumbling windows. Only keys are repartitioned, and the cache
 * writes a count to the changelog once for each commit. Unlike Ferroflow, it drops late records.
 */
public final class WindowCount implements Processor<Bytes, byte[], String, String> {
    private static final String STORE = "counts";
    private static final long WATERMARK_MS = Duration.ofHours(1).toMillis();
    private static final byte[] NOTHING = {};

    private final long windowMs;
    private ProcessorContext<String, String> context;
    /** By the window's start and then the key, so that the oldest windows come first. */
    private KeyValueStore<Bytes, Long> counts;

    private WindowCount(long windowMs) {
        this.windowMs = windowMs;
    }

    public static void main(String[] argv) throws IOException {
        var args = new Arguments(argv);
        long windowMs = Long.parseLong(args.take("window-ms"));
        var builder = new StreamsBuilder();
        builder.addStateStore(
                Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), Serdes.Bytes(), Serdes.Long())
                        .withCachingEnabled());
        Articles.by("value", builder, args.take("input"))
                .processValues(WindowCount::stripping)
                .repartition(Repartitioned.with(Serdes.Bytes(), Serdes.ByteArray()).withName("by-value"))
                .process(() -> new WindowCount(windowMs), STORE)
                .to(args.take("output"), Produced.with(Serdes.String(), Serdes.String()));
        Launcher.run(builder.build(), args);
    }

    private static FixedKeyProcessor<Bytes, byte[], byte[]> stripping() {
        return new ContextualFixedKeyProcessor<>() {
            @Override
            public void process(FixedKeyRecord<Bytes, byte[]> record) {
                context().forward(record.withValue(NOTHING).withHeaders(new RecordHeaders()));
            }
        };
    }

    @Override
    public void init(ProcessorContext<String, String> context) {
        this.context = context;
        counts = context.getStateStore(STORE);
        context.schedule(Duration.ofMinutes(1), PunctuationType.STREAM_TIME, this::closeWindows);
    }

    @Override
    public void process(Record<Bytes, byte[]> record) {
        long start = record.timestamp() / windowMs * windowMs;
        if (start + windowMs <= context.currentStreamTimeMs() - WATERMARK_MS) {
            return;
        }
        byte[] key = record.key().get();
        Bytes cell = Bytes.wrap(ByteBuffer.allocate(Long.BYTES + key.length).putLong(start).put(key).array());
        Long count = counts.get(cell);
        counts.put(cell, count == null ? 1 : count + 1);
    }

    private void closeWindows(long now) {
        List<KeyValue<Bytes, Long>> closed = new ArrayList<>();
        Bytes firstOpen = Bytes.wrap(ByteBuffer.allocate(Long.BYTES).putLong(now - WATERMARK_MS - windowMs + 1).array());
        try (var entries = counts.range(null, firstOpen)) {
            entries.forEachRemaining(closed::add);
        }
        for (var entry : closed) {
            var cell = ByteBuffer.wrap(entry.key.get());
            var start = Instant.ofEpochMilli(cell.getLong());
            String window = "{\"key\":\"" + StandardCharsets.UTF_8.decode(cell) + "\",\"start\":\"" + start
                    + "\",\"end\":\"" + start.plusMillis(windowMs) + "\"";
            context.forward(new Record<>(window + "}", window + ",\"count\":" + entry.value + "}", now));
            counts.put(entry.key, null);
        }
    }
}
