/**
 * Removes <em>orphans</em>, the entries of this install whose workload does not exist, once the API server has
 * confirmed that. Orphans whose removal may be a mistake are <em>held</em>.
 */
package dev.allocsync.controller.sweep;
