package dev.allocsync.cli.importer.output;

/** The TCP check that takes the place of those that are left out, so that a dead instance does not pass. */
public final class StandIn {
    public static final String NAME = "stand-in";

    /** The check's {@code notes}, which stay in the manifest and are shown in Consul. */
    public static final String NOTES =
            "Stands in for checks that could not be imported, and only opens a TCP connection. Replace it.";

    private StandIn() {}

    public static void noteAdded(Notes ofService) {
        ofService.add("the TCP check \"" + NAME + "\" takes the place of what is left out. It fails for a service"
                + " that only speaks UDP, and passes for one that hangs, so replace it");
    }

    public static void notePortless(Notes ofService) {
        ofService.needsEditing("its checks are left out, and it has no port for a TCP check in their place, so it"
                + " would always pass; give it a check");
    }
}
