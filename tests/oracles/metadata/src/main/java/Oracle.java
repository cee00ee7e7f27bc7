import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.cloud.dataflow.configuration.metadata.BootApplicationConfigurationMetadataResolver;
import org.springframework.cloud.dataflow.configuration.metadata.container.ContainerImageMetadataResolver;
import org.springframework.cloud.deployer.resource.docker.DockerResource;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.Resource;

/**
 * Reads each jar in a folder, and each manifest as an image's label, with Data Flow's own
 * resolver. Writes what it sees to seen.json there, by file name.
 */
public class Oracle {
    private static final String LABEL =
            "org.springframework.cloud.dataflow.spring-configuration-metadata.json";

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        Map<String, Object> seen = new TreeMap<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.{jar,json}")) {
            for (Path file : files) {
                seen.put(file.getFileName().toString(), read(file));
            }
        }
        new ObjectMapper().writeValue(folder.resolve("seen.json").toFile(), seen);
    }

    private static Map<String, Object> read(Path file) throws Exception {
        boolean isJar = file.toString().endsWith(".jar");
        String label = isJar ? "" : Files.readString(file, StandardCharsets.US_ASCII);
        ContainerImageMetadataResolver registry = image -> Map.of(LABEL, label);
        var resolver = new BootApplicationConfigurationMetadataResolver(registry);
        Resource app = isJar ? new FileSystemResource(file) : new DockerResource("any/image:1");
        return Map.of(
                "options", resolver.listProperties(app, false),
                "ports", resolver.listPortNames(app));
    }
}
