package dev.allocsync.model;

import com.google.common.base.Splitter;
import java.util.ArrayDeque;
import java.util.Deque;

/** The paths of URLs. {@link java.net.URI} refuses characters that checks have, and merges double slashes. */
public final class UrlPaths {
    private UrlPaths() {}

    /** @param path starts with a slash, and has no query */
    public static String withoutDotSegments(String path) {
        Deque<String> segments = new ArrayDeque<>();
        for (String segment : Splitter.on('/').split(path.substring(1).replaceFirst("(^|/)\\.\\.?$", "$0/"))) {
            if (segment.equals("..")) {
                segments.pollLast();
            } else if (!segment.equals(".")) {
                segments.add(segment);
            }
        }
        return "/" + String.join("/", segments);
    }
}
