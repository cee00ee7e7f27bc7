package peers;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KafkaStreams.State;
import org.apache.kafka.streams.Topology;

/** Runs a topology exactly-once, with a health endpoint, until SIGTERM. */
final class Launcher {
    private Launcher() {}

    static void run(Topology topology, Arguments args) throws IOException {
        int port = Integer.parseInt(args.take("port"));
        var streams = new KafkaStreams(topology, config(args));
        var restore = new RestoreTimer();
        streams.setGlobalStateRestoreListener(restore);
        streams.setStateListener((state, previous) -> {
            if (state == State.RUNNING) {
                restore.report();
            } else if (state == State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        // Without leaving the group, the next instance would wait for this one's session to run out.
        Runtime.getRuntime().addShutdownHook(new Thread(
                () -> streams.close(CloseOptions.groupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP))));
        serveHealth(port);
        streams.start();
    }

    private static Properties config(Arguments args) {
        var config = new Properties();
        config.put("bootstrap.servers", args.take("brokers"));
        config.put("application.id", args.take("application-id"));
        config.put("state.dir", args.take("state-dir"));
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("statestore.cache.max.bytes", "0");

        // Batches as a careful operator would set them. -1 leaves socket buffers to the kernel.
        config.put("producer.batch.size", "262144");
        config.put("producer.send.buffer.bytes", "-1");
        config.put("consumer.receive.buffer.bytes", "-1");
        config.put("main.consumer.max.poll.records", "5000");
        config.put("restore.consumer.max.poll.records", "50000");
        config.put("restore.consumer.max.partition.fetch.bytes", "8388608");
        // A fetch that finds its partitions empty holds up the fetch for those that are not.
        config.put("main.consumer.fetch.max.wait.ms", "100");
        config.put("restore.consumer.fetch.max.wait.ms", "10");

        config.putAll(args.takeRest("streams."));
        return config;
    }

    private static void serveHealth(int port) throws IOException {
        byte[] up = "{\"status\":\"UP\"}".getBytes(StandardCharsets.UTF_8);
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        server.createContext("/actuator/health", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, up.length);
                exchange.getResponseBody().write(up);
            }
        });
        server.start();
    }
}
