package peers;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Passes the first record of each key at once, and drops repeats until the key has been quiet for the gap. */
public final class FirstWinsDedup implements FixedKeyProcessor<Bytes, byte[], byte[]> {
    private static final String STORE = "last-seen";
    private static final long NEVER = Long.MAX_VALUE;
    /** Ferroflow's default. Repartitioning reorders records, so keys have to outlive the gap. */
    private static final Duration GRACE = Duration.ofHours(1);

    private final long gapMs;
    private FixedKeyProcessorContext<Bytes, byte[]> context;
    private KeyValueStore<Bytes, Long> lastSeen;

    private FirstWinsDedup(long gapMs) {
        this.gapMs = gapMs;
    }

    public static void main(String[] argv) throws IOException {
        var args = new Arguments(argv);
        String gap = args.take("gap-ms");
        long gapMs = gap.equals("never") ? NEVER : Long.parseLong(gap);
        var builder = new StreamsBuilder();
        builder.addStateStore(
                Stores.keyValueStoreBuilder(store(args.take("store", "memory")), Serdes.Bytes(), Serdes.Long()));
        Articles.by("url", builder, args.take("input"))
                .repartition(Repartitioned.with(Serdes.Bytes(), Serdes.ByteArray()).withName("by-url"))
                .processValues(() -> new FirstWinsDedup(gapMs), STORE)
                .to(args.take("output"), Produced.with(Serdes.Bytes(), Serdes.ByteArray()));
        Launcher.run(builder.build(), args);
    }

    private static KeyValueBytesStoreSupplier store(String kind) {
        return switch (kind) {
            case "memory" -> new HashStore.Supplier(STORE);
            case "rocksdb" -> Stores.persistentKeyValueStore(STORE);
            default -> throw new IllegalArgumentException("--store is memory or rocksdb, not " + kind);
        };
    }

    @Override
    public void init(FixedKeyProcessorContext<Bytes, byte[]> context) {
        this.context = context;
        lastSeen = context.getStateStore(STORE);
        if (gapMs != NEVER) {
            // One sweep per lifetime visits a quiet key at most twice, which is cheaper than an index by time.
            Duration lifetime = GRACE.plusMillis(gapMs);
            context.schedule(lifetime, PunctuationType.STREAM_TIME, now -> forgetBefore(now - lifetime.toMillis()));
        }
    }

    @Override
    public void process(FixedKeyRecord<Bytes, byte[]> record) {
        Long seen = lastSeen.get(record.key());
        long time = record.timestamp();
        if (seen == null || time - seen > gapMs) {
            context.forward(record);
        }
        if (seen == null || (time > seen && gapMs != NEVER)) {
            lastSeen.put(record.key(), time);
        }
    }

    private void forgetBefore(long time) {
        List<Bytes> expired = new ArrayList<>();
        try (var entries = lastSeen.all()) {
            entries.forEachRemaining(entry -> {
                if (entry.value < time) {
                    expired.add(entry.key);
                }
            });
        }
        expired.forEach(key -> lastSeen.put(key, null));
    }
}
