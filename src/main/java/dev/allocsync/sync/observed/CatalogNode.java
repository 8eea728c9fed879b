package dev.allocsync.sync.observed;

import dev.allocsync.sync.LocationView;

/** A catalog node of the install's own. No agent stands behind it, so the operator probes its entries. */
final class CatalogNode extends KnownLocation {
    private final int number;

    CatalogNode(String name, int number, Phase phase, long lateWriteUntil) {
        super(name, phase, lateWriteUntil);
        this.number = number;
    }

    @Override
    public LocationView view() {
        return new LocationView(name(), LocationView.Route.CATALOG_NODE, isOpen(), null, 0);
    }

    @Override
    int number() {
        return number;
    }
}
