import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.stream.binder.kafka.BinderHeaderMapper;
import org.springframework.cloud.stream.config.SpelExpressionConverterConfiguration;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.integration.config.EnableIntegration;
import org.springframework.integration.context.IntegrationContextUtils;
import org.springframework.kafka.support.converter.MessagingMessageConverter;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;

/** Evaluates each case as a Spring Cloud Stream app would, and records the outcome. */
@EnableIntegration
@Import(SpelExpressionConverterConfiguration.class)
public class Oracle {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws IOException {
    ((Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME)).setLevel(Level.OFF);
    JsonNode messages = JSON.readTree(Path.of(args[0], "messages.json").toFile());
    Path cases = Path.of(args[0], "cases.jsonl");
    List<String> lines = new ArrayList<>();
    try (var spring = new AnnotationConfigApplicationContext(Oracle.class)) {
      EvaluationContext context = IntegrationContextUtils.getEvaluationContext(spring);
      for (String line : Files.readAllLines(cases)) {
        ObjectNode test = (ObjectNode) JSON.readTree(line);
        Message<?> message = receive(messages.required(test.get("on").asText()));
        test.set("spring", outcome(test.get("expression").asText(), context, message));
        lines.add(JSON.writeValueAsString(test));
      }
    }
    Files.write(cases, lines);
    System.out.println("Recorded " + lines.size() + " cases in " + cases.toRealPath());
  }

  /** The binder's conversion of a record, then the stock apps' choice of text or bytes. */
  private static Message<?> receive(JsonNode sent) {
    RecordHeaders headers = new RecordHeaders();
    for (var header : sent.path("headers").properties()) {
      headers.add(header.getKey(), bytes(header.getValue()));
    }
    byte[] key = sent.has("key") ? bytes(sent.get("key")) : null;
    byte[] value = bytes(sent.get("payload"));
    var record =
        new ConsumerRecord<>(
            "news", 3, 41, 1700000000123L, TimestampType.CREATE_TIME, 0, 0, key, value, headers,
            Optional.empty());
    var converter = new MessagingMessageConverter();
    converter.setHeaderMapper(new BinderHeaderMapper());
    var received = converter.toMessage(record, null, null, null).getHeaders();

    String type = received.getOrDefault("contentType", "application/json").toString();
    boolean textual = type.matches(".*(text|json|x-spring-tuple).*");
    return MessageBuilder.<Object>withPayload(textual ? new String(value, UTF_8) : value)
        .copyHeaders(received)
        .setHeaderIfAbsent("contentType", type)
        .build();
  }

  private static byte[] bytes(JsonNode node) {
    return (node.isTextual() ? node.asText() : node.toString()).getBytes(UTF_8);
  }

  private static JsonNode outcome(String source, EvaluationContext context, Message<?> message)
      throws IOException {
    ObjectNode outcome = JSON.createObjectNode();
    Object value;
    try {
      value = new SpelExpressionParser().parseExpression(source).getValue(context, message);
    } catch (RuntimeException error) {
      Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
      return outcome.put("error", cause.getClass().getSimpleName());
    }
    if (value instanceof byte[] bytes) {
      return outcome.put("bytes", new String(bytes, UTF_8));
    }
    // The wrappers that payload.name gives print as JSON, and do not serialise as it.
    boolean wrapper = value != null && value.getClass().getName().contains("JsonPropertyAccessor");
    outcome.set("value", wrapper ? JSON.readTree(value.toString()) : JSON.valueToTree(value));
    return value != null && hashesByValue(value) ? outcome.put("hash", value.hashCode()) : outcome;
  }

  private static boolean hashesByValue(Object value) {
    if (value instanceof Map<?, ?> map) {
      return hashesByValue(map.values());
    }
    if (value instanceof Collection<?> elements) {
      return elements.stream().allMatch(element -> element == null || hashesByValue(element));
    }
    return value.getClass().getName().startsWith("java.");
  }
}
