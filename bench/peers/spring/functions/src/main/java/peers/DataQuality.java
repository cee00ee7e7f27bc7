package peers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.function.Function;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Marks a reading as invalid unless its value is a finite number below the threshold. */
@Configuration(proxyBeanMethods = false)
class DataQuality {
    @Bean
    Function<ObjectNode, ObjectNode> markInvalid(@Value("${data-quality.value-threshold}") double threshold) {
        return reading -> {
            double value = number(reading.path("value"));
            return reading.put("invalid", !(Double.isFinite(value) && value < threshold));
        };
    }

    private static double number(JsonNode value) {
        return value.isNumber() || value.isTextual() ? value.asDouble(Double.NaN) : Double.NaN;
    }
}
