package peers;

import java.nio.charset.StandardCharsets;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;

/** The input of the Kafka Streams peers. */
final class Articles {
    private static final JsonFactory JSON = new JsonFactory();

    private Articles() {}

    /** Keys each payload by one of its members. Repartitioning drops those that have none. */
    static KStream<Bytes, byte[]> by(String member, StreamsBuilder builder, String topic) {
        return builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .selectKey((key, payload) -> payload == null ? null : text(member, payload));
    }

    /** Reads no further than the member. */
    private static Bytes text(String member, byte[] payload) {
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), payload)) {
            parser.nextToken();
            for (String name; (name = parser.nextName()) != null; parser.skipChildren()) {
                if (parser.nextToken() == JsonToken.VALUE_STRING && name.equals(member)) {
                    return Bytes.wrap(parser.getString().getBytes(StandardCharsets.UTF_8));
                }
            }
            return null;
        }
    }
}
