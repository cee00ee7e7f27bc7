import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;

/** Denies every transactional id to everyone. The Rust client has no calls for ACLs. */
public class DenyTransactions {
    public static void main(String[] args) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
            var anyId = new ResourcePattern(ResourceType.TRANSACTIONAL_ID, "*", PatternType.LITERAL);
            var deny = new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.DENY);
            admin.createAcls(List.of(new AclBinding(anyId, deny))).all().get();
        }
    }
}
