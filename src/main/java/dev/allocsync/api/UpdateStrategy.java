package dev.allocsync.api;

import com.fasterxml.jackson.annotation.JsonProperty;

public enum UpdateStrategy {
    @JsonProperty("safe")
    SAFE,
    @JsonProperty("immediate")
    IMMEDIATE
}
