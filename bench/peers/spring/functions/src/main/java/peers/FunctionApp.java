package peers;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.fn.consumer.log.LogConsumerConfiguration;
import org.springframework.cloud.fn.filter.FilterFunctionConfiguration;
import org.springframework.cloud.fn.spel.SpelFunctionConfiguration;
import org.springframework.cloud.fn.splitter.SplitterFunctionConfiguration;
import org.springframework.context.annotation.Import;

/** A function and a binder, as in a stock app. Only the function that the peer's properties name is loaded. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration(exclude = {
    FilterFunctionConfiguration.class,
    LogConsumerConfiguration.class,
    SpelFunctionConfiguration.class,
    SplitterFunctionConfiguration.class
})
@Import(AtLeastOnce.class)
public class FunctionApp {
    public static void main(String[] args) {
        SpringApplication.run(FunctionApp.class, args);
    }
}
