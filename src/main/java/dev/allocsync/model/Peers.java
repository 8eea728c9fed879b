package dev.allocsync.model;

import java.util.List;

/**
 * The installs that this one guards.
 *
 * @param isAll whether they are all that Consul shows and whose nodes the token may write
 * @param listed their cluster ids otherwise
 */
public record Peers(boolean isAll, List<String> listed) {
    public static final Peers ALL = new Peers(true, List.of());
    public static final Peers NONE = of(List.of());

    public static Peers of(List<String> listed) {
        return new Peers(false, listed);
    }
}
