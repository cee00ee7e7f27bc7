package peers;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.stream.function.StreamBridge;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.integration.dsl.IntegrationFlow;
import org.springframework.integration.webflux.dsl.WebFlux;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.MessagingException;
import org.springframework.messaging.support.GenericMessage;
import org.springframework.util.MimeType;

/**
 * The stock HTTP source's endpoint and header mapping, made to wait for Kafka: a gateway in place of
 * its one-way adapter. No thread blocks meanwhile, so concurrent requests share a batch.
 */
@SpringBootApplication(proxyBeanMethods = false)
public class HttpSource {
    public static void main(String[] args) {
        SpringApplication.run(HttpSource.class, args);
    }

    @Bean
    IntegrationFlow requests(StreamBridge bridge, ServerCodecConfigurer codecs) {
        return IntegrationFlow
                .from(WebFlux.inboundGateway("/").requestPayloadType(byte[].class).codecConfigurer(codecs))
                .handle(request -> bridge.send("output", request, contentType(request)))
                .get();
    }

    @Bean
    IntegrationFlow acknowledgements() {
        return IntegrationFlow.from("acknowledged")
                .handle(request -> answer(request, HttpStatus.ACCEPTED))
                .get();
    }

    @Bean
    IntegrationFlow failures() {
        return IntegrationFlow.from("errorChannel")
                .handle(error -> answer(
                        ((MessagingException) error.getPayload()).getFailedMessage(), HttpStatus.SERVICE_UNAVAILABLE))
                .get();
    }

    private static MimeType contentType(Message<?> request) {
        return (MimeType) request.getHeaders().getOrDefault(MessageHeaders.CONTENT_TYPE, MediaType.APPLICATION_JSON);
    }

    private static void answer(Message<?> request, HttpStatus status) {
        var caller = (MessageChannel) request.getHeaders().getReplyChannel();
        caller.send(new GenericMessage<>(ResponseEntity.status(status).build()));
    }
}
