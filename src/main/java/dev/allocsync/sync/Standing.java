package dev.allocsync.sync;

/**
 * What Consul has told this process about its right to lead, for the election and the logins to act on.
 *
 * @param lease the UID that {@code lineage} speaks of; empty without a term
 * @param hasLostConsul whether Consul has not answered for two request timeouts
 * @param mayReleaseLease false until the fence keeps an earlier leader out, since a successor to a released Lease raises
 *     none
 */
public record Standing(Title title, String lease, Lineage lineage, boolean hasLostConsul, boolean mayReleaseLease) {
    public static final Standing STANDBY = new Standing(Title.UNDECIDED, "", Lineage.UNKNOWN, false, false);

    /** Whether what Consul holds under the cluster id is this process's to write. */
    public enum Title {
        UNDECIDED,
        OWNER,
        /** Another install owns it. */
        REJECTED,
        /** Another process does this one's work, so this one must exit. */
        REPLACED
    }

    /** A cluster that is restored from a snapshot of etcd has a copy of the original's Lease. */
    public enum Lineage {
        UNKNOWN,
        ORIGINAL,
        /** The original has answered. The Lease needs a UID that has nothing to do with the original's. */
        COPY,
        /** A copy has raised the fence. The Lease needs a UID that takes the place of the present one. */
        COPIED
    }
}
