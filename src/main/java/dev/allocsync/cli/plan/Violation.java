package dev.allocsync.cli.plan;

/**
 * A reason for which the API server would refuse a manifest.
 *
 * @param field from the manifest's root
 * @param unreadable whether the value is of no use, so that nothing more can be learnt of what holds it
 */
record Violation(String field, String message, boolean unreadable) {
    boolean isWithin(String outer) {
        return field.equals(outer) || field.startsWith(outer + ".") || field.startsWith(outer + "[");
    }
}
