package peers;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.math.BigDecimal;
import java.util.function.Function;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Marks a reading as invalid unless its value is a finite number below the threshold. */
@Configuration(proxyBeanMethods = false)
class DataQuality {
    @Bean
    Function<ObjectNode, ObjectNode> markInvalid(@Value("${data-quality.value-threshold}") double threshold) {
        String tooHigh = "is not below " + BigDecimal.valueOf(threshold).stripTrailingZeros().toPlainString();
        return reading -> {
            double value = number(reading.path("value"));
            boolean invalid = !(Double.isFinite(value) && value < threshold);
            reading.put("invalid", invalid);
            if (invalid) {
                reading.putArray("violations").addObject()
                        .put("rule", "value-threshold")
                        .put("path", "/value")
                        .put("message", Double.isFinite(value) ? tooHigh : "is not a finite number");
            }
            return reading;
        };
    }

    private static double number(JsonNode value) {
        return value.isNumber() || value.isTextual() ? value.asDouble(Double.NaN) : Double.NaN;
    }
}
