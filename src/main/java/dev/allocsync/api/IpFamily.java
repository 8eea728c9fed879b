package dev.allocsync.api;

import com.fasterxml.jackson.annotation.JsonProperty;

public enum IpFamily {
    @JsonProperty("IPv4")
    IPV4,
    @JsonProperty("IPv6")
    IPV6;

    /** As Kubernetes spells it. */
    public String word() {
        return this == IPV4 ? "IPv4" : "IPv6";
    }
}
