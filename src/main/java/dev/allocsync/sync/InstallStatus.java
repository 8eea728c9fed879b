package dev.allocsync.sync;

import java.util.Map;

/**
 * The states of the install as a whole, for the metrics.
 *
 * @param isPastTerm whether the leader goes on without its Lease, writing health alone
 * @param isMarkedDark whether a guard has taken its instances out
 * @param agents how many of the members that are in use are in each state
 */
public record InstallStatus(
        Role role,
        boolean isPastTerm,
        boolean isCutOff,
        boolean isMarkedDark,
        Map<String, Peer> peers,
        Map<Agent, Integer> agents) {
    public static final InstallStatus STANDBY =
            new InstallStatus(Role.UNKNOWN, false, false, false, Map.of(), Map.of());

    /** How the install stands to its cluster id. */
    public enum Role {
        UNKNOWN,
        OWNER,
        /** It is the owner, and has lately rejected another install's claim. */
        CONTESTED,
        CLAIMING,
        REJECTED,
        /** A Consul agent has the name of the first node. */
        AGENT
    }

    public enum Agent {
        OK,
        /** It is alive, but does not answer the operator, or refuses it. */
        UNREACHABLE,
        DEAD
    }

    public enum Peer {
        /** It is listed, but none of its instances has answered yet, so it is not guarded. */
        UNSEEN,
        /** The same for one that was only found in Consul, which nobody has said to be within reach. */
        UNREACHED,
        ANSWERING,
        /** None of its instances answers, but it has not been taken out. */
        SILENT,
        /** Its operator has left a question unanswered. */
        UNATTENDED,
        DARK
    }
}
