package peers;

import java.util.HashMap;
import java.util.Map;

/** Arguments of the form --name=value. Reading one uses it up, so that misspelt ones are noticed. */
final class Arguments {
    private final Map<String, String> unread = new HashMap<>();

    Arguments(String[] args) {
        for (String arg : args) {
            int equals = arg.indexOf('=');
            if (!arg.startsWith("--") || equals < 0) {
                throw new IllegalArgumentException("expected --name=value, not " + arg);
            }
            unread.put(arg.substring(2, equals), arg.substring(equals + 1));
        }
    }

    String take(String name) {
        if (!unread.containsKey(name)) {
            throw new IllegalArgumentException("--" + name + " is required");
        }
        return unread.remove(name);
    }

    String take(String name, String fallback) {
        return unread.containsKey(name) ? take(name) : fallback;
    }

    /** Takes all that is left, without the prefix that each name must have. */
    Map<String, String> takeRest(String prefix) {
        Map<String, String> rest = new HashMap<>();
        unread.forEach((name, value) -> {
            if (!name.startsWith(prefix)) {
                throw new IllegalArgumentException("unknown option --" + name);
            }
            rest.put(name.substring(prefix.length()), value);
        });
        unread.clear();
        return rest;
    }
}
