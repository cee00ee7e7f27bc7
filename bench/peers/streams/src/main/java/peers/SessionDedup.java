package peers;

import java.io.IOException;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;

/** The textbook dedup, and the oracle for emit=close: each session's first record, once the session has closed. */
public final class SessionDedup {
    private SessionDedup() {}

    public static void main(String[] argv) throws IOException {
        var args = new Arguments(argv);
        var gap = Duration.ofMillis(Long.parseLong(args.take("gap-ms")));
        var builder = new StreamsBuilder();
        Articles.by("url", builder, args.take("input"))
                .groupByKey(Grouped.with(Serdes.Bytes(), Serdes.ByteArray()))
                .windowedBy(SessionWindows.ofInactivityGapWithNoGrace(gap))
                .reduce((first, repeat) -> first)
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream((session, payload) -> session.key())
                .to(args.take("output"), Produced.with(Serdes.Bytes(), Serdes.ByteArray()));
        Launcher.run(builder.build(), args);
    }
}
