package peers;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.springframework.cloud.stream.config.ListenerContainerCustomizer;
import org.springframework.cloud.stream.config.ProducerMessageHandlerCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.integration.kafka.outbound.KafkaProducerMessageHandler;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.RecordInterceptor;
import org.springframework.kafka.support.ProducerListener;

/**
 * Commits a poll's offsets only once its outputs are acknowledged. The binder's own way, sync=true,
 * waits for each record in turn, which would make the peer needlessly slow.
 */
@Configuration(proxyBeanMethods = false)
class AtLeastOnce {
    private final List<KafkaTemplate<?, ?>> outputs = new CopyOnWriteArrayList<>();

    @Bean
    ProducerMessageHandlerCustomizer<KafkaProducerMessageHandler<?, ?>> rememberOutputs() {
        return (handler, destination) -> outputs.add(handler.getKafkaTemplate());
    }

    @Bean
    ListenerContainerCustomizer<AbstractMessageListenerContainer<Object, Object>> flushBeforeCommit() {
        return (container, destination, group) -> container.setRecordInterceptor(new RecordInterceptor<>() {
            @Override
            public ConsumerRecord<Object, Object> intercept(
                    ConsumerRecord<Object, Object> record, Consumer<Object, Object> consumer) {
                return record;
            }

            /** Runs after a poll's records are handled and before their offsets are committed. */
            @Override
            public void clearThreadState(Consumer<?, ?> consumer) {
                outputs.forEach(KafkaTemplate::flush);
            }
        });
    }

    /** A flush returns normally after a failed send, and the commit would follow. */
    @Bean
    ProducerListener<Object, Object> haltOnFailedSend() {
        return new ProducerListener<>() {
            @Override
            public void onError(ProducerRecord<Object, Object> record, RecordMetadata metadata, Exception error) {
                error.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        };
    }
}
