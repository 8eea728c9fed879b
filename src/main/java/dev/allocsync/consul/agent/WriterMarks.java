package dev.allocsync.consul.agent;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import java.time.Duration;

/** Knows the mark of each of the operator's tokens. An agent syncs an entry with the token that registered it, even after that is deleted. */
final class WriterMarks {
    private final Acl acl;
    private final Cache<Token, String> marks =
            CacheBuilder.newBuilder().expireAfterAccess(Duration.ofHours(1)).build();

    WriterMarks(ConsulClient client) {
        acl = new Acl(client);
    }

    String of(Token token) throws ConsulFailure {
        String mark = token.mark().isEmpty() ? marks.getIfPresent(token) : token.mark();
        if (mark == null) {
            mark = acl.markOf(token);
            marks.put(token, mark);
        }
        return mark;
    }
}
